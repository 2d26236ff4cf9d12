"""The windows of a span that Whisper reads: all its speech at first, and then what has to be read again."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import uniform_filter1d

from speechmarkers.annotate.frames import pack, runs, widen
from speechmarkers.annotate.heard import Hearing

_MARGIN = 40
"""Frames of silence kept on each side of speech: enough for Whisper to hear that there was a pause."""
_SHORTEST_HALF = 60
_VOWEL_EDGE = 25
"""Whisper would make words of a sustained vowel, so it hears neither that nor its start and end."""


class Windows:
    """A window is an array of frames. None is given twice, since Whisper would read it the same way."""

    def __init__(self, hearing: Hearing) -> None:
        self.speech = hearing.speech & ~widen(hearing.sustained, _VOWEL_EDGE)
        self.keep = widen(self.speech, _MARGIN) & ~hearing.sound.activity.other
        self.quiet = _quiet(hearing)
        self.tried: set[tuple[int, int]] = set()

    def over(self, wanted: np.ndarray | bool, shortest: int, longest: int) -> list[np.ndarray]:
        wanted, frames = self.keep & wanted, np.arange(len(self.keep))
        windows = [
            untried
            for start, end in runs(wanted | ~self.keep)
            for window in pack(wanted & (frames >= start) & (frames < end), self.quiet, shortest, longest)
            for untried in self._untried(window)
        ]
        self.tried |= {(window[0], window[-1]) for window in windows}
        return windows

    def _untried(self, window: np.ndarray) -> Iterator[np.ndarray]:
        """The window, or its two parts if it was tried before. They are cut in the middle of its speech."""
        spoken = np.flatnonzero(self.speech[window])
        if not len(spoken):
            return
        if (window[0], window[-1]) not in self.tried:
            yield window
        elif len(spoken) >= 2 * _SHORTEST_HALF:
            first, last = spoken[len(spoken) // 4], spoken[-len(spoken) // 4]
            cut = first + int(self.quiet[window[first:last]].argmax())
            yield from self._untried(window[:cut])
            yield from self._untried(window[cut:])


def _quiet(hearing: Hearing) -> np.ndarray:
    """How good a place each frame is for a cut: best in the longest gap between words, at its quietest."""
    length = np.zeros(len(hearing.sound))
    for start, end in runs(~hearing.cover(hearing.words)):
        length[start:end] = end - start
    return length - uniform_filter1d(hearing.sound.level, 15)
