"""Beside WhisperX, with the same checkpoints on the same cores, in one run.

    WHISPERX_PYTHON=whisperx-venv/bin/python python -m benchmarks.speed [loaded] [cold]

`loaded` times both sides from the files to their results, without imports or the loading of models.
`cold` times whole processes, each after a first run that has brought its files into memory.
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

from benchmarks import signals, sources
from benchmarks.impair import impair
from benchmarks.measures import word_errors
from benchmarks.running import COMMAND, peer_command, print_table, run_peer, timed
from benchmarks.sets import HALTING, MEETINGS, WORK
from benchmarks.signals import RATE
from speechmarkers import analyze, transcribe
from speechmarkers.actors import encoder, whisper
from speechmarkers.pipeline.work import Worker

READERS = ["7176a", "8230a", "8455a"]
"""Nothing was tuned on them."""


def read_speech():
    manifest = {row["id"]: row for row in sources.table(sources.LIBRISPEECH / "manifest.tsv")}
    return {sources.LIBRISPEECH / manifest[reader]["file"]: manifest[reader]["text"] for reader in READERS}


def halting_speech():
    fillers, texts = sources.real_fillers(MEETINGS["measure"]), {}
    for seed, reader in enumerate(READERS):
        samples, text = sources.excerpt(reader, 60)
        sound, planted = impair(samples, sources.word_times(samples, text), HALTING, seed, fillers)
        texts[signals.write(WORK / "speed" / f"{reader}-halting.flac", sound)] = " ".join(planted.words)
    return texts


def clip():
    return signals.write(WORK / "speed" / "clip.wav", signals.read(next(iter(read_speech())))[: 10 * RATE])


@contextmanager
def watched(owner, name, seconds, title):
    """Adds the time spent in a method to `seconds[title]`."""
    method = getattr(owner, name)

    def watching(*arguments, **options):
        started = time.perf_counter()
        result = method(*arguments, **options)
        seconds[title] += time.perf_counter() - started
        return result

    with patch.object(owner, name, watching):
        yield


def ours(job, files):
    """The seconds, each file's text, and where the time went."""
    parts = Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        watched(Worker, "load", parts, "loading"),
        watched(encoder.Encoder, "__call__", parts, "clean: encoder"),
        watched(whisper.Whisper, "decode", parts, "clean: decoder"),
    ):
        started = time.perf_counter()
        run = job(files, folder, progress=False)
        seconds = time.perf_counter() - started - parts["loading"]
        texts = run.table("recordings").set_index("file").clean_text
    parts.update({name: tally.seconds for name, tally in run.stages.items()})
    return seconds, [" ".join(texts[[str(file)]]) for file in files], parts


def loaded():
    ours(analyze, [first := clip()])
    for title, references in {"read": read_speech(), "halting": halting_speech()}.items():
        files = list(references)
        _, *theirs = run_peer("whisperx", [first, *files])
        base = sum(one["seconds"] for one in theirs)
        results = {
            "WhisperX, int8": (base, [one["text"] for one in theirs], {}),
            "transcribe": ours(transcribe, files),
            "analyze": ours(analyze, files),
        }
        rows = []
        for name, (seconds, texts, _) in results.items():
            pairs = zip(references.values(), texts, strict=True)
            edits, total = sum(word_errors(*pair, fluent=title == "halting") for pair in pairs)
            rows.append([name, f"{seconds:.1f}", f"{base / seconds:.2f}", f"{edits / total:.2%}"])
        audio = sum(len(signals.read(file)) for file in files) / RATE
        print_table(
            f"{audio:.0f} s of {title} speech, {total} words", ["", "seconds", "times as fast", "WER"], rows
        )
        parts = results["analyze"][2].most_common()
        print_table("Of analyze", ["", "seconds"], [[name, f"{seconds:.1f}"] for name, seconds in parts])


def cold():
    file, rows = clip(), []
    with tempfile.TemporaryDirectory() as folder:
        for name, command in {
            "WhisperX, 10 s": lambda _: peer_command("whisperx", [file]),
            "transcribe, 10 s": lambda run: [*COMMAND, "transcribe", file, "--out", f"{folder}/text{run}"],
            "analyze, 10 s": lambda run: [*COMMAND, "analyze", file, "--out", f"{folder}/{run}"],
            "analyze, nothing to do": lambda _: [*COMMAND, "analyze", file, "--out", f"{folder}/0"],
            "--help": lambda _: [*COMMAND, "--help"],
        }.items():
            subprocess.run(command(0), capture_output=True, check=True)
            rows.append([name, *timed(command(1))])
    print_table("From a cold process", ["", "seconds", "peak GB"], rows)


if __name__ == "__main__":
    for check in (loaded, cold):
        if check.__name__ in sys.argv[1:] or not sys.argv[1:]:
            check()
