"""Augmentations that need no model."""

from fractions import Fraction

import numpy as np
from scipy import fft
from scipy.signal import ShortTimeFFT, get_window, resample_poly

from speechmarkers.records import RATE

_WINDOW, _HOP = 512, 128
_QUEFRENCY = 32
"""Samples. The envelope has no finer detail, which leaves out any pitch below 500 Hz."""
_KNEE_HERTZ = 4800


def stretched(samples: np.ndarray, tempo: float) -> np.ndarray:
    """By a phase vocoder, so pitch and formants stay."""
    from librosa.effects import time_stretch

    return time_stretch(samples, rate=tempo, n_fft=_WINDOW, hop_length=_HOP)


def resampled(samples: np.ndarray, speed: float) -> np.ndarray:
    """As a tape at another speed: pitch and formants follow."""
    ratio = Fraction(speed).limit_denominator(100)
    return resample_poly(samples, ratio.denominator, ratio.numerator)


def warped(samples: np.ndarray, factor: float) -> np.ndarray:
    """As from a vocal tract of another length: formants move by the factor, and pitch stays."""
    transform = ShortTimeFFT(get_window("hann", _WINDOW), _HOP, RATE)
    padded = np.pad(samples, (0, _WINDOW))
    spectrum = transform.stft(padded).T
    envelope, hertz = _envelope(np.log(np.abs(spectrum) + 1e-7)), transform.f
    knee = _KNEE_HERTZ * min(factor, 1)
    origin = np.interp(hertz, [0, knee, RATE / 2], [0, knee / factor, RATE / 2])
    moved = np.array([np.interp(origin, hertz, frame) for frame in envelope])
    return transform.istft((spectrum * np.exp(moved - envelope)).T, k1=len(padded))[: len(samples)]


def _envelope(levels: np.ndarray) -> np.ndarray:
    """A smooth line through the harmonics' peaks."""
    smooth = levels
    for _ in range(20):
        cepstrum = fft.irfft(np.maximum(levels, smooth))
        cepstrum[:, _QUEFRENCY + 1 : -_QUEFRENCY] = 0
        smooth = fft.rfft(cepstrum).real
    return smooth
