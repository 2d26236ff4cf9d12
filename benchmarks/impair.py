"""Makes typical speech sound impaired, from a seed, and says what it planted.

It proves mechanics. It is no model of any disorder.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.signal import butter, sosfiltfilt

from benchmarks import signals
from benchmarks.signals import RATE

FUNCTION_WORDS = set("a an and as at for had in is it of that the to was".split())
_NEUTRAL_VOWELS = {"a", "the", "of", "up", "but", "us", "some", "was", "one", "from", "such", "much", "upon"}
_FADE = round(0.02 * RATE)


@dataclass(frozen=True)
class Impairment:
    """The first three are chances at each junction that can take one; `dropped` at each function word."""

    pauses: float = 0
    fillers: float = 0
    repeats: float = 0
    dropped: float = 0
    longest_pause: float = 3
    tempo: float = 1
    muffle_hertz: float | None = None
    speech_to_noise: float | None = None
    reverberation: float | None = None
    telephone: bool = False


@dataclass
class Planted:
    """Times are seconds in the new sound."""

    words: list[str] = field(default_factory=list)
    """What is said, without fillers and repeats."""
    pauses: list[tuple[float, float]] = field(default_factory=list)
    fillers: list[tuple[float, float]] = field(default_factory=list)
    repeats: list[tuple[float, float]] = field(default_factory=list)
    unknown: list[tuple[float, float]] = field(default_factory=list)
    """The reader's own quiet stretches, which nobody has labelled."""


def impair(samples, words, impairment, seed, real_fillers=()):
    """`words` are (text, start, end). Half of the fillers are `real_fillers`, if any are given."""
    rng = np.random.default_rng(seed)
    if impairment.tempo != 1:
        samples = signals.slowed(samples, impairment.tempo)
        words = [(text, start / impairment.tempo, end / impairment.tempo) for text, start, end in words]
    sound, planted = _Splicer(samples, words, impairment, rng, real_fillers).run()
    if impairment.muffle_hertz:
        sound = signals.muffled(sound, impairment.muffle_hertz)
    if impairment.reverberation:
        sound = signals.reverberant(sound, impairment.reverberation, rng)
    if impairment.speech_to_noise is not None:
        found = signals.levels(sound)
        power = np.mean(10 ** (found[found > signals.speech_level(sound) - 25] / 10))
        noise = signals.coloured_noise(len(sound) / RATE, 1, rng)
        sound = sound + noise * np.sqrt(power / 10 ** (impairment.speech_to_noise / 10))
    if impairment.telephone:
        sound = signals.telephone(sound)
    return (sound * min(1, 0.9 / np.abs(sound).max())).astype(np.float32), planted


class _Splicer:
    """Cuts only where there is sound on both sides, so that a planted silence is all the silence there is."""

    def __init__(self, samples, words, impairment, rng, real_fillers):
        self.samples, self.words, self.impairment, self.rng = samples, words, impairment, rng
        self.real_fillers = real_fillers
        self.level = signals.speech_level(samples)
        # Some readers' rooms rumble within 20 dB of their speech.
        clear = sosfiltfilt(butter(4, 200, "highpass", fs=RATE, output="sos"), samples)
        found = signals.levels(clear)
        self.loud = found > max(signals.speech_level(clear) - 20, np.percentile(found, 5) + 8)
        self.parts, self.gaps, self.planted = [], [], Planted()

    @property
    def now(self):
        return sum(map(len, self.parts)) / RATE

    def run(self):
        done = 0.0
        for at, (text, start, end) in enumerate(self.words):
            if text in FUNCTION_WORDS and start > done and self._cuts(start, end) and self._draw("dropped"):
                self._copy(done, start)
                done = end
                continue
            self.planted.words.append(text)
            if at + 1 == len(self.words) or not self._cuts(end):
                continue
            pause, filler, repeat = (self._draw(kind) for kind in ("pauses", "fillers", "repeats"))
            again = self.words[max(at - int(self.rng.random() < 0.3), 0)][1]
            repeat = repeat and again >= done and self._cuts(again)
            if not (pause or filler or repeat):
                continue
            self._copy(done, end)
            if repeat:
                self.planted.repeats.append((self.now - (end - again), self.now))
            self._gap(pause)
            if filler:
                sound = self._filler()
                self.planted.fillers.append((self.now, self.now + len(sound) / RATE))
                self.parts.append(sound)
                self._gap(self.rng.random() < 0.5)
            done = again if repeat else end
        self._copy(done, len(self.samples) / RATE)
        sound = np.concatenate(self.parts)
        for start, size in self.gaps:
            sound[start : start + size] += signals.room_noise(self.samples, size / RATE, self.rng)
        return sound, self.planted

    def _draw(self, kind):
        return self.rng.random() < getattr(self.impairment, kind)

    def _cuts(self, *times):
        return all(
            time > 0.04 and self.loud[round(time * 100) - 4 : round(time * 100) + 4].all() for time in times
        )

    def _copy(self, start, end):
        first = round(start * 100)
        edges = np.flatnonzero(np.diff(self.loud[first : round(end * 100)], prepend=True, append=True))
        self.planted.unknown += [
            (self.now + begin / 100, self.now + stop / 100)
            for begin, stop in edges.reshape(-1, 2).tolist()
            if stop - begin >= 20
        ]
        self.parts.append(_faded(self.samples[round(start * RATE) : round(end * RATE)]))

    def _gap(self, is_pause):
        longest = self.impairment.longest_pause
        seconds = (
            np.exp(self.rng.uniform(np.log(0.35), np.log(longest)))
            if is_pause
            else self.rng.uniform(0.02, 0.2)
        )
        size = round(seconds * RATE)
        if is_pause:
            self.planted.pauses.append((self.now, self.now + size / RATE))
        self.gaps.append((round(self.now * RATE) - _FADE // 2, size + _FADE))
        self.parts.append(np.zeros(size, np.float32))

    def _filler(self):
        if self.real_fillers and self.rng.random() < 0.5:
            sound = self.real_fillers[self.rng.integers(len(self.real_fillers))]
        else:
            sound = self._held_vowel(self.rng.uniform(0.25, 0.6))
        return _faded(sound * 10 ** ((self.level - 4 - signals.speech_level(sound)) / 20))

    def _held_vowel(self, seconds):
        """The speaker's own "uh": pitch periods from a neutral vowel, laid out at a falling pitch."""
        found = []
        for _, start, end in [word for word in self.words if word[0] in _NEUTRAL_VOWELS] or self.words:
            word = self.samples[round(start * RATE) : round(end * RATE)]
            centre = (
                round(start * RATE) + 160 * int(signals.levels(word).argmax()) + 80 if len(word) > 160 else 0
            )
            if len(piece := self.samples[max(centre - 480, 0) : centre + 480]) == 960 and piece.any():
                likeness = np.correlate(piece, piece, "full")[959:] / (piece @ piece)
                found.append((likeness[45:220].max(), 45 + int(likeness[45:220].argmax()), piece))
        best = sorted(found, key=lambda candidate: -candidate[0])[:3]
        _, period, piece = best[self.rng.integers(len(best))]
        peak = 480 - period // 2 + int(np.abs(piece[480 - period // 2 :][:period]).argmax())
        grain = piece[peak - period : peak + period] * np.hanning(2 * period)
        sound, at = np.zeros(round(seconds * RATE) + 2 * period, np.float32), 0
        while at < seconds * RATE:
            share = at / (seconds * RATE)
            sound[at : at + 2 * period] += grain * (1 - 0.4 * share) * self.rng.normal(1, 0.05)
            at += round(period * (1.03 + 0.1 * share) * self.rng.normal(1, 0.01))
        return sound[period // 2 : at]


def _faded(sound):
    edge = np.minimum(np.arange(len(sound)), np.arange(len(sound))[::-1])
    return (sound * np.minimum(edge / _FADE, 1)).astype(np.float32)
