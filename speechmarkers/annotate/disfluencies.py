"""What kind each word is. The rules look at the words as said, whichever transcript has them."""

import re
from dataclasses import replace
from itertools import accumulate, compress, groupby, pairwise
from operator import itemgetter

from speechmarkers.annotate.repetitions import mark_repetitions, same
from speechmarkers.annotate.sentences import mend_punctuation
from speechmarkers.languages import Language
from speechmarkers.records import Kind, Word

# Lengths in seconds, set by hand and checked on the real stuttering.
_SHORTEST_FILLER, _LONGEST_WRITTEN = 0.08, 3.0
"""For a filler that Whisper found."""
_SHORTEST_ALONE, _SHORTEST_JOINED, _SHORTEST_VOWEL, _LONGEST_FILLER = 0.15, 0.25, 0.35, 2.0
"""For a filler that only the sound shows."""
_SHORTEST_PROLONGATION = 0.6
_APART = 0.04
_ECHO_REACH = 8
"""In sounds: how far away the word that a sound repeats or begins may be."""
_ONE_VOWEL = re.compile(r"(?=.*[aeiouymn]).{1,4}|")
"""What a CTC model makes of a held vowel: nothing, or a short word, often a real one."""


def classify(words: list[Word], held: list[bool], language: Language) -> list[Word]:
    """Takes clean words as `word` and the rest as `other`. `held` marks the sounds that are one vowel."""
    words = [_filler(words, at, held[at], language) for at in range(len(words))]
    drawn_out = {word.start for word in compress(words, held) if word.seconds >= _SHORTEST_PROLONGATION}
    spoken = [at for at, word in enumerate(words) if word.kind is not Kind.FILLER and word.text]
    marked = _fragments(mark_repetitions([words[at] for at in spoken], language))
    for at, word in zip(spoken, marked, strict=True):
        words[at] = word
    return mend_punctuation(_joined_fillers(_unintelligible(words, drawn_out)))


def _joined_fillers(words: list[Word]) -> list[Word]:
    """One "um" may be heard as "a" and "whom"."""
    joined: list[Word] = []
    for word in words:
        last = joined[-1] if joined else None
        if last and last.kind is word.kind is Kind.FILLER and word.start - last.end < 0.05:
            text = last.text if last.written else word.text if word.written else last.text + word.text
            heard = last.heard + word.heard
            sure = max(last, word, key=lambda part: len(part.heard)).confidence
            written = last.written or word.written
            joined[-1] = replace(last, text=text, written=written, end=word.end, heard=heard, confidence=sure)
        else:
            joined.append(word)
    return joined


def _echoes(words: list[Word], at: int) -> bool:
    """A drawled "round" or "rou" near a clean "round" is no filler, however like a held vowel it sounds."""
    text = words[at].text
    nearby = range(max(at - _ECHO_REACH, 0), min(at + _ECHO_REACH + 1, len(words)))
    before = next((words[other] for other in reversed(nearby) if other < at and words[other].written), None)
    after = next((words[other] for other in nearby if other > at and words[other].written), None)
    for word in filter(None, (before, after)):
        begins = len(text) > 1 and word.text.startswith(text)
        if text == word.text or begins or (len(text) > 2 and same([words[at]], [word])):
            return True
    return False


def _filler(words: list[Word], at: int, held: bool, language: Language) -> Word:
    word = words[at]
    if word.written:
        if not language.filler.fullmatch(word.text):
            return word
        is_filler = _SHORTEST_FILLER <= word.seconds <= _LONGEST_WRITTEN
        return replace(word, kind=Kind.FILLER if is_filler else Kind.OTHER)
    # A sound that touches a word is more likely a piece of it, or a stutter on it.
    apart_before = at == 0 or word.start - words[at - 1].end > _APART
    apart_after = at == len(words) - 1 or words[at + 1].start - word.end > _APART
    if language.heard_filler.fullmatch(word.text):
        shortest = _SHORTEST_ALONE if apart_before else _SHORTEST_JOINED
    elif held and apart_before and apart_after and _ONE_VOWEL.fullmatch(word.text):
        shortest = _SHORTEST_VOWEL
    else:
        return word
    is_filler = shortest <= word.seconds <= _LONGEST_FILLER and not _echoes(words, at)
    return replace(word, kind=Kind.FILLER) if is_filler else word


def _fragments(words: list[Word]) -> list[Word]:
    """A word broken off and begun again: "ta table"."""
    result = list(words)
    for at, (word, following) in enumerate(pairwise(words)):
        marked = word.written.endswith(("-", "—", "–", "...")) and len(word.text) <= 3
        begun = len(word.text) < len(following.text) and following.text.startswith(word.text)
        if begun and (word.kind is Kind.OTHER or (marked and word.kind is Kind.WORD)):
            result[at] = replace(word, kind=Kind.FRAGMENT)
    return result


def _unintelligible(words: list[Word], drawn_out: set[float]) -> list[Word]:
    """More speech than a slip would be, for which Whisper has no words.

    The sounds that start at the times in `drawn_out` are prolongations, and no sign of missing words.
    """
    result: list[Word] = []
    for written, group in groupby(words, key=lambda word: bool(word.written)):
        stretch = list(group)
        if written:
            result += stretch
            continue
        stretch = _without_syllables(stretch)
        others = [word for word in stretch if word.kind is Kind.OTHER and word.start not in drawn_out]
        seconds = sum(word.seconds for word in others)
        if seconds >= 1 or (seconds >= 0.5 and len(others) >= 3):
            # "We went" is no broken word: only the last sound has a clean word after it to say so.
            lost = [
                _lost(word) or (word.kind is Kind.FRAGMENT and word is not stretch[-1]) for word in stretch
            ]
            stretch = [
                replace(word, kind=Kind.UNINTELLIGIBLE) if gone else word
                for word, gone in zip(stretch, lost, strict=True)
            ]
        result += stretch
    return result


def _without_syllables(sounds: list[Word]) -> list[Word]:
    """Vowel upon vowel in one breath is babble or laughter, and no filler."""
    breaths = accumulate((other.start - one.end > 0.2 for one, other in pairwise(sounds)), initial=0)
    result = []
    for _, group in groupby(zip(breaths, sounds, strict=True), key=itemgetter(0)):
        breath = [sound for _, sound in group]
        unclear = [sound for sound in breath if sound.kind in (Kind.FILLER, Kind.OTHER)]
        babble = len(unclear) > 2 or (len(unclear) == 2 and sum(len(sound.text) for sound in unclear) > 4)
        result += [
            replace(sound, kind=Kind.OTHER) if babble and sound in unclear else sound for sound in breath
        ]
    return result


def _lost(word: Word) -> bool:
    """In speech that Whisper skipped, an "a" or an "on" is a word and no filler."""
    return word.kind is Kind.OTHER or (word.kind is Kind.FILLER and word.seconds < 0.5)
