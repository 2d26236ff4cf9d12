"""The in-process runner: a few minutes of audio at a time, with one phase's models in memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from speechmarkers.actors.memory import release_freed
from speechmarkers.pipeline.job import Job
from speechmarkers.pipeline.stages import Context, Stage
from speechmarkers.pipeline.work import Outcome, Worker, batches, steps

_BATCH_SECONDS, _GPU_BATCH_SECONDS = 100, 480


class LocalRunner:
    name = "local"
    plan = ()
    held_a_model = False

    def run(self, phase: list[Stage], jobs: list[Job], context: Context) -> Iterator[Outcome]:
        workers = [Worker(stage.name, context) for stage in phase]
        if any(stage.has_model and job.pending(stage) for stage in phase for job in jobs):
            release_freed(collect=self.held_a_model)
            self.held_a_model = True
        shares = any(stage.batched and job.pending(stage) for stage in phase for job in jobs)
        seconds = (
            0 if not shares else _GPU_BATCH_SECONDS if context.hardware.device == "cuda" else _BATCH_SECONDS
        )
        for batch in batches((step for job in jobs for step in steps(job, phase)), seconds):
            told = [0] * len(batch)
            for worker in workers:
                worker(batch)
                yield from (
                    outcome
                    for step, count in zip(batch, told, strict=True)
                    for outcome in step.outcomes[count:]
                )
                told = [len(step.outcomes) for step in batch]

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        return map(function, items)

    def close(self) -> None:
        pass
