"""The jobs that `benchmarks.sizes` leaves out, from cold processes: by the command, from Python and on Ray.

    python -m benchmarks.features [few] [many]

They get 4 or 40 real Dutch clips, with whisper-tiny, and synthetic tables of 60 or 600 people.
"""

import csv
import sys
import tempfile
from pathlib import Path

from benchmarks import sources
from benchmarks.learning import STUDY
from benchmarks.running import WAYS, call, print_table, timed
from tests.cohorts import cohort, write_run

SIZES = {"few": 1, "many": 10}
_MODEL = "openai/whisper-tiny"
_PLAN = """clips = "clips.csv"
language = "nl"
test_prompts = {tests}
[sets.other]
groups = ["patients"]
[models.Whisper]
model = "{model}"
steps = {steps}
batch = 2
pack = true
"""


def clip_jobs(folder, size):
    manifest = sources.table(sources.DUTCH / "manifest.tsv")
    prompts = sorted({int(row["prompt_id"]) for row in manifest})[: 2 * size]
    rows = [
        [sources.DUTCH / row["file"], row["speaker"], row["prompt_id"], row["text"]]
        for row in manifest
        if int(row["prompt_id"]) in prompts
    ]
    with (sheet := folder / "clips.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["file", "speaker", "prompt", "text"], *rows])
    (plan := folder / "plan.toml").write_text(_PLAN.format(tests=prompts[::2], model=_MODEL, steps=size))
    model = {"model": _MODEL, "language": "nl"}
    return {
        "transcribe": (sheet, model),
        "evaluate": (sheet, model),
        "augment": (sheet, {"methods": "speed+vtlp"}),
        "finetune": (sheet, model | {"steps": size, "batch": 4, "pack": True}),
        "experiment": (plan, {}),
    }


def table_jobs(folder, size):
    """None of them has a runner."""
    people = {name: max(count * size // 10, 3) for name, count in STUDY.items()}
    run = write_run(folder / "study", cohort(people), method="paper")
    healthy = write_run(folder / "healthy", cohort({"control": 60 * size}, prefix="h"), method="paper")
    norms, model = folder / "norms.json", folder / "model"
    return {
        "norms": (healthy, {"out": norms}),
        "train": (run, {"target": "group", "out": model}),
        "predict": (run, {"model": model}),
        "replicate": (run, {"norms": norms, "out": folder / "tables"}),
    }


def main(names):
    for name in names:
        seconds = {}
        for way in WAYS:
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch)
                jobs = {
                    job: (given, options | {"out": folder / job})
                    for job, (given, options) in clip_jobs(folder, SIZES[name]).items()
                } | ({} if way == "ray" else table_jobs(folder, SIZES[name]))
                for job, (given, options) in jobs.items():
                    seconds.setdefault(job, []).append(timed(call(way, job, given, **options))[0])
        print_table(f"Seconds, {name}", ["", *WAYS], [[job, *found] for job, found in seconds.items()])


if __name__ == "__main__":
    main(sys.argv[1:] or SIZES)
