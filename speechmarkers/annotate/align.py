"""A span's evidence as timed, classed words."""

from collections import Counter
from dataclasses import replace
from heapq import merge
from itertools import chain, pairwise

import numpy as np

from speechmarkers.annotate.disfluencies import classify
from speechmarkers.annotate.edges import to_sound
from speechmarkers.annotate.floor import BACKCHANNEL_SECONDS
from speechmarkers.annotate.frames import runs
from speechmarkers.annotate.heard import Heard, Hearing
from speechmarkers.annotate.matching import Piece, match
from speechmarkers.annotate.sound import Sound
from speechmarkers.languages import Language
from speechmarkers.records import FRAMES_PER_SECOND, Annotation, Interval, Kind, Passage, Word


def align(
    hearing: Hearing, passages: list[Passage], language: Language, by_blanks: bool = False
) -> Annotation:
    """With `by_blanks`, as in the paper, a word lasts only from its first letter to its last."""
    sound = hearing.sound
    pieces: list[Piece] = []
    dropped = 0
    languages: Counter[str] = Counter()
    for passage in passages:
        matched, unsaid = match(passage, hearing, language)
        before = [piece for piece in pieces if piece.start < passage.start]
        pieces = before + matched + [piece for piece in pieces if piece.start >= passage.end]
        dropped += unsaid
        if passage.language:
            languages[passage.language] += int(hearing.speech[passage.start : passage.end].sum())
    pieces = to_edges(pieces, sound, by_blanks)
    return Annotation(
        words=classed(pieces, hearing, language),
        dropped=dropped,
        others=other_sounds(sound),
        speech_to_noise=sound.speech_to_noise(hearing.speech),
        languages={code: frames / FRAMES_PER_SECOND for code, frames in languages.items()},
    )


def to_edges(pieces: list[Piece], sound: Sound, by_blanks: bool) -> list[Piece]:
    return _in_order(pieces) if by_blanks else to_sound(_in_order(pieces), sound)


def to_words(pieces: list[Piece], hearing: Hearing) -> list[Word]:
    return [
        Word(
            text=piece.text or heard.strip(),
            start=_seconds(piece.start, hearing.sound),
            end=_seconds(piece.end, hearing.sound),
            kind=piece.kind or Kind.OTHER,
            written=piece.written,
            heard=heard,
            confidence=confidence,
        )
        for piece, (heard, confidence) in zip(pieces, _letters(pieces, hearing.words), strict=True)
    ]


def classed(pieces: list[Piece], hearing: Hearing, language: Language) -> list[Word]:
    # A sustained vowel is voice, but neither a filler nor speech that has gone untranscribed.
    vowels, words, held = [], [], []
    for piece, word in zip(pieces, to_words(pieces, hearing), strict=True):
        if not piece.written and hearing.sustained[(piece.start + piece.end) // 2]:
            vowels.append(word)
        else:
            words.append(word)
            held.append(_held(piece, hearing.sound))
    # "Yes" to one question and "yes" to the next is no repetition, so each turn is classed alone.
    asked = [other.start for other in other_sounds(hearing.sound) if other.seconds >= BACKCHANNEL_SECONDS]
    asked = sorted([*asked, *(question.start for question in hearing.sound.activity.questions)])
    cuts = [0, *np.searchsorted([word.start for word in words], asked), len(words)]
    turns = [classify(words[start:end], held[start:end], language) for start, end in pairwise(cuts)]
    return list(merge(chain(*turns), vowels, key=lambda word: word.start))


def other_sounds(sound: Sound) -> list[Interval]:
    return [
        Interval(_seconds(start, sound), _seconds(end, sound)) for start, end in runs(sound.activity.other)
    ]


def _seconds(frame: float, sound: Sound) -> float:
    return round(sound.activity.start + frame / FRAMES_PER_SECOND, 2)


def _in_order(pieces: list[Piece]) -> list[Piece]:
    """Where two passages meet, the last letter of one can reach a frame into the next."""
    limits = [piece.start for piece in pieces[1:]] + [piece.end for piece in pieces[-1:]]
    return [replace(piece, end=min(piece.end, limit)) for piece, limit in zip(pieces, limits, strict=True)]


def _letters(pieces: list[Piece], heard: list[Heard]) -> list[tuple[str, float]]:
    """Gives each heard letter to the nearest piece: its text and its mean posterior."""
    if not pieces:
        return []
    middles = [(one.end + other.start) / 2 for one, other in pairwise(pieces)]
    texts = [""] * len(pieces)
    posteriors: list[list[float]] = [[] for _ in pieces]
    for word in heard:
        owners = np.searchsorted(middles, np.add(word.frames, 1))
        for owner, letter, posterior in zip(owners, word.text, word.posteriors, strict=True):
            texts[owner] += letter
            posteriors[owner].append(posterior)
        texts[owners[-1]] += " "
    return [(text, sum(found) / max(len(found), 1)) for text, found in zip(texts, posteriors, strict=True)]


def _held(piece: Piece, sound: Sound) -> bool:
    """One voiced sound, too long for its letters, with no second syllable."""
    frames = slice(piece.start, piece.end)
    voiced = sound.voiced[frames] & sound.audible[frames]
    inner = sound.dip[piece.start + 8 : piece.end - 8]
    return bool(voiced.sum() >= max(15, 0.4 * len(voiced), 8 * len(piece.text)) and inner.sum() <= 2)
