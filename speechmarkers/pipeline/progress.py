"""A bar on standard error, with the audio done and the time left."""

import sys

from tqdm import tqdm

from speechmarkers.pipeline.job import Job
from speechmarkers.pipeline.stages import Stage

_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {unit}, {remaining} left"


def clock(seconds: float) -> str:
    return tqdm.format_interval(round(seconds))


class Progress:
    """Counts files until their lengths are known, then audio, weighted by what each stage costs."""

    def __init__(self, title: str, jobs: list[Job], stages: list[Stage], shown: bool) -> None:
        self.stages = stages
        self.left = {job.id: self._left(job) for job in jobs}
        todo = [job for job in jobs if self.left[job.id]]
        self.files, self.audio = (
            len(todo),
            sum({job.shelf: job.survey.seconds for job in todo if job.survey}.values()),
        )
        self.total = sum(self.left.values())
        self.bar = tqdm(
            desc=title,
            total=self.total,
            unit=self._done(0),
            bar_format=_FORMAT,
            disable=not (shown and todo),
            smoothing=0,
            miniters=0,
            mininterval=0.1 if sys.stderr.isatty() else 10,
        )

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if not any(self.left.values()):
            self.bar.n = self.total
        self.bar.close()

    def advance(self, job: Job) -> None:
        left = self._left(job)
        step = min(self.left[job.id] - left, self.total - self.bar.n)
        self.left[job.id] = left
        self.bar.unit = self._done((self.bar.n + step) / (self.total or 1))
        self.bar.update(step)

    def _left(self, job: Job) -> float:
        if job.survey is None:
            return sum(len(job.pending(stage)) for stage in self.stages)
        return sum(
            stage.cost * sum(map(job.parts(stage).__getitem__, job.pending(stage))) for stage in self.stages
        )

    def _done(self, share: float) -> str:
        if self.audio:
            return f"{clock(share * self.audio)} of {clock(self.audio)} of audio"
        return f"{round(share * self.files)} of {self.files}"
