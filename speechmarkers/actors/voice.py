"""Voice activity (Silero, which faster-whisper ships) and the finer measures of a span's sound."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from speechmarkers.annotate.crosstalk import others_speak
from speechmarkers.annotate.levelling import amplified, gains
from speechmarkers.annotate.questions import questions_by_sound
from speechmarkers.annotate.sound import Sound, band_levels, periodicity
from speechmarkers.records import FRAME, RATE, Activity, Span

_STEP = 512


class Voice:
    def __init__(self) -> None:
        from faster_whisper.vad import get_vad_model

        self.model = get_vad_model()

    def __call__(self, span: Span) -> Activity:
        if span.picked and span.microphones:
            return next(self.by_microphone(span))
        voice = self._probability(span.samples)
        activity = _activity(span.start, span.samples, voice, np.zeros(len(voice), bool))
        sound = Sound(activity)
        factors = gains(sound.level, sound.voiced)
        if factors.max() <= 1:
            return activity
        # After loud speech, the detector misses much of a voice that is far quieter.
        when_louder = np.where(factors > 1, self._probability(amplified(span.samples, factors)), 0)
        return replace(activity, voice=np.maximum(voice, when_louder).astype(np.float16))

    def by_microphone(self, span: Span) -> Iterator[Activity]:
        """Each microphone's activity, with the speech that belongs to the others marked as theirs."""
        voices = np.array([self._probability(feed) for feed in span.feeds])
        for own, feed in enumerate(span.feeds):
            other = others_speak(span, voices, own)
            asked = questions_by_sound(span.start, np.delete(span.feeds, own, axis=0).sum(axis=0), other)
            yield replace(_activity(span.start, feed, voices[own], other), questions=asked)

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


def _activity(start: float, samples: np.ndarray, voice: np.ndarray, other: np.ndarray) -> Activity:
    bands, pitch = band_levels(samples), periodicity(samples)
    return Activity(
        start, voice.astype(np.float16), bands.astype(np.float16), pitch.astype(np.float16), other
    )


def _band(samples: np.ndarray, low_hertz: int, high_hertz: int, order: int) -> np.ndarray:
    # Slow to import, and a run with nothing to do has no use for it.
    from scipy.signal import butter, sosfilt

    return sosfilt(butter(order, (low_hertz, high_hertz), "bandpass", fs=RATE, output="sos"), samples)
