"""Which channels of a recording may each be one person's microphone, judged from their levels alone.

Two channels of one sound rise and fall together, whatever their gain, sign or noise. Two people's
microphones take turns at being the louder.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from speechmarkers.records import FRAMES_PER_SECOND

LEAST_CONTRAST_DB = 6.0
"""From one speaker to the other, the balance between two microphones moves by at least this much."""
_SMOOTHING_FRAMES, _STEP_FRAMES = 25, 5
_LEAST_STEPS = 6
"""A word lasts at least this many steps."""
_RANGE = 1e5
"""Sound that is 50 dB below a channel's speech is as good as silence."""
_ABOVE_NOISE = 4


@dataclass(frozen=True)
class Balance:
    """How the levels of two channels compare, in dB."""

    middle: float
    """By how much the first is louder, half way between when it leads and when the second does."""
    contrast: float
    """How far the balance moves from the one to the other."""


class Levels:
    """One channel's level over time."""

    def __init__(self, power: np.ndarray) -> None:
        smooth = uniform_filter1d(power.astype(float), _SMOOTHING_FRAMES)[::_STEP_FRAMES]
        noise = np.quantile(power, 0.1)
        self.active = loud_frames(power)[::_STEP_FRAMES] & (smooth > _ABOVE_NOISE * noise + 1e-12)
        silence = np.quantile(power[loud_frames(power)], 0.9) / _RANGE + 1e-13
        self.with_noise = 10 * np.log10(np.maximum(smooth, silence))
        self.without_noise = 10 * np.log10(np.maximum(smooth - noise, silence))

    def leads_over(self, other: "Levels") -> np.ndarray:
        """Wherever this channel has sound, the least by which that sound is weaker on the other."""
        return (self.without_noise - other.with_noise)[self.active]


def loud_frames(power: np.ndarray) -> np.ndarray:
    """Frames within 25 dB of the loudest half second, so that neither silence nor a bang moves them."""
    return power >= np.sort(power)[-min(len(power), FRAMES_PER_SECOND // 2)] / 300


def distinct_channels(levels: list[Levels], first: int | None = None) -> list[int]:
    """One channel for each that has a sound of its own, counted from 0. None unless there are two."""
    candidates = [at for at, one in enumerate(levels) if one.active.sum() >= _LEAST_STEPS]
    if first is not None and first not in candidates:
        return []
    found: list[int] = []
    for channel in sorted(candidates, key=lambda at: at != first):
        if all(balance(levels[channel], levels[at]).contrast >= LEAST_CONTRAST_DB for at in found):
            found.append(channel)
    return found if len(found) > 1 else []


def balance(one: Levels, other: Levels) -> Balance:
    """Two-means clustering from the extremes inwards, so that someone who says little is found too."""
    leads = one.leads_over(other), other.leads_over(one)
    ahead, behind = (float(np.sort(lead)[-_LEAST_STEPS]) for lead in leads)
    for _ in range(5):
        if ahead + behind <= 0:
            break
        middle = (ahead - behind) / 2
        ahead = float(np.median(leads[0][leads[0] >= middle]))
        behind = float(np.median(leads[1][leads[1] >= -middle]))
    return Balance((ahead - behind) / 2, ahead + behind)
