"""Voice activity (Silero, which faster-whisper ships) and the finer measures of a span's sound."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from speechmarkers.annotate.frames import bridge, runs
from speechmarkers.annotate.sound import band_levels, periodicity
from speechmarkers.records import FRAME, RATE, Activity, Span

_STEP = 512


class Voice:
    def __init__(self) -> None:
        from faster_whisper.vad import get_vad_model

        self.model = get_vad_model()

    def __call__(self, span: Span) -> Activity:
        voice = self._probability(span.samples)
        return Activity(
            span.start,
            voice.astype(np.float16),
            band_levels(span.samples).astype(np.float16),
            periodicity(span.samples).astype(np.float16),
            np.zeros(len(voice), bool) if span.other is None else self._other(span.samples, span.other),
        )

    def _probability(self, samples: np.ndarray) -> np.ndarray:
        found = self._detect(samples)
        if np.square(_band(samples, 80, 220, order=6)).sum() > 0.02 * np.square(samples).sum():
            return found
        # The detector can miss nearly all of a voice that has no bass, as on a telephone. Rectifying
        # the sound brings the fundamental back.
        with_bass = (samples + 2 * _band(np.abs(samples), 70, 300, order=2)) / 3
        return np.maximum(found, self._detect(with_bass.astype(np.float32)))

    def _detect(self, samples: np.ndarray) -> np.ndarray:
        # The detector has a memory and steps of its own. Starting it just before the first sound gives
        # the same answers however much silence comes first.
        first = int((np.abs(samples) > 1e-5).argmax()) // FRAME * FRAME
        heard = np.pad(samples[first:], (8 * _STEP, -(len(samples) - first) % _STEP + _STEP))
        found = self.model(heard).ravel()
        times = first + (np.arange(len(found)) - 8 + 0.5) * _STEP
        return np.interp(np.arange(FRAME / 2, len(samples), FRAME), times, found)

    def _other(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Speech that is clearly louder on the other channel; what the own channel has of it is bleed."""
        own_power, other_power = (
            uniform_filter1d(np.square(samples).reshape(-1, FRAME).mean(axis=1), 15)
            for samples in (own, other)
        )
        found = (self._probability(other) > 0.5) & (other_power > 4 * own_power)
        theirs = np.zeros(len(found), bool)
        mine = (self._probability(own) > 0.5) & (own_power > 4 * other_power)
        for start, end in runs(bridge(found, 60) & ~mine):
            theirs[start:end] = found[start:end].sum() >= 10
        return theirs


def _band(samples: np.ndarray, low_hertz: int, high_hertz: int, order: int) -> np.ndarray:
    # Slow to import, and a run with nothing to do has no use for it.
    from scipy.signal import butter, sosfilt

    return sosfilt(butter(order, (low_hertz, high_hertz), "bandpass", fs=RATE, output="sos"), samples)
