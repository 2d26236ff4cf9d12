"""Gain for speech that is much quieter than the rest of its recording, which the models would pass over.

The gain is for the models' ears only. Levels, noise and word edges are measured on the sound as it is.
"""

import numpy as np
from scipy.ndimage import grey_closing, uniform_filter1d

from speechmarkers.annotate.frames import runs
from speechmarkers.records import FRAME

_QUIET_DB, _TARGET_DB = -38.0, -23.0
"""A recording's loud vowels are at -20 dB when they get here."""
_MOST_GAIN_DB = 36.0
_SHORTEST_STRETCH = 61
"""In frames. A shorter dip is a consonant or a weak syllable."""
_FADE = 30
"""The frames after loud speech that may hold its echo."""
_FEWEST_VOICED = 25
_ABOVE_FLOOR_DB = 10.0


def gains(level: np.ndarray, may_be_voice: np.ndarray) -> np.ndarray:
    """A factor for each frame: 1, or what brings a quiet stretch with vowels in it near the usual level."""
    smooth = uniform_filter1d(level, 3)
    decibels = np.zeros(len(level), np.float32)
    for start, end in runs(grey_closing(smooth, _SHORTEST_STRETCH) < _QUIET_DB):
        own = smooth[start:end]
        vowels = may_be_voice[start:end] & (own > np.quantile(own, 0.1) + _ABOVE_FLOOR_DB)
        if vowels[_FADE:].sum() >= _FEWEST_VOICED:
            decibels[start:end] = min(_TARGET_DB - np.quantile(own[vowels], 0.9), _MOST_GAIN_DB)
    return 10 ** (uniform_filter1d(decibels, 3) / 20)


def amplified(samples: np.ndarray, factors: np.ndarray) -> np.ndarray:
    return (samples.reshape(-1, FRAME) * factors[:, None]).ravel()
