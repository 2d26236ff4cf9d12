"""Transcripts and word times, beside WhisperX with the same models on the same cores, in one run.

    WHISPERX_PYTHON=whisperx-venv/bin/python python -m benchmarks.speed

Both sides are timed from the file to the timed words, after a warm-up file has loaded their models.
"""

import tempfile
import time

from benchmarks import sources
from benchmarks.measures import word_errors
from benchmarks.running import print_table, run_peer
from speechmarkers import download
from speechmarkers.config import load_config
from speechmarkers.jobs.demo import SAMPLE
from speechmarkers.pipeline.job import Job
from speechmarkers.pipeline.routes import stages
from speechmarkers.pipeline.stages import Context
from speechmarkers.pipeline.store import Shelf
from speechmarkers.pipeline.work import Worker, steps
from speechmarkers.records import Kind

READERS = ["7176a", "8230a", "8455a"]


def ours(files):
    with tempfile.TemporaryDirectory() as store:
        context = Context(load_config(), download(), store)
        route = [
            stages(context.config)[name] for name in ("survey", "activity", "acoustic", "clean", "align")
        ]
        survey, *workers = (Worker(stage.name, context) for stage in route)
        for file in files:
            started = time.perf_counter()
            job = Job(Shelf(f"{store}/{file.stem}")).extended(route, context, {"path": str(file)})
            survey(list(steps(job, route[:1])))
            job.survey = job.shelf.get(job.name("survey"), route[0].output)
            batch = list(steps(job, route[1:]))
            for worker in workers:
                worker(batch)
            words = [word for step in batch for word in step.at_hand[job.name("align", step.part)].words]
            text = " ".join(word.text for word in words if word.kind is Kind.WORD)
            yield {"text": text, "seconds": time.perf_counter() - started}


def main():
    manifest = {row["id"]: row for row in sources.table(sources.LIBRISPEECH / "manifest.tsv")}
    files = [SAMPLE, *(sources.LIBRISPEECH / manifest[reader]["file"] for reader in READERS)]
    results = {
        "WhisperX, int8": list(run_peer("whisperx", files))[1:],
        "speechmarkers": list(ours(files))[1:],
    }
    seconds = {name: sum(one["seconds"] for one in found) for name, found in results.items()}
    rows = []
    for name, found in results.items():
        pairs = zip(READERS, found, strict=True)
        edits, total = sum(word_errors(manifest[reader]["text"], one["text"]) for reader, one in pairs)
        rows.append(
            [
                name,
                f"{seconds[name]:.1f}",
                f"{seconds['WhisperX, int8'] / seconds[name]:.2f}",
                f"{edits / total:.2%}",
            ]
        )
    audio = sum(float(manifest[reader]["seconds"]) for reader in READERS)
    print_table(f"{audio:.0f} s of read speech", ["", "seconds", "times as fast", "WER"], rows)


if __name__ == "__main__":
    main()
