"""Whether speed moves the scores: low precision against float32, and packed windows against whole ones.

python -m benchmarks.shortcuts [precision] [bfloat16] [packing]

`precision` is of this CPU's own choice; `bfloat16` emulates a CPU that has it.
"""

import sys
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks import signals, sources
from benchmarks.emulation import bfloat16_cpu
from benchmarks.running import print_table
from benchmarks.sets import READERS, WORK
from benchmarks.signals import RATE
from speechmarkers import analyze
from speechmarkers.actors import clean
from speechmarkers.scores import SCORES

FILES = [sources.LIBRISPEECH / "audio" / f"{reader}.flac" for reader in READERS["measure"]]


def scores_of(name, files, **options):
    return analyze(files, WORK / "runs" / name, **options).table("scores").set_index("id")[list(SCORES)]


def between_speakers():
    """Every recording's scores, and each score's standard deviation between the thirty readers."""
    scores = scores_of("librispeech", sources.LIBRISPEECH / "manifest.tsv")
    return scores, scores[scores.index.str.endswith("a")].std()


def precision():
    print_shifts(between_speakers()[0])


def bfloat16():
    with bfloat16_cpu():
        scores = scores_of("bfloat16", FILES, report=False)
    print_shifts(scores)


def print_shifts(scores):
    (config := WORK / "float32.toml").write_text('precision = "float32"')
    exact = scores_of("float32", FILES, config=config, report=False)
    shifts = ((scores.loc[exact.index] - exact) / between_speakers()[1]).dropna(axis=1, how="all")
    shares = pd.DataFrame({"mean size": shifts.abs().mean(), "mean": shifts.mean()})
    shares = shares.sort_values("mean size", ascending=False)
    shares.loc["median"] = shares.median()
    rows = [[f"`{name}`", *(f"{share:.3f}" for share in row)] for name, row in shares.iterrows()]
    print_table("Shift from float32, as a share of the spread between speakers", ["score", *shares], rows)


def answers(reader, rng):
    """A reading as twelve answers of two to five words, 3 to 8 s apart. Joined, they would be fluent."""
    samples, text = sources.excerpt(reader, 25)
    words = sources.word_times(samples, text)
    cuts = np.cumsum(rng.integers(2, 6, 12))
    times = [0, *((words[cut - 1][2] + words[cut][1]) / 2 for cut in cuts if cut < len(words))]
    pieces = np.split(samples, [round(time * RATE) for time in times])[1:-1]
    gaps = [signals.room_noise(samples, rng.uniform(3, 8), rng) for _ in pieces]
    return np.concatenate([part for pair in zip(pieces, gaps, strict=True) for part in pair])


def packing():
    rng = np.random.default_rng(0)
    sets = {
        "answers": [
            signals.write(WORK / "answers" / f"{reader}.flac", answers(reader, rng))
            for reader in READERS["measure"][::2]
        ],
        "halting": sorted((WORK / "measure" / "halting").glob("*.flac")),
    }
    rows = []
    for name, files in sets.items():
        packed = scores_of(f"{name}-packed", files, participant="all", report=False)
        with patch.object(clean, "_MARGIN", 3000):
            whole = scores_of(f"{name}-whole", files, participant="all", report=False)
        for score in ("sentence_length", "grammar_acceptance"):
            rows.append([name, f"`{score}`", f"{packed[score].mean():.2f}", f"{whole[score].mean():.2f}"])
    print_table("Packing", ["set", "score", "packed", "with all the silence"], rows)


if __name__ == "__main__":
    for check in (precision, bfloat16, packing):
        if check.__name__ in sys.argv[1:] or not sys.argv[1:]:
            check()
