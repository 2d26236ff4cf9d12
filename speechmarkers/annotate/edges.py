"""From where a word's letters were heard to where its sound starts and ends."""

from dataclasses import replace

import numpy as np

from speechmarkers.annotate.frames import bridge, runs, widen
from speechmarkers.annotate.matching import Piece
from speechmarkers.annotate.sound import Sound

_LEAD = 3
"""A CTC model gives a word's first letter about this many frames after its sound starts."""
_ONSET, _TAIL = 14, 22
"""How far unvoiced sound before and after the letters can be the word's. Beyond that it is breath."""
_CLOSURE = 8
"""Silence this short is part of a consonant."""
_SHORTEST_SOUND = 15


def to_sound(pieces: list[Piece], sound: Sound) -> list[Piece]:
    """Stretches the pieces over their sound, and adds a textless piece for each voice between them."""
    voice = widen(sound.voiced & sound.vocal, 3)
    result: list[Piece] = []
    for before, after in zip([None, *pieces], [*pieces, None], strict=True):
        first, last = before.end if before else 0, after.start if after else len(sound)
        frames = np.arange(first, last)
        near = ((frames < first + _TAIL) & bool(before)) | ((frames >= last - _ONSET) & bool(after))
        sounding = sound.audible[first:last] & (near | voice[first:last])
        # The letters on either side count as sound, so that a closure next to one is bridged too.
        joined = bridge(np.r_[bool(before), sounding, bool(after)], _CLOSURE)[1:-1]
        stretches = [(first + start, first + end) for start, end in runs(joined)]
        if before and after and joined.all():
            end = start = max(last - _LEAD, (first + last) // 2 - _LEAD, result[-1].start + 1)
            stretches = []
        else:
            end = stretches.pop(0)[1] if before and joined[:1].any() else first
            start = stretches.pop()[0] if after and joined[-1:].any() else last
        if before:
            result[-1] = replace(result[-1], end=end)
        result += [
            Piece("", start=begin, end=stop)
            for begin, stop in stretches
            if (sound.voiced & sound.vocal)[begin:stop].sum() >= _SHORTEST_SOUND
        ]
        if after:
            result.append(replace(after, start=start))
    return result
