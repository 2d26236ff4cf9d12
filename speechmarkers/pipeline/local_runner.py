"""The in-process runner: a recording at a time, with one phase's models in memory."""

from collections.abc import Iterator

from speechmarkers.pipeline.stages import Context, Stage
from speechmarkers.pipeline.work import Job, Outcome, Worker, steps


def run_locally(phase: list[Stage], jobs: list[Job], context: Context) -> Iterator[Outcome]:
    workers = [Worker(stage.name, context) for stage in phase]
    for job in jobs:
        for step in steps(job, phase):
            told = 0
            for worker in workers:
                yield from worker(step).outcomes[told:]
                told = len(step.outcomes)
            if job.error:
                break
