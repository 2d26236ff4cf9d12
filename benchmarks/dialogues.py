"""Dialogues spliced from two LibriSpeech readers, with who says each word.

Cuts fall between words, by model-labelled times.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from scipy.signal import fftconvolve

from benchmarks import signals, sources
from benchmarks.signals import RATE


@dataclass(frozen=True)
class Style:
    """The range of each speaker's turn in words, and of the gap before a turn in seconds."""

    first: tuple[int, int]
    second: tuple[int, int]
    gap: tuple[float, float]


STYLES = {
    "long turns": Style((15, 45), (15, 45), (0.2, 0.8)),
    "quick turns": Style((3, 20), (3, 20), (0.0, 0.4)),
    "short answers": Style((12, 35), (1, 7), (0.3, 1.5)),
    "one question": Style((12, 12), (400, 400), (0.3, 1.0)),
}


def readers(split):
    """Every second reader of each sex, with that sex. Thresholds are chosen on `tune`."""
    rows = sorted(sources.table(sources.LIBRISPEECH / "speakers.tsv"), key=lambda row: row["sex"])
    return {f"{row['speaker']}a": row["sex"] for row in rows[split == "measure" :: 2]}


def pairs(split, count, seed):
    """Two thirds are of one sex."""
    sexes, rng = readers(split), np.random.default_rng(seed)
    found = [tuple(rng.permutation(pair)) for pair in rng.permutation(list(combinations(sexes, 2)))]
    same = [pair for pair in found if sexes[pair[0]] == sexes[pair[1]]][: count * 2 // 3]
    return same + [pair for pair in found if sexes[pair[0]] != sexes[pair[1]]][: count - len(same)]


@cache
def reading(name):
    samples, text = sources.excerpt(name, 80)
    return samples, sources.word_times(samples, text)


def splice(readings, style, seed, seconds=100):
    """Takes each speaker's samples and (text, start, end). Gives sound and (speaker, text, start, end)."""
    rng = np.random.default_rng(seed)
    parts, said, used, now, speaker = [], [], [0, 0], 0.0, 0
    while now < seconds:
        samples, words = readings[speaker]
        count = rng.integers(*(style.first, style.second)[speaker], endpoint=True)
        if not (turn := words[used[speaker] : used[speaker] + count]):
            break
        gap = signals.room_noise(samples, 2, rng)[: round(rng.uniform(*style.gap) * RATE)]
        start, end = round(turn[0][1] * RATE), round(turn[-1][2] * RATE)
        shift = now + (len(gap) - start) / RATE
        said += [(speaker, text, begin + shift, stop + shift) for text, begin, stop in turn]
        parts += [gap, samples[start:end]]
        now += (len(gap) + end - start) / RATE
        used[speaker] += count
        speaker = 1 - speaker
    return np.concatenate([*parts, np.zeros(RATE // 4, np.float32)]), said


def from_afar(samples, rng):
    """At the same level, with a random room's echo, and more often than not with less treble."""
    decay = rng.uniform(0.25, 0.8)
    times = np.arange(int(decay * RATE)) / RATE
    echo = rng.standard_normal(len(times)) * 10 ** (-3 * times / decay) * (times > 0.004)
    echo *= 10 ** (rng.uniform(-8, 5) / 20) / np.linalg.norm(echo)
    far = samples + fftconvolve(samples, echo)[: len(samples)]
    if rng.random() < 0.6:
        far = signals.muffled(far, rng.uniform(1800, 5000))
    return far / far.std() * samples.std()


def noise_below(samples, decibels, slope, rng):
    return signals.coloured_noise(len(samples) / RATE, slope, rng) * samples.std() * 10 ** (-decibels / 20)


def leaning_back(samples, far, rng):
    """Where `far` is true, the speaker is further from the microphone, and up to 18 dB quieter."""
    moved = np.where(far, from_afar(samples, rng) * 10 ** (-rng.uniform(0, 18) / 20), samples)
    return moved + noise_below(samples, rng.uniform(28, 50), 1, rng)


def with_bleed(channels, decibels, rng):
    """Each of two microphones also hears the other speaker, across the room and this much weaker."""
    level = [channel / 10 ** (signals.speech_level(channel) / 20) * 0.05 for channel in channels]
    bleed = [np.roll(from_afar(channel, rng), 60) * 10 ** (-decibels / 20) for channel in level[::-1]]
    return np.add(level, bleed) + [noise_below(channel, 35, 1, rng) for channel in level]
