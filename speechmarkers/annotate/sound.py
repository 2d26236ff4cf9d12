"""Where there is sound, where it is a voice, and where it stands still."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from speechmarkers.annotate.frames import runs, widen
from speechmarkers.records import FRAME, RATE, Activity

BAND_EDGES_HZ = np.array([100, 250, 400, 560, 750, 1000, 1300, 1650, 2050, 2500, 3000, 3600, 5000, 7500])
DIGITAL_SILENCE_DB = -110.0
ABOVE_NOISE_DB = 7.0
BELOW_PEAK_DB = 35.0


def band_levels(samples: np.ndarray) -> np.ndarray:
    """dB in each band of each frame, from a window of 20 ms."""
    size = 2 * FRAME
    power = np.abs(fft.rfft(_windows(samples, size))) ** 2 * (16 / 3 / size**2)
    bands = np.add.reduceat(power, BAND_EDGES_HZ * size // RATE, axis=1)[:, :-1]
    return 10 * np.log10(bands + 1e-13)


def periodicity(samples: np.ndarray) -> np.ndarray:
    """Each frame's best normalised autocorrelation at a pitch of 60 to 400 Hz: near 1 in a vowel."""
    size, low_bins, step = 1024, 128, 4
    # Pitch lives below 2 kHz, so the correlation is taken at a quarter of the rate.
    power = np.abs(fft.rfft(_windows(samples, 4 * FRAME), size)[:, : low_bins + 1]) ** 2
    power[:, :4] = 0
    taper = np.abs(fft.rfft(np.hanning(4 * FRAME), size)[: low_bins + 1]) ** 2
    found, ideal = fft.irfft(power), fft.irfft(taper)
    lags = slice(RATE // 400 // step, RATE // 60 // step)
    return np.clip((found[:, lags] / (found[:, :1] + 1e-20) * (ideal[0] / ideal[lags])).max(axis=1), 0, 1)


def _windows(samples: np.ndarray, size: int) -> np.ndarray:
    windows = sliding_window_view(np.pad(samples, (size - FRAME) // 2), size)[::FRAME]
    return (windows - windows.mean(axis=1, keepdims=True)) * np.hanning(size).astype(np.float32)


@dataclass
class Sound:
    """Readings of a span's activity, each an array with a value a frame."""

    activity: Activity

    def __len__(self) -> int:
        return len(self.activity.voice)

    @cached_property
    def voice(self) -> np.ndarray:
        return np.where(self.activity.other, 0, self.activity.voice.astype(np.float32))

    @cached_property
    def power(self) -> np.ndarray:
        return 10 ** (self.activity.bands.astype(np.float32) / 10)

    @cached_property
    def level(self) -> np.ndarray:
        return 10 * np.log10(self.power.sum(axis=1))

    @cached_property
    def noise(self) -> np.ndarray:
        """The room's power in each band: that of its quietest tenth of a second within 4 s."""
        # Digital silence (padding, a noise gate) says nothing about the room that is heard with the speech.
        gated = widen(self.level < DIGITAL_SILENCE_DB, 7)
        smooth = np.where(gated[:, None], np.inf, uniform_filter1d(self.power, 11, axis=0))
        floor = minimum_filter1d(smooth, 801, axis=0)
        return np.where(np.isfinite(floor), np.maximum(floor, 1e-9), 1e-9)

    @cached_property
    def above_noise(self) -> np.ndarray:
        return 10 * np.log10((self.power / self.noise).mean(axis=1))

    @cached_property
    def audible(self) -> np.ndarray:
        """Sound that stands out of the room's noise and is no mere echo of its neighbours."""
        peak = maximum_filter1d(self.level, 81)
        stands_out = (self.above_noise > ABOVE_NOISE_DB) & (self.level > peak - BELOW_PEAK_DB)
        return stands_out & ~self.activity.other

    @cached_property
    def voiced(self) -> np.ndarray:
        return uniform_filter1d(self.activity.periodicity.astype(np.float32), 3) > 0.7

    @cached_property
    def vocal(self) -> np.ndarray:
        """What the voice activity detector takes for speech."""
        found = np.zeros(len(self), bool)
        for start, end in runs(self.voice > 0.35):
            found[start:end] = self.voice[start:end].max() > 0.6
        return found

    @cached_property
    def worth_hearing(self) -> np.ndarray:
        """All that could be speech. The detector misses whispers, so any lasting sound counts too."""
        lasting = uniform_filter1d((self.audible & (self.level > -55)).astype(np.float32), 15) > 0.8
        return widen((self.voice > 0.2) | lasting, 30) & ~self.activity.other

    @cached_property
    def change(self) -> np.ndarray:
        """How fast the spectrum's shape moves, in dB over 40 ms: small in a held vowel."""
        bands = uniform_filter1d(self.activity.bands[:, :11].astype(np.float32), 3, axis=0)
        padded = np.pad(bands, ((2, 2), (0, 0)), mode="edge")
        return np.std(padded[4:] - padded[:-4], axis=1)

    def speech_to_noise(self, speech: np.ndarray) -> float | None:
        if not speech.any():
            return None
        # A minimum lies about 2 dB under the mean of the noise that it is taken from.
        noise = 1.6 * self.noise[speech].sum(axis=1).mean()
        return float(10 * np.log10(max(self.power[speech].sum(axis=1).mean() / noise - 1, 0.01)))
