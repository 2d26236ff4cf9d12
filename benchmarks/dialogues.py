"""Dialogues spliced from two LibriSpeech readers, with who says each word.

Cuts fall between words, by model-labelled times.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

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
