"""From where a word's letters were heard to where its sound starts and ends."""

from dataclasses import replace

import numpy as np

from speechmarkers.annotate.frames import runs, widen
from speechmarkers.annotate.matching import Piece
from speechmarkers.annotate.sound import Sound

_LEAD = 3
"""A CTC model gives a word's first letter about this many frames after its sound starts."""
_ONSET, _TAIL = 14, 24
"""How far before and after the letters any sound is the word's. Further off, only its voice going on is."""
_LONGEST_ONSET = 28
_CLOSURE = 12
"""Silence this short is part of a consonant."""
_SHORTEST_SOUND, _SHORTEST_MUMBLE = 12, 50
_FADE_DB, _FADE_DB_A_FRAME = 25, 2.5

Stretch = tuple[int, int]


def to_sound(pieces: list[Piece], sound: Sound) -> list[Piece]:
    """Stretches the pieces over their sound, and adds a textless piece for each voice between them."""
    voice = sound.voiced & sound.vocal & sound.audible
    carrying, unbroken, loud_voice = widen(voice, 5), sound.audible & ~sound.dip, voice & sound.loud
    result: list[Piece] = []
    for before, after in zip([None, *pieces], [*pieces, None], strict=True):
        first, last = before.end if before else 0, after.start if after else len(sound)
        frames = np.arange(first, last)
        near = ((frames < first + _TAIL) & bool(before)) | ((frames >= last - _ONSET) & bool(after))
        sounding = unbroken[first:last] & (near | carrying[first:last])
        stretches = [(first + start, first + end) for start, end in runs(sounding)]
        end = _tail(first, stretches) if before else first
        start = _onset(last, stretches) if after else last
        own = _own_sounds(stretches, loud_voice, sound)
        own = sorted(own + _mumbles(end, start, own, sound), key=lambda piece: piece.start)
        if before and after and not own and start - end <= _CLOSURE:
            # The slower the speech, the further the letters lag.
            end = start = max(last - _LEAD - max(last - first - 8, 0) // 4, result[-1].start + 1)
        elif before:
            heard_to = max(_undecayed(first, end, sound), first + _LEAD)
            end = min(heard_to + _masked(first, sound), own[0].start if own else start)
        if before:
            result[-1] = replace(result[-1], end=end)
        result += own + ([replace(after, start=start)] if after else [])
    return _merged(result, sound)


def _own_sounds(stretches: list[Stretch], voice: np.ndarray, sound: Sound) -> list[Piece]:
    """Of the stretches that are no word's, those with a voice in them. The rest is breath and noise."""
    joined: list[Stretch] = []
    for start, end in stretches:
        joined.append((joined.pop()[0] if joined and start - joined[-1][1] <= 3 else start, end))
    return [
        Piece("", start=start, end=_undecayed(start, end, sound))
        for start, end in joined
        if voice[start:end].sum() >= _SHORTEST_SOUND
    ]


def _mumbles(start: int, end: int, own: list[Piece], sound: Sound) -> list[Piece]:
    """Speech with neither letters nor a clear voice, of which the detector is sure all the same."""
    sure = (sound.voice[start:end] > 0.85) & ~sound.silent[start:end]
    for piece in own:
        sure[piece.start - start : piece.end - start] = False
    return [
        Piece("", start=start + first, end=start + last)
        for first, last in runs(sure)
        if last - first >= _SHORTEST_MUMBLE
    ]


def _merged(pieces: list[Piece], sound: Sound) -> list[Piece]:
    """The CTC model may spell one unbroken sound as several short words: "um" as "i am"."""
    merged: list[Piece] = []
    for piece in pieces:
        last = merged[-1] if merged else None
        if (
            last
            and not (last.written or piece.written)
            and len(last.text + piece.text) <= 3
            and last.end == piece.start
            and not sound.dip[last.start + 5 : piece.end - 5].any()
        ):
            merged[-1] = replace(last, text=last.text + piece.text, end=piece.end)
        else:
            merged.append(piece)
    return merged


def _tail(letters_end: int, stretches: list[Stretch]) -> int:
    """Takes from the stretches those that finish the word: its vowel however long, a last consonant."""
    end = letters_end
    while stretches:
        begin, stop = stretches[0]
        if not (begin <= letters_end + 1 or (begin - end <= _CLOSURE and stop <= letters_end + _TAIL + 4)):
            break
        end = stretches.pop(0)[1]
    return end


def _onset(letters_start: int, stretches: list[Stretch]) -> int:
    """Takes from the stretches those that begin the word."""
    start = letters_start
    while stretches:
        begin, stop = stretches[-1]
        if stop >= letters_start - 1 and begin < letters_start - _LONGEST_ONSET:
            stretches[-1] = (begin, letters_start - _LEAD)
            return letters_start - _LEAD
        if not (
            stop >= letters_start - 1 or (start - stop <= _CLOSURE // 2 and begin >= letters_start - _ONSET)
        ):
            break
        start = stretches.pop()[0]
    return start


def _masked(end: int, sound: Sound) -> int:
    """The frames of a word's fading end that the noise is likely to hide."""
    recent = slice(max(end - 30, 0), end + 1)
    clearance = sound.level[recent].max() - 10 * np.log10(sound.noise[recent].sum(axis=1).min())
    return round(max(_FADE_DB - clearance, 0) / _FADE_DB_A_FRAME)


def _undecayed(start: int, end: int, sound: Sound) -> int:
    """The end, less the room's echo."""
    fresh = np.flatnonzero(sound.fresh[start:end])
    return min(end, start + 1 + (int(fresh[-1]) if len(fresh) else 0))
