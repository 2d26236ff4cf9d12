"""What kind each word is. The rules look at the words as said, whichever transcript has them."""

import re
from dataclasses import replace
from itertools import accumulate, groupby, pairwise
from operator import itemgetter

from rapidfuzz.distance import Levenshtein

from speechmarkers.annotate.sentences import ends_sentence, mend_punctuation
from speechmarkers.languages import Language
from speechmarkers.records import Kind, Word

LONGEST_REPETITION = 4
RECURRING = 5
"""Said this many times running, a phrase is no stumble but what the speaker has to say: all words."""
_SHORTEST_FILLER, _SHORTEST_ALONE, _SHORTEST_JOINED, _LONGEST_FILLER = 0.12, 0.15, 0.25, 2.0
_ONE_VOWEL = re.compile(r"(?=.*[aeiouymn]).{1,4}|")
"""What a CTC model makes of a held vowel: nothing, or a short word, often a real one."""


def classify(words: list[Word], held: list[bool], language: Language) -> list[Word]:
    """Takes clean words as `word` and the rest as `other`. `held` marks the sounds that are one vowel."""
    words = [_filler(words, at, held[at], language) for at in range(len(words))]
    spoken = [at for at, word in enumerate(words) if word.kind is not Kind.FILLER and word.text]
    for at, word in zip(
        spoken, _fragments(_repetitions([words[at] for at in spoken], language)), strict=True
    ):
        words[at] = word
    return mend_punctuation(_joined_fillers(_unintelligible(words)))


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
    """A drawled "round" or "rou" beside a clean "round" is no filler, however like a held vowel it sounds."""
    text, beside = words[at].text, [word for word in words[max(at - 1, 0) : at + 2] if word.written]
    return any(
        (len(text) > 2 and _same([words[at]], [word])) or (len(text) > 1 and word.text.startswith(text))
        for word in beside
    )


def _filler(words: list[Word], at: int, held: bool, language: Language) -> Word:
    word = words[at]
    if word.written:
        if not language.filler.fullmatch(word.text):
            return word
        return replace(word, kind=Kind.FILLER if word.seconds >= _SHORTEST_FILLER else Kind.OTHER)
    vowel = held and _ONE_VOWEL.fullmatch(word.text) and not _echoes(words, at)
    # A short sound that touches a word is more likely a piece of it.
    alone = at == 0 or word.start - words[at - 1].end > 0.04
    shortest = _SHORTEST_ALONE if alone else _SHORTEST_JOINED
    found = (
        vowel or language.heard_filler.fullmatch(word.text)
    ) and shortest <= word.seconds <= _LONGEST_FILLER
    return replace(word, kind=Kind.FILLER) if found else word


def _repetitions(words: list[Word], language: Language) -> list[Word]:
    """Of a phrase said again at once, the last copy is the words and those before it the repetition."""
    result: list[Word] = []
    while len(result) < len(words):
        copies = _copies(words, len(result), language)
        if len(copies) == 1:
            result += copies[0]
            continue
        # Whisper's spelling and punctuation go with the last copy, wherever the alignment had put them.
        models = [
            next((word for word in reversed(column) if word.written), column[-1])
            for column in zip(*copies, strict=True)
        ]
        for index, copy in enumerate(copies):
            stays = index == len(copies) - 1 or len(copies) >= RECURRING
            for word, model in zip(copy, models, strict=True):
                written = (
                    model.written if stays and len(copies) < RECURRING else word.written or model.written
                )
                kind = model.kind if stays else Kind.REPETITION
                result.append(replace(word, text=model.text, written=written, kind=kind))
    return result


def _copies(words: list[Word], at: int, language: Language) -> list[list[Word]]:
    """The phrase that starts here and its copies; just the word where there are none."""
    for size in range(1, LONGEST_REPETITION + 1):
        copies = [words[at : at + size]]
        while _follows(copies, following := words[at + size * len(copies) : at + size * (len(copies) + 1)]):
            copies.append(following)
        if len(copies) == 2 and _meant(copies, words[at - 1] if at else None, language):
            continue
        if len(copies) > 1 and all(
            any(word.written for word in column) for column in zip(*copies, strict=True)
        ):
            return copies
    return [[words[at]]]


def _follows(copies: list[list[Word]], phrase: list[Word]) -> bool:
    """Once a phrase recurs, both models spell it in many ways, so any of the recent ones will do."""
    if len(copies) < 3 or len(phrase) != len(copies[-1]):
        return _same(copies[-1], phrase)
    return _same(copies[-1], phrase) or any(
        Levenshtein.normalized_similarity(_sounds(copy), _sounds(phrase)) >= 0.7 for copy in copies[-20:]
    )


def _sounds(phrase: list[Word]) -> str:
    return "".join(word.heard.replace(" ", "") or word.text for word in phrase)


def _same(first: list[Word], second: list[Word]) -> bool:
    if len(first) != len(second):
        return False
    for one, other in zip(first, second, strict=True):
        # Only the acoustic model's spelling is in doubt.
        needed = 1 if one.written and other.written else 0.6 if len(first) == 1 else 0.5
        spellings = {other.text} if needed == 1 else {other.text, other.heard.strip()}
        if all(Levenshtein.normalized_similarity(one.text, spelling) < needed for spelling in spellings):
            return False
    return True


def _meant(copies: list[list[Word]], before: Word | None, language: Language) -> bool:
    """Whether grammar explains the double: "he had had", "I saw it. It was", "twenty twenty"."""
    first, second = copies
    if not all(word.written for word in first + second):
        return False
    opens = before is None or ends_sentence(before, first[0])
    fluent = second[0].start - first[-1].end <= 0.3 or first[-1].written.endswith(",")
    doubled = len(first) == 1 and first[0].text in language.doubles and fluent
    return not opens and (doubled or ends_sentence(first[-1], second[0]))


def _fragments(words: list[Word]) -> list[Word]:
    """A word broken off and begun again: "ta table"."""
    result = list(words)
    for at, (word, following) in enumerate(pairwise(words)):
        marked = word.written.endswith(("-", "—", "–", "...")) and len(word.text) <= 3
        begun = len(word.text) < len(following.text) and following.text.startswith(word.text)
        if begun and (word.kind is Kind.OTHER or (marked and word.kind is Kind.WORD)):
            result[at] = replace(word, kind=Kind.FRAGMENT)
    return result


def _unintelligible(words: list[Word]) -> list[Word]:
    """More speech than a slip would be, for which Whisper has no words."""
    result: list[Word] = []
    for unwritten, group in groupby(words, key=lambda word: not word.written):
        stretch = _without_syllables(list(group)) if unwritten else list(group)
        others = [word for word in stretch if word.kind is Kind.OTHER]
        seconds = sum(word.seconds for word in others)
        if unwritten and (seconds >= 1 or (seconds >= 0.5 and len(others) >= 3)):
            stretch = [replace(word, kind=Kind.UNINTELLIGIBLE) if _lost(word) else word for word in stretch]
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
