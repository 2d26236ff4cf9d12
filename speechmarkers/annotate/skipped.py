"""Where Whisper has skipped or garbled speech, going by the acoustic transcript."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from rapidfuzz.distance import Levenshtein

from speechmarkers.annotate.heard import Heard, Hearing, confidence
from speechmarkers.annotate.sentences import split_sentences
from speechmarkers.annotate.vocabulary import is_known, known_share
from speechmarkers.languages import Language
from speechmarkers.records import FRAMES_PER_SECOND, Kind, Word

_CLEAR_WORD = 0.85
"""The acoustic confidence from which a known word counts as heard clearly."""
_CLEAR_STRETCH = 0.93
_CLEAR_SHARE = 0.7
"""Of a stretch's letters, the share that must be in clear words. Names and rare words make up the rest."""
_FEWEST_LETTERS, _SHORTEST_RUN = 5, 3
_UNRELATED = 0.4
"""The share of letters that a translation or an invention has in common with what was heard, at most."""
_BELIEVED = 0.75
"""Under this acoustic confidence, the speech is too unclear for its letters to tell its language."""
_SHORTEST_SENTENCE = 4
_FEW_KNOWN = 0.6


def skipped(words: list[Word], hearing: Hearing, language: Language) -> np.ndarray:
    """The frames of speech that has no clean words, up to the clean words on either side."""
    frames = np.zeros(len(hearing.sound), bool)
    for start, end, unwritten in _unwritten(words, hearing):
        if any(word.kind is Kind.UNINTELLIGIBLE for word in unwritten):
            frames[start:end] = True
        else:
            frames[start:end] = any(True for _ in _clear_runs(unwritten, hearing, language))
    return frames


def suspect_sentences(words: list[Word], hearing: Hearing, language: Language) -> np.ndarray:
    """The frames of sentences that may be in another language, whether or not Whisper translated them."""
    frames = np.zeros(len(hearing.sound), bool)
    sentences = split_sentences(words)
    for sentence in sentences if len(sentences) > 1 else []:
        texts = [word.text for word in sentence if word.written]
        start, end = frame_at(sentence[0].start, hearing), frame_at(sentence[-1].end, hearing)
        heard = hearing.between(start, end)
        if len(texts) < _SHORTEST_SENTENCE or confidence(heard) < _BELIEVED:
            continue
        if known_share([word.text for word in heard], language) < _FEW_KNOWN:
            alike = Levenshtein.normalized_similarity("".join(texts), "".join(word.text for word in heard))
            frames[start:end] = alike < _UNRELATED or known_share(texts, language) < _FEW_KNOWN
    return frames


def clearly_heard(words: list[Word], hearing: Hearing, language: Language) -> Iterator[list[Heard]]:
    """Runs of acoustic words that have no clean partner, though they are plainly words of the language."""
    for _, _, unwritten in _unwritten(words, hearing):
        yield from _clear_runs(unwritten, hearing, language)


def frame_at(seconds: float, hearing: Hearing) -> int:
    return round((seconds - hearing.sound.activity.start) * FRAMES_PER_SECOND)


def _unwritten(words: list[Word], hearing: Hearing) -> Iterator[tuple[int, int, list[Word]]]:
    """Each run of sounds that Whisper didn't write, with the frames between the words that it did."""
    groups = [list(group) for _, group in groupby(words, key=lambda word: bool(word.written))]
    for at, group in enumerate(groups):
        if not group[0].written:
            start = frame_at(groups[at - 1][-1].end, hearing) if at else 0
            end = frame_at(groups[at + 1][0].start, hearing) if at + 1 < len(groups) else len(hearing.sound)
            yield start, end, group


def _clear_runs(unwritten: list[Word], hearing: Hearing, language: Language) -> Iterator[list[Heard]]:
    def is_clear(word: Heard) -> bool:
        return confidence([word]) >= _CLEAR_WORD and is_known(word.text, language)

    for lost, group in groupby(unwritten, key=lambda word: word.kind in (Kind.OTHER, Kind.UNINTELLIGIBLE)):
        if not lost:
            continue
        sounds = list(group)
        heard = hearing.between(frame_at(sounds[0].start, hearing), frame_at(sounds[-1].end, hearing))
        clear = [word for word in heard if is_clear(word)]
        if _letters(clear) >= _CLEAR_SHARE * _letters(heard):
            candidates = [heard]
        else:
            # Jargon is heard as a short real word now and then, but seldom as three in a row.
            runs = (list(run) for clearly, run in groupby(heard, key=is_clear) if clearly)
            candidates = [run for run in runs if len(run) >= _SHORTEST_RUN]
        for run in candidates:
            if _letters(run) >= _FEWEST_LETTERS and confidence(run) >= _CLEAR_STRETCH:
                yield run


def _letters(words: list[Heard]) -> int:
    return sum(len(word.text) for word in words)
