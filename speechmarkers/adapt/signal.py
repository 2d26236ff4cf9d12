"""Augmentations that need no model."""

from fractions import Fraction

import numpy as np
from scipy import fft
from scipy.signal import ShortTimeFFT, find_peaks, get_window, resample_poly

from speechmarkers.records import RATE

_WINDOW, _HOP = 512, 128
_TRANSFORM = ShortTimeFFT(get_window("hann", _WINDOW), _HOP, RATE)
_QUEFRENCY = 32
"""Samples. The envelope has no finer detail, which leaves out any pitch below 500 Hz."""
_KNEE_HERTZ = 4800


def stretched(samples: np.ndarray, tempo: float) -> np.ndarray:
    """By a phase vocoder, so pitch and formants stay."""
    spectrum = _TRANSFORM.stft(np.pad(samples, (0, 2 * _WINDOW))).T
    places = np.arange(0, len(spectrum) - 1, tempo)
    before, after, share = spectrum[places.astype(int)], spectrum[places.astype(int) + 1], places[:, None] % 1
    levels, phases = (1 - share) * np.abs(before) + share * np.abs(after), np.angle(before)
    # Only a peak's phase runs on by itself. The bins about it follow, or the voice would sound far away.
    bins = np.arange(levels.shape[1])
    for at in range(1, len(places)):
        peaks = find_peaks(np.pad(levels[at], 1, constant_values=-1))[0] - 1
        owners = peaks[np.searchsorted((peaks[1:] + peaks[:-1]) / 2, bins)]
        running = phases[at - 1] + np.angle(after[at - 1]) - np.angle(before[at - 1])
        phases[at] += (running - phases[at])[owners]
    return _TRANSFORM.istft((levels * np.exp(1j * phases)).T)[: round(len(samples) / tempo)]


def resampled(samples: np.ndarray, speed: float) -> np.ndarray:
    """As a tape at another speed: pitch and formants follow."""
    ratio = Fraction(speed).limit_denominator(100)
    return resample_poly(samples, ratio.denominator, ratio.numerator)


def warped(samples: np.ndarray, factor: float) -> np.ndarray:
    """As from a vocal tract of another length: formants move by the factor, and pitch stays."""
    padded = np.pad(samples, (0, _WINDOW))
    spectrum = _TRANSFORM.stft(padded).T
    envelope, hertz = _envelope(np.log(np.abs(spectrum) + 1e-7)), _TRANSFORM.f
    knee = _KNEE_HERTZ * min(factor, 1)
    origin = np.interp(hertz, [0, knee, RATE / 2], [0, knee / factor, RATE / 2])
    moved = np.array([np.interp(origin, hertz, frame) for frame in envelope])
    return _TRANSFORM.istft((spectrum * np.exp(moved - envelope)).T, k1=len(padded))[: len(samples)]


def _envelope(levels: np.ndarray) -> np.ndarray:
    """A smooth line through the harmonics' peaks."""
    smooth = levels
    for _ in range(20):
        cepstrum = fft.irfft(np.maximum(levels, smooth))
        cepstrum[:, _QUEFRENCY + 1 : -_QUEFRENCY] = 0
        smooth = fft.rfft(cepstrum).real
    return smooth
