"""The in-process runner: a few minutes of audio at a time, with one phase's models in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count, islice, takewhile
from typing import Any, TypeVar

from speechmarkers.actors.memory import release_freed
from speechmarkers.pipeline.job import Job
from speechmarkers.pipeline.stages import AUDIO, Context, Stage
from speechmarkers.pipeline.work import Outcome, Step, Worker, batches, steps

_BATCH_SECONDS, GPU_BATCH_SECONDS = 100, 1200
_AHEAD = 32
"""Steps. Each has at most five minutes of audio, which is 19 MB."""

Item = TypeVar("Item")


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
        found: Iterator[Step] = (step for job in jobs for step in steps(job, phase))
        if on_gpu := shares and context.hardware.device == "cuda":
            found = _heard_ahead(found, workers, context.hardware.threads)
        for batch in batches(found, GPU_BATCH_SECONDS if on_gpu else _BATCH_SECONDS * shares):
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


def _heard_ahead(found: Iterator[Step], workers: list[Worker], threads: int) -> Iterator[Step]:
    """While the GPU works, the cores decode what comes next, and do its first stages that need no GPU."""
    first = list(takewhile(lambda one: AUDIO in one.stage.inputs and not one.stage.has_model, workers))
    for worker in first:
        worker.load()

    def hear(step: Step) -> Step:
        for worker in first:
            worker([step])
        return step

    return ahead(found, hear, threads)


def ahead(items: Iterator[Item], prepare: Callable[[Item], Any], threads: int) -> Iterator[Any]:
    """Like `map`, but items are drawn on one thread and prepared on others before they are asked for."""

    def prepared(drawn: Future[Item | None]) -> Any:
        return None if (item := drawn.result()) is None else prepare(item)

    with ThreadPoolExecutor(1) as drawing, ThreadPoolExecutor(threads) as preparing:
        coming = (preparing.submit(prepared, drawing.submit(next, items, None)) for _ in count())
        waiting = deque(islice(coming, _AHEAD))
        while (result := waiting.popleft().result()) is not None:
            waiting.append(next(coming))
            yield result
