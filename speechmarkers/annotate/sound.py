"""Where there is sound, and where it is a voice."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d

from speechmarkers.annotate.frames import bridge, runs, widen
from speechmarkers.annotate.levelling import amplified, gains
from speechmarkers.records import FRAME, RATE, Activity, Span

BAND_EDGES_HZ = np.array([100, 250, 400, 560, 750, 1000, 1300, 1650, 2050, 2500, 3000, 3600, 5000, 7500])
DIGITAL_SILENCE_DB = -110.0
ABOVE_NOISE_DB = 4.0
FAINT_DB = 1.3
"""Enough above the noise where the detector hears speech too."""
BELOW_PEAK_DB = 35.0
LOUD_DB = 12.0
DIP_DB = 16.0
ECHO_DB, ECHO_FRAMES = 6.0, 19
VOICED = 0.6
LASTING_VOICE = 0.45
"""The detector's mean over a second. Music stayed under 0.2, and most muffled speech was over 0.5."""
CERTAIN_VOICE = 0.95
"""In speech that is not muffled, the detector gets this sure every few seconds."""
STEADY_FRAMES, STEADY_DB = 250, 3.0
"""In real speech, the spectrum of any voiced stretch this long varied by 4.6 dB or more."""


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


def spectral_change(bands: np.ndarray) -> float:
    """How much the spectrum's shape changes over a phrase's loud frames, in dB."""
    smooth = uniform_filter1d(bands.astype(np.float32), 5, axis=0)
    loud = smooth[smooth.max(axis=1) > smooth.max() - 20]
    return float((loud - loud.mean(axis=1, keepdims=True)).std(axis=0).mean())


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
    def loud(self) -> np.ndarray:
        """About as loud as the speech within 15 s. Nothing is, where there is none."""
        # Above 400 Hz, where a vowel has its formants and a rumble has nothing.
        level = 10 * np.log10(self.power[:, 2:].sum(axis=1))
        speech = np.where(self.voice > 0.5, uniform_filter1d(level, 15), np.nan)
        loud = np.zeros(len(self), bool)
        for start in range(int(np.isfinite(speech).argmax()) % 100 - 100, len(self), 100):
            around, own = speech[max(start - 1500, 0) : start + 1600], slice(max(start, 0), start + 100)
            if np.isfinite(around).sum() >= 20:
                loud[own] = level[own] > np.nanquantile(around, 0.8) - LOUD_DB
        return loud

    @cached_property
    def noise(self) -> np.ndarray:
        """The room's power in each band, from the quiet within 5 s."""
        # Digital silence (padding, a noise gate) says nothing about the room that is heard with the speech.
        heard = ~widen(self.level < DIGITAL_SILENCE_DB, 7)
        quiet = heard & ~widen((self.activity.voice > 0.3) | (self.voiced & self.loud), 5)
        smooth = uniform_filter1d(self.power, 11, axis=0)
        floor = np.zeros_like(smooth)
        for start in range(int(heard.argmax()), len(self), 50):
            around = slice(max(start - 475, 0), start + 525)
            if quiet[around].sum() >= 30:
                floor[start : start + 50] = np.quantile(smooth[around][quiet[around]], 0.3, axis=0)
            elif heard[around].all():
                floor[start : start + 50] = 1.5 * smooth[around].min(axis=0)
        return np.maximum(floor, 1e-9)

    @cached_property
    def above_noise(self) -> np.ndarray:
        return 10 * np.log10((self.power / self.noise).mean(axis=1))

    @cached_property
    def audible(self) -> np.ndarray:
        """Sound that stands out of the room's noise and is no mere echo of its neighbours."""
        peak = maximum_filter1d(self.level, 81)
        faint = (median_filter(self.above_noise, 7) > FAINT_DB) & (self.voice > 0.5)
        return (
            ((self.above_noise > ABOVE_NOISE_DB) | faint)
            & (self.level > peak - BELOW_PEAK_DB)
            & ~self.activity.other
        )

    @cached_property
    def dip(self) -> np.ndarray:
        """A valley between two sounds."""
        before, after = (maximum_filter1d(self.level, 21, origin=origin) for origin in (10, -10))
        return self.level < np.minimum(before, after) - DIP_DB

    @cached_property
    def fresh(self) -> np.ndarray:
        """Some part of the spectrum is holding its level, which an echo doesn't."""
        groups = [0, 3, 7, 10, 12]
        power, noise = (np.add.reduceat(bands, groups, axis=1) for bands in (self.power, self.noise))
        power = uniform_filter1d(power, 3, axis=0)
        recent = maximum_filter1d(power, ECHO_FRAMES, axis=0, origin=ECHO_FRAMES // 2)
        return ((power > recent / 10 ** (ECHO_DB / 10)) & (power > 2 * noise)).any(axis=1)

    @cached_property
    def silent(self) -> np.ndarray:
        """Quiet for longer than any consonant is."""
        return ~bridge(self.audible, 15)

    @cached_property
    def voiced(self) -> np.ndarray:
        return uniform_filter1d(self.activity.periodicity.astype(np.float32), 3) > VOICED

    @cached_property
    def vocal(self) -> np.ndarray:
        """What the detector takes for speech, and what it misses: lone vowels and muffled speech."""
        found = np.zeros(len(self), bool)
        for start, end in runs(self.voice > 0.35):
            found[start:end] = self.voice[start:end].max() > 0.6
        vowel = self.audible & self.voiced & self.loud
        for start, end in runs(bridge(self.audible, 5)):
            found[start:end] |= end - start <= 200 and vowel[start:end].sum() >= max(8, (end - start) / 4)
        # Music and noise stir the detector only briefly. Muffled speech leaves it in doubt, but for long.
        briefly = uniform_filter1d(self.voice, 15)
        lasting = uniform_filter1d(self.voice, 100, mode="constant") > LASTING_VOICE
        in_doubt = widen(lasting, 1000) & ~widen(briefly > CERTAIN_VOICE, 1000)
        found |= in_doubt & self.audible & widen(vowel, 15)
        return (found & widen((briefly > 0.85) | lasting, 3000)) | self.steady_voice

    @cached_property
    def steady_voice(self) -> np.ndarray:
        """A voice that hardly changes for seconds. The detector hears only the start of it."""
        found = np.zeros(len(self), bool)
        for start, end in runs(bridge(self.voiced & self.loud & ~self.activity.other, 10)):
            if end - start >= STEADY_FRAMES and self.voice[start:end].max() > 0.6:
                found[start:end] = spectral_change(self.activity.bands[start:end]) < STEADY_DB
        return found

    @cached_property
    def gain(self) -> np.ndarray:
        return gains(self.level, self.voiced & (self.voice > 0.5))

    def levelled(self, span: Span, frames: np.ndarray) -> np.ndarray:
        """The samples of some frames as a recogniser should hear them, with quiet speech made louder."""
        return amplified(span.at(frames), self.gain[frames])

    @cached_property
    def worth_hearing(self) -> np.ndarray:
        """All that could be speech. The detector misses whispers, so any lasting sound counts too."""
        lasting = uniform_filter1d((self.audible & (self.level > -55)).astype(np.float32), 15) > 0.8
        return widen((self.voice > 0.2) | lasting, 30) & ~self.activity.other

    def speech_to_noise(self, speech: np.ndarray) -> float | None:
        if not speech.any():
            return None
        noise = self.noise[speech].sum(axis=1).mean()
        return float(10 * np.log10(max(self.power[speech].sum(axis=1).mean() / noise - 1, 0.01)))
