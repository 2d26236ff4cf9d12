"""The in-process runner: a few minutes of audio at a time, with one phase's models in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count, islice, takewhile
from typing import Any

from speechmarkers.actors.memory import release_freed
from speechmarkers.pipeline.job import Job
from speechmarkers.pipeline.stages import AUDIO, Context, Stage
from speechmarkers.pipeline.work import Outcome, Step, Worker, batches, steps

_BATCH_SECONDS, _GPU_BATCH_SECONDS = 100, 1200
_STEPS_AHEAD = 32
"""Each has at most five minutes of audio, which is 19 MB."""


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
        on_gpu = shares and context.hardware.device == "cuda"
        found: Iterator[Step] = (step for job in jobs for step in steps(job, phase))
        if on_gpu:
            hearers = takewhile(lambda one: AUDIO in one.stage.inputs and not one.stage.has_model, workers)
            found = ahead(found, list(hearers), context.hardware.threads)
        for batch in batches(found, _GPU_BATCH_SECONDS if on_gpu else _BATCH_SECONDS * shares):
            told = [0] * len(batch)
            for worker in workers:
                worker(batch)
                yield from (
                    outcome
                    for step, seen in zip(batch, told, strict=True)
                    for outcome in step.outcomes[seen:]
                )
                told = [len(step.outcomes) for step in batch]

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        return map(function, items)

    def close(self) -> None:
        pass


def ahead(found: Iterator[Step], workers: list[Worker], threads: int) -> Iterator[Step]:
    """The steps in their order, decoded and taken through `workers` on other threads while a GPU works."""

    def prepare(taken: Future[Step | None]) -> Step | None:
        if step := taken.result():
            for worker in workers:
                worker([step])
        return step

    for worker in workers:
        worker.load()
    with ThreadPoolExecutor(1) as decoding, ThreadPoolExecutor(threads) as preparing:
        coming = (preparing.submit(prepare, decoding.submit(next, found, None)) for _ in count())
        waiting = deque(islice(coming, _STEPS_AHEAD))
        while step := waiting.popleft().result():
            waiting.append(next(coming))
            yield step
