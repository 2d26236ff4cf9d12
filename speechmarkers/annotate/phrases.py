"""Speech in stretches short enough to be one person's."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from speechmarkers.annotate.frames import bridge, runs
from speechmarkers.annotate.sound import Sound

_SHORTEST, _LONGEST = 12, 160
_SHORTEST_PART = 40


def phrases(sound: Sound) -> list[tuple[int, int]]:
    """Each one's first frame and end. Cuts are at silences, and in unbroken speech at its quietest."""
    speech = bridge(sound.vocal & sound.audible & ~sound.activity.other, 15)
    level = uniform_filter1d(sound.level, 9)
    found, pending = [], runs(speech)[::-1]
    while pending:
        start, end = pending.pop()
        if end - start > _LONGEST:
            first, last = start + _SHORTEST_PART, min(end - _SHORTEST_PART, start + 3 * _LONGEST)
            cut = first + int(np.argmin(level[first:last]))
            pending += [(cut, end), (start, cut)]
        elif end - start >= _SHORTEST:
            found.append((start, end))
    return found
