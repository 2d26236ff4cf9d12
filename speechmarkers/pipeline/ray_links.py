"""What Ray's workers run: each link of a dataset takes batches of steps through some stages."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from speechmarkers.errors import StorageDown, UsageError
from speechmarkers.pipeline.ledger import TRIES
from speechmarkers.pipeline.routes import stages
from speechmarkers.pipeline.stages import Context
from speechmarkers.pipeline.work import Step, Worker, batches, steps

Row = dict[str, bytes]
"""Holds a batch, or the error that ends the call: as a value, it arrives with its own message."""
FATAL = (UsageError, StorageDown)
MOST_JOBS = 32
"""In a batch."""


@dataclass(frozen=True)
class Link:
    names: tuple[str, ...]
    opens: tuple[str, ...] = ()
    """For the first link, all the dataset's stages: it gets jobs, and makes the steps."""
    seconds: float = 0
    """Of audio, in a batch that it makes."""
    last: bool = False
    """It gives outcomes alone, so that no audio reaches the driver."""
    peers: int = 0
    """The actors of its pool, if it holds a model."""


class Linked:
    def __init__(self, link: Link, context: Context, ledger: Any) -> None:
        self.link, self.ledger = link, ledger
        self.group = [stages(context.config)[name] for name in link.opens]
        self.workers = [Worker(name, context) for name in link.names]

    def __call__(self, row: Row) -> Iterator[Row]:
        if isinstance(given := pickle.loads(row["batch"]), Exception):
            yield row
            return
        found = (step for job in given for step in steps(job, self.group))
        try:
            for batch in batches(found, self.link.seconds, MOST_JOBS) if self.group else [given]:
                for worker in self.workers:
                    self._guarded(worker, [step for step in batch if step.needs(worker.stage)])
                outcomes = [outcome for step in batch for outcome in step.outcomes]
                yield {"batch": pickle.dumps(outcomes if self.link.last else batch)}
        except FATAL as error:
            yield {"batch": pickle.dumps(error)}

    def _guarded(self, worker: Worker, batch: list[Step]) -> None:
        import ray

        name = worker.stage.name
        if batch and worker.function is None and worker.stage.has_model:
            if ray.get(self.ledger.loading.remote(name, 1)) > self.link.peers + TRIES:
                raise UsageError(f"workers die as they load the {name} model; do they have enough memory?")
            worker.load()
            self.ledger.loading.remote(name, -1)
        todo = {f"{step.job.id} {name} {step.part}": step for step in batch}
        while todo:
            known, now, spent = ray.get(self.ledger.begin.remote(list(todo)))
            for key, outcome in known.items():
                todo.pop(key).outcomes.append(outcome)
            for key in spent:
                todo.pop(key).note(name, error=f"{name} failed: its worker died {TRIES} times")
            taken = {key: todo.pop(key) for key in now}
            worker(list(taken.values()))
            ray.get(self.ledger.end.remote({key: step.outcomes[-1] for key, step in taken.items()}))


@lru_cache(maxsize=4)
def _linked(link: Link, context: bytes, ledger: Any) -> Linked:
    return Linked(link, pickle.loads(context), ledger)


def as_task(row: Row, link: Link, context: bytes, ledger: Any) -> Iterator[Row]:
    return _linked(link, context, ledger)(row)
