"""Which short sounds of the interviewer's end the participant's turn: "And this one?", but not "mhm"."""

import numpy as np
from rapidfuzz import fuzz

from speechmarkers.annotate.floor import BACKCHANNEL_SECONDS, restrict
from speechmarkers.annotate.frames import runs
from speechmarkers.annotate.heard import Heard, Hearing, confidence
from speechmarkers.annotate.sound import Sound, band_levels, spectral_change
from speechmarkers.dialogue import Floor
from speechmarkers.languages import Language
from speechmarkers.records import FRAME, FRAMES_PER_SECOND, Activity, Emissions, Interval

_SURE = 0.8
_LIKE_A_BACKCHANNEL = 80
"""Out of 100. The acoustic model spells by ear: "o kay", "all right"."""
_LEAST_LETTERS = 3
_LEAST_FRAMES, _LEAST_VARIETY = 50, 3.5
"""Where its words aren't heard: "okay" is shorter than this, and the spectrum of "mhm" changes less.

Chosen on the backchannels of AMI and the short turns of HarperValleyBank.
"""


def questions(
    activity: Activity, emissions: Emissions, floor: Floor | None, language: Language
) -> list[Interval]:
    """By their words where the speakers share a channel, and by their sound where they don't."""
    if floor is None:
        return activity.questions
    everyone = Hearing(Sound(activity), emissions)
    return activity.questions + [
        _interval(activity.start, start, end)
        for start, end in _short(restrict(activity, emissions, floor)[0].other)
        if says_something(everyone.between(start, end), language)
    ]


def questions_by_sound(start: float, samples: np.ndarray, spoken: np.ndarray) -> list[Interval]:
    """`samples` are the other speakers', and `spoken` the frames in which they alone speak."""
    found = []
    for first, end in _short(spoken):
        bands = band_levels(samples[first * FRAME : end * FRAME])
        level = bands.max(axis=1)
        audible = np.flatnonzero(level > level.max() - 30)
        if audible[-1] - audible[0] >= _LEAST_FRAMES and spectral_change(bands) >= _LEAST_VARIETY:
            found.append(_interval(start, first, end))
    return found


def says_something(words: list[Heard], language: Language) -> bool:
    """Whether they are clearly more than a listener's "yes" or "okay"."""
    idle = language.backchannels
    whole = "".join(word.text for word in words)
    if confidence(words) < _SURE or any(fuzz.ratio(whole, known) >= _LIKE_A_BACKCHANNEL for known in idle):
        return False
    rest = [word.text for word in words if word.text not in idle and not language.filler.fullmatch(word.text)]
    return sum(map(len, rest)) >= _LEAST_LETTERS


def _short(spoken: np.ndarray) -> list[tuple[int, int]]:
    return [
        (start, end) for start, end in runs(spoken) if end - start < BACKCHANNEL_SECONDS * FRAMES_PER_SECOND
    ]


def _interval(origin: float, start: int, end: int) -> Interval:
    return Interval(*(round(origin + frame / FRAMES_PER_SECOND, 2) for frame in (start, end)))
