"""The whole method on the bundled sample, which is synthetic speech."""

from pathlib import Path

from speechmarkers.config import Runner
from speechmarkers.jobs.analyze import analyze
from speechmarkers.pipeline.result import Run

SAMPLE = Path(__file__).parents[1] / "data" / "synthetic-sample.flac"


def demo(out: str | Path = "demo-run", *, runner: Runner | None = None, progress: bool = True) -> Run:
    return analyze(SAMPLE, out, runner=runner, progress=progress)
