"""The figures of docs/cluster.md: `ray job submit` on several nodes with an S3 server, all on loopback.

    python -m benchmarks.cluster gpus COUNT...      a simulation: stand-in models, 50 recordings for each GPU
    python -m benchmarks.cluster sizes COUNT...     many short recordings, with stand-in models
    python -m benchmarks.cluster real               real models and speech, against the in-process runner

Give it no network but loopback.
"""

import io
import json
import os
import re
import sys
import tempfile
import time
import wave
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import speechmarkers
from benchmarks import sources, stand_ins
from benchmarks.measures import word_errors
from benchmarks.servers import RayCluster, S3Server
from speechmarkers import storage
from speechmarkers.adapt.clips import flac
from speechmarkers.finished import Finished
from speechmarkers.records import RATE

LATENCY = {
    "acoustic": 0.8,
    "clean": 2.4,
    "tags": 0.04,
    "grammar": 0.04,
    "infilling": 0.12,
    "perplexity": 0.04,
}
"""Seconds for a second of audio. They are long, so that two real cores can feed eight simulated GPUs."""


def noise(seconds, seed):
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(
            np.random.default_rng(seed).integers(-3000, 3000, round(seconds * RATE), np.int16).tobytes()
        )
    return content.getvalue()


def upload(s3, folder, lengths):
    for at in range(0, len(lengths), 200):
        s3.client.pipe(
            {f"study/{folder}/{n:05}.wav": noise(lengths[n], n) for n in range(len(lengths))[at : at + 200]}
        )
    return f"s3://study/{folder}"


def submit(cluster, *arguments, **settings):
    """A command of ours with stand-in models."""
    environment = stand_ins.RUNTIME_ENV | {"env_vars": {"STAND_INS": json.dumps(settings)}}
    return cluster.submit(
        "python", "-m", "benchmarks.stand_ins", *map(str, arguments), runtime_env=environment
    )


def finish(job):
    """Its seconds and its output."""
    started, output = time.perf_counter(), job.communicate()[0]
    if job.returncode:
        raise RuntimeError(output)
    return time.perf_counter() - started, output


@contextmanager
def bench():
    with tempfile.TemporaryDirectory() as folder, S3Server(Path(folder, "s3")) as s3:
        os.environ.update(s3.environment)
        yield Path(folder), s3


def gpus(*counts):
    with bench() as (folder, s3):
        config = stand_ins.write_config(folder)
        for count in counts:
            lengths = np.random.default_rng(0).integers(5, 16, 50).tolist() * count
            inputs = upload(s3, f"in-{count}", lengths)
            nodes = [{"num-cpus": 2, "num-gpus": share} for share in (count - count // 2, count // 2)]
            log = folder / f"calls-{count}"
            with RayCluster(folder / str(count), nodes) as cluster:
                arguments = ["analyze", inputs, "--out", f"s3://study/run-{count}", "--config", config]
                seconds, output = finish(submit(cluster, *arguments, latency=LATENCY, log=str(log)))
            calls = defaultdict(list)
            for call in map(json.loads, log.read_text().splitlines()):
                calls[call["stage"]].append(call)
            busy = sum(call["end"] - call["start"] for call in calls["clean"]) / count
            # From the last call of the pool before it, so that the actors' start counts.
            turn = max(call["end"] for call in calls["clean"]) - max(
                call["end"] for call in calls["acoustic"]
            )
            print(*re.findall("Pool for .*", output), sep="\n")
            pools = {
                stage: round(max(one["end"] for one in own) - min(one["start"] for one in own))
                for stage, own in calls.items()
            }
            print(f"{count} GPUs: {seconds:.0f} s for {sum(lengths)} s of audio; seconds at work: {pools}")
            print(f"Whisper's pool is busy for {busy / turn:.1%} of its turn", flush=True)


def sizes(*counts):
    with bench() as (folder, s3), RayCluster(folder / "ray", [{"num-cpus": 1}] * 2) as cluster:
        config = stand_ins.write_config(folder, jobs=("acoustic", "clean"))
        for count in counts:
            inputs, run = upload(s3, f"in-{count}", [1] * count), f"s3://study/run-{count}"
            options = ["--config", config, "--participant", "all", "--no-report"]
            for command in (["analyze", inputs, "--out", run, *options], ["rescore", run, "--no-report"]):
                seconds, output = finish(submit(cluster, *command))
                peak = re.search("driver's peak: .*", output)[0]
                print(
                    f"{count} recordings, {command[0]}: {seconds:.0f} s; {peak}",
                    Finished(run).about["counts"],
                    flush=True,
                )


def real():
    with bench() as (folder, _), RayCluster(folder / "ray", [{"num-cpus": 1}] * 2) as cluster:
        for name in ("7176a", "8230a", "8455a"):
            storage.write(f"s3://study/in/{name}.flac", flac(sources.excerpt(name, 28)[0]))
        job = cluster.submit(
            "python", "-m", "speechmarkers", "analyze", "s3://study/in", "--out", "s3://study/run"
        )
        seconds, output = finish(job)
        print(*(re.sub(r"{.*stage=", " ", line) for line in cluster.counters()), sep="\n")
        started, local = (
            time.perf_counter(),
            speechmarkers.analyze("s3://study/in", folder / "run", progress=False),
        )
        texts = (
            Finished(run).table("recordings")["clean_text"].to_pylist()
            for run in (local.path, "s3://study/run")
        )
        differing, words = sum(word_errors(*both) for both in zip(*texts, strict=True))
        print(output, f"{differing} of {words} words differ")
        print(f"{seconds:.0f} s on the cluster, {time.perf_counter() - started:.0f} s in-process")


if __name__ == "__main__":
    {"gpus": gpus, "sizes": sizes, "real": real}[sys.argv[1]](*map(int, sys.argv[2:]))
