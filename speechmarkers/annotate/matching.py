"""One passage of Whisper's against what was heard: which of its words were said, and where."""

from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from speechmarkers.annotate.forced import force, rows_needed
from speechmarkers.annotate.frames import runs, widen
from speechmarkers.annotate.heard import Heard, Hearing, confidence
from speechmarkers.annotate.normalise import plain, written_words
from speechmarkers.annotate.pairing import Pair, pair
from speechmarkers.languages import Language
from speechmarkers.records import Kind, Passage

_APART_FRAMES = 25
_FRAMES_A_LETTER = 3.5
"""Nobody speaks faster than this for long."""
_SPARE_LETTERS = 4
_LONGEST_STUTTER = 6
"""In words. Whisper's loops go on for longer."""
_UNSAID = -11.0
"""A mean log-probability of a word's letters at which the acoustic model rules it out."""
_UNSURE = 0.75
"""Under this acoustic confidence it rules out nothing."""
_FEWEST_TRUSTED = 5
"""Different words. What Whisper invents for a noise is shorter: "Thank you for watching".
"""


@dataclass(frozen=True)
class Piece:
    """A clean word, or a sound with no clean partner, from its first letter's frame to its last's."""

    text: str
    written: str = ""
    partnered: bool = True
    start: int = 0
    end: int = 0
    kind: Kind | None = Kind.OTHER


def match(passage: Passage, hearing: Hearing, language: Language) -> tuple[list[Piece], int]:
    """The passage's pieces in order, and how many of its words had no speech under them."""
    heard = hearing.between(passage.start, passage.end)
    written = written_words(passage.text, language, " ".join(word.text for word in heard))
    clean = [plain(word) for word in written]
    pairs = _paired(clean, heard)
    pieces = []
    for found in _with_room(pairs, clean, heard, passage, hearing):
        pieces += [Piece(clean[at], written[at], bool(found.heard), kind=Kind.WORD) for at in found.clean]
        pieces += [Piece(heard[at].text) for at in found.heard if not found.clean]

    rows = slice(*np.searchsorted(hearing.emissions.frames, [passage.start, passage.end]))
    while rows_needed("".join(piece.text for piece in pieces)) > rows.stop - rows.start:
        pieces.pop(max(range(len(pieces)), key=lambda at: (not pieces[at].partnered, at)))
    # An acoustic model that can't make out the speech can't rule out the sentence that Whisper heard in it.
    trust_whisper = confidence(heard) < _UNSURE and len(set(clean)) >= _FEWEST_TRUSTED
    while True:
        places = force([piece.text for piece in pieces], hearing, rows)
        said = [
            piece
            for piece, (frames, support) in zip(pieces, places, strict=True)
            if piece.partnered or support > _UNSAID or (trust_whisper and hearing.speech[list(frames)].any())
        ]
        if len(said) == len(pieces):
            break
        pieces = said
    timed = [
        part
        for piece, (frames, _) in zip(pieces, places, strict=True)
        for part in placed(piece, frames, hearing)
    ]
    words = sum(not language.filler.fullmatch(text) for text in clean)
    kept = sum(bool(piece.written) and not language.filler.fullmatch(piece.text) for piece in timed)
    return _punctuated(timed, written), words - kept


def after_silence(heard: list[Heard]) -> list[bool]:
    return [at > 0 and word.start - heard[at - 1].end > _APART_FRAMES for at, word in enumerate(heard)]


def _paired(clean: list[str], heard: list[Heard]) -> list[Pair]:
    """Without the copies of a loop that nothing like them was heard for."""
    texts, looped = [word.text for word in heard], _looped(clean)
    apart = after_silence(heard)
    if sum(looped) <= _LONGEST_STUTTER and sum(map(len, clean)) <= sum(map(len, texts)) + _SPARE_LETTERS:
        # A few copies with enough speech under them are a stutter that the acoustic model misheard.
        looped = [False] * len(clean)
    pairs = pair(clean, texts, apart, looped)
    if any(looped):
        # A word or two amid copies that were heard is only misheard, and may take any partner.
        unheard = np.zeros(len(clean), bool)
        unheard[[found.clean.start for found in pairs if not found.heard]] = True
        for start, end in runs(unheard):
            unheard[start:end] = end - start > 2 or end - start == len(clean)
        pairs = pair(clean, texts, apart, looped, set(np.flatnonzero(~unheard).tolist()))
    return [found for found in pairs if found.heard or not looped[found.clean.start]]


def placed(piece: Piece, frames: tuple[int, ...], hearing: Hearing) -> list[Piece]:
    """A word never holds a pause. Where one parts its letters, the lesser parts are sounds of their own."""
    cuts = [
        at for at in range(1, len(frames)) if hearing.sound.silent[frames[at - 1] : frames[at]].sum() > 25
    ]
    parts = [frames[start:end] for start, end in pairwise([0, *cuts, len(frames)])]
    main = max(reversed(parts), key=len)
    return [replace(piece if part is main else Piece(""), start=part[0], end=part[-1] + 2) for part in parts]


def _punctuated(pieces: list[Piece], written: list[str]) -> list[Piece]:
    """Keeps the passage's closing mark where the word that bore it was dropped."""
    last = max((at for at, piece in enumerate(pieces) if piece.written), default=None)
    if last is not None and written[-1][-1] in ".?!" and pieces[last].written[-1].isalnum():
        pieces[last] = replace(pieces[last], written=pieces[last].written + written[-1][-1])
    return pieces


def _looped(words: list[str]) -> list[bool]:
    """The words of any phrase that stands three times running."""
    looped = [False] * len(words)
    for size in range(1, len(words) // 3 + 1):
        at = 0
        for same, group in groupby(a == b for a, b in zip(words, words[size:], strict=False)):
            length = len(list(group))
            if same and length >= 2 * size:
                looped[at : at + length + size] = [True] * (length + size)
            at += length
    return looped


def _with_room(
    pairs: list[Pair], clean: list[str], heard: list[Heard], passage: Passage, hearing: Hearing
) -> list[Pair]:
    """Between words on which the transcripts agree, drops clean words that the speech is too short for."""
    speech = hearing.speech & widen(hearing.sound.audible, 3)
    groups = [(sure, list(group)) for sure, group in groupby(pairs, key=lambda found: found.likeness >= 0.5)]
    kept: list[Pair] = []
    for index, (sure, group) in enumerate(groups):
        if not sure:
            start = heard[groups[index - 1][1][-1].heard[-1]].end if index else passage.start
            end = heard[groups[index + 1][1][0].heard[0]].start if index + 1 < len(groups) else passage.end
            room = speech[start:end].sum() / _FRAMES_A_LETTER + _SPARE_LETTERS
            if sum(len(clean[at]) for found in group for at in found.clean) > room:
                group = [found for found in group if found.heard]
            if sum(len(clean[at]) for found in group for at in found.clean) > 2 * room:
                group = [replace(found, clean=range(0)) for found in group]
        kept += group
    return kept
