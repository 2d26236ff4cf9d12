"""The figures of docs/learning.md that come from synthetic tables.

python -m benchmarks.learning speed|memory|leak|calibration
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import speechmarkers
from speechmarkers.learn.norms import load_norms
from tests.cohorts import MEAN, NAMES, SD, cohort, shuffled, write_run

STUDY = {"control": 262, "Anomic": 136, "Broca": 80, "Conduction": 60, "Wernicke": 29, "NotAphasicByWAB": 33}


def timed(*arguments):
    """A whole command, start-up included."""
    # A child's peak memory would start at this process's own, so it reports that of its own image.
    peak = "print(*(line for line in open('/proc/self/status') if 'VmHWM' in line), file=sys.stderr)"
    code = f"import atexit, sys; atexit.register(lambda: {peak}); import speechmarkers.cli as c; c.main()"
    start, before = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    )
    wall, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - before
    shown = " ".join(Path(one).name for one in arguments)
    print(
        f"{shown}: {wall:.0f} s, {cpu:.0f} s of CPU, {int(done.stderr.split()[-2]) / 1024:.0f} MB", flush=True
    )


def speed(folder):
    run, norms = write_run(folder / "600", cohort(STUDY), method="paper"), folder / "norms.json"
    speechmarkers.norms(write_run(folder / "e", cohort({"control": 200}, seed=1), method="paper"), norms)
    timed("replicate", run, "--norms", norms, "--out", folder / "tables")
    for target in ("group", "subtype", "aq"):
        timed("train", run, "--target", target, "--out", folder / "model")
    timed("train", run, "--target", "subtype", "--folds", "10", "--out", folder / "model")


def memory(folder):
    rows, rng = cohort({"control": 2000}, visits=10), np.random.default_rng(0)
    run = write_run(folder / "million", rows, method="paper")
    schema = pq.read_schema(f"{run}/chunks.parquet")
    with pq.ParquetWriter(f"{run}/chunks.parquet", schema) as writer:
        for ids in np.repeat(rows.id.to_numpy(), 50).reshape(-1, 20_000):
            chunks = pd.DataFrame(rng.normal(MEAN, SD, (len(ids), len(NAMES))), columns=NAMES)
            tasks = rng.choice(["Cat", "Window", "Cinderella"], len(ids))
            chunks = chunks.assign(id=ids, task=tasks, short=False, start=0.0, end=1.0)
            writer.write_table(pa.Table.from_pandas(chunks, schema))
    print(f"{pq.read_metadata(f'{run}/chunks.parquet').num_rows:,} chunks")
    timed("norms", run, "--out", folder / "norms.json")
    timed("norms", run, "--adjust", "age,sex", "--out", folder / "norms.json")


def leak(folder):
    """The same rows twice: with their speakers, and with each visit passed off as another person."""
    found = []
    for seed in range(20):
        rows = shuffled(cohort({"control": 30, "Broca": 30}, visits=3, drift=0.01, seed=seed), seed)
        honest = speechmarkers.train(write_run(folder / "run", rows), "group", folder / "model")
        leaky = write_run(folder / "run", rows.assign(speaker=rows.id))
        found.append(
            [honest.metrics, speechmarkers.train(leaky, "group", folder / "model", folds=10).metrics]
        )
    accuracy = pd.DataFrame(
        [[one["accuracy"] for one in pair] for pair in found], columns=["honest", "leaky"]
    )
    print(accuracy.agg(["mean", "sem", "min", "max"]))


def calibration(folder):
    """On 3,000 people whom nothing was fitted on."""

    def people(each, seed, effect):
        counts = {"control": 3 * each, "Anomic": each, "Broca": each, "Wernicke": each}
        return cohort(counts, seed=seed, effect=effect, prefix=f"s{seed}-")

    new = people(500, 99, 0.6)
    test, found = write_run(folder / "new", new), []
    for each, seed in ((each, seed) for each in (10, 50) for seed in range(5)):
        run = write_run(folder / "run", people(each, seed, 0.6))
        said = {}
        for target in ("subtype", "aq"):
            speechmarkers.train(run, target, folder / "model", folds=2)
            said[target] = pd.DataFrame(speechmarkers.predict(test, folder / "model").predictions)
        sure, right = (
            said["subtype"].probabilities.map(lambda one: max(one.values())),
            said["subtype"].label == new.subtype,
        )
        gap = (sure - right).groupby((10 * sure).astype(int)).sum().abs().sum() / len(new)
        covered = new.aq.between(said["aq"].low, said["aq"].high)[new.aq.notna()].mean()
        norms = load_norms(speechmarkers.norms(run, folder / "norms.json", where="group=control").path)
        healthy = new[new.group == "control"][NAMES].to_dict("records")[:300]
        outside = [
            not one.low <= values[name] <= one.high
            for values in healthy
            for name, one in norms.compare(values, task=None, short=False, labels={}).items()
        ]
        found.append([6 * each, right.mean(), sure.mean(), gap, covered, np.mean(outside)])
    columns = ["people", "accuracy", "mean probability", "calibration error", "coverage", "outside norms"]
    print(pd.DataFrame(found, columns=columns).groupby("people").mean().round(3).to_string())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"speed": speed, "memory": memory, "leak": leak, "calibration": calibration}[sys.argv[1]](
            Path(scratch)
        )
