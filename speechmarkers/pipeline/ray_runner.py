"""The Ray Data runner: an actor pool for each model, and CPU tasks for everything else."""

import pickle
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from speechmarkers.errors import StorageDown, UsageError
from speechmarkers.pipeline.job import Job
from speechmarkers.pipeline.ledger import TRIES, Ledger
from speechmarkers.pipeline.pools import TASK_CPUS, Cluster, Pool, plan_pools
from speechmarkers.pipeline.ray_session import cluster, ray_session
from speechmarkers.pipeline.stages import AUDIO, Context, Stage, stages
from speechmarkers.pipeline.work import Outcome, Step, Worker, batches, steps

Row = dict[str, bytes]
"""Holds a batch of steps, or the error that ends the call: as a value, it arrives with its own message."""
_FATAL = (UsageError, StorageDown)
_MOST_JOBS, _MOST_SECONDS = 32, 480
"""In a batch."""


class RayRunner:
    """Ray starts with the first work that there is."""

    name = "ray"

    def __init__(self, show_plan: bool) -> None:
        self.show_plan = show_plan
        self.stack = ExitStack()
        self.plan: list[str] = []

    @cached_property
    def ray(self) -> Any:
        self.stack.enter_context(ray_session())
        import ray.data

        settings = ray.data.DataContext.get_current()
        settings.enable_progress_bars = settings.print_on_execution_start = False
        # With one batch to a block, a long recording's spans are shared between the actors.
        settings.target_max_block_size = 2**16
        # Ray 2.61 has no other way to limit retries.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        return ray

    @cached_property
    def ledger(self) -> Any:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        here = NodeAffinitySchedulingStrategy(self.ray.get_runtime_context().get_node_id(), soft=False)
        options = {"num_cpus": 0, "max_restarts": -1, "max_task_retries": -1, "scheduling_strategy": here}
        ledger = self.ray.remote(Ledger).options(**options).remote()
        self.stack.callback(self.ray.kill, ledger)
        return ledger

    @cached_property
    def counters(self) -> dict[str, Any]:
        from ray.util.metrics import Counter

        about = {"seconds": "Time worked", "audio_seconds": "Audio done", "failures": "Steps that failed"}
        return {
            name: Counter(f"speechmarkers_{name}", text, tag_keys=("stage",)) for name, text in about.items()
        }

    def run(self, phase: list[Stage], jobs: list[Job], context: Context) -> Iterator[Outcome]:
        """The caller updates the jobs from the outcomes, so that each turn sees the last one's."""
        by_id, by_name = {job.id: job for job in jobs}, {stage.name: stage for stage in phase}
        for outcome in self._until_done(phase, jobs, context):
            seconds = by_id[outcome.job].parts(by_name[outcome.stage])[outcome.part]
            counts = {"seconds": outcome.elapsed} | (
                {"failures": 1} if outcome.error else {"audio_seconds": seconds}
            )
            for name, count in counts.items():
                if count > 0:
                    self.counters[name].inc(count, {"stage": outcome.stage})
            yield outcome

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        if not (items := list(items)):
            return
        task = self.ray.remote(_call).options(num_cpus=0.5, max_retries=TRIES)
        for future in [task.remote(function, item) for item in items]:
            try:
                result = self.ray.get(future)
            except self.ray.exceptions.RayError as error:
                raise _lost(error) from error
            if isinstance(result, Exception):
                raise result
            yield result

    def close(self) -> None:
        self.stack.close()

    def _until_done(self, phase: list[Stage], jobs: list[Job], context: Context) -> Iterator[Outcome]:
        """Ray mends most faults by itself. After any other, what is left is planned for what is left."""
        failures = 0
        while any(
            (work := {stage.name: sum(len(job.pending(stage)) for job in jobs) for stage in phase}).values()
        ):
            self.ray  # noqa: B018
            turns = plan_pools(work, phase, nodes := cluster(), context.config)
            later = [pool.models[0] for turn in turns[1:] for pool in turn]
            group = phase[: next((at for at, stage in enumerate(phase) if stage.name in later), None)]
            group = [stage for stage in group if work[stage.name]]
            pools = [
                replace(
                    pool, models=tuple(name for name in pool.models if name in {one.name for one in group})
                )
                for pool in turns[0]
            ]
            self._announce(pools)
            try:
                for row in self._dataset(group, pools, jobs, context, nodes).iter_rows():
                    if isinstance(outcomes := pickle.loads(row["batch"]), Exception):
                        raise outcomes
                    yield from outcomes
                self.ledger.take.remote()
            except self.ray.exceptions.RayError as error:
                finished = self.ray.get(self.ledger.take.remote())
                failures = 1 if finished else failures + 1
                if failures > TRIES:
                    raise _lost(error) from error
                yield from finished
                time.sleep(5)

    def _announce(self, pools: list[Pool]) -> None:
        for line in (str(pool) for pool in pools if str(pool) not in self.plan):
            self.plan.append(line)
            if self.show_plan:
                print(f"Pool for {line}", file=sys.stderr)

    def _dataset(
        self, group: list[Stage], pools: list[Pool], jobs: list[Job], context: Context, nodes: Cluster
    ) -> Any:
        task = {
            "num_cpus": TASK_CPUS,
            "max_retries": 50,
            "compute": self.ray.data.TaskPoolStrategy(size=nodes.cores),
        }
        takers = max([pool.most for pool in pools] or [nodes.cores])
        dealt, seconds = _deal([job for job in jobs if any(map(job.pending, group))], group, takers)
        rows = [{"batch": pickle.dumps(some)} for some in dealt]
        dataset = self.ray.data.from_items(rows, override_num_blocks=len(rows))
        dataset = dataset.flat_map(
            _decode, fn_args=([stage.name for stage in group], context, seconds), **task
        )
        waiting: list[str] = []
        for stage in [*group, None]:
            if stage and not stage.has_model:
                waiting.append(stage.name)
                continue
            if waiting:
                dataset = dataset.map(_task, fn_args=(waiting, pickle.dumps(context), self.ledger), **task)
                waiting = []
            for pool in (pool for pool in pools if stage and pool.models[0] == stage.name):
                dataset = dataset.map(
                    _Actor,
                    fn_constructor_args=(pool, replace(context, threads=pool.threads), self.ledger),
                    compute=self.ray.data.ActorPoolStrategy(
                        min_size=pool.actors, max_size=pool.most, max_tasks_in_flight_per_actor=2
                    ),
                    num_cpus=pool.reserved_cpus,
                    num_gpus=pool.gpus,
                )
        return dataset.map(_outcomes, **task)


def _deal(jobs: list[Job], group: list[Stage], takers: int) -> tuple[list[list[Job]], float]:
    """Lots of jobs, and the seconds of audio in a batch. The longest go first, so as not to end alone."""
    left = {
        job.id: max(sum(job.parts(stage)[part] for part in job.pending(stage)) for stage in group)
        for job in jobs
    }
    seconds = min(_MOST_SECONDS, sum(left.values()) / (8 * takers))
    most = min(_MOST_JOBS, len(jobs) // (2 * takers) + 1)
    hears = any(AUDIO in stage.inputs for stage in group)
    lots: list[list[Job]] = [[]]
    for job in sorted(jobs, key=lambda job: -left[job.id]):
        if len(lots[-1]) == most or sum(left[one.id] for one in lots[-1]) > (
            seconds if hears else 8 * _MOST_SECONDS
        ):
            lots.append([])
        lots[-1].append(job)
    return lots, seconds


def _lost(error: Exception) -> OSError:
    return OSError(
        f"Ray's workers keep failing ({type(error).__name__}); finished work is kept, so run again to resume"
    )


def _call(function: Callable[[Any], Any], item: Any) -> Any:
    try:
        return function(item)
    except (*_FATAL, OSError) as error:
        return error


def _decode(row: Row, names: list[str], context: Context, seconds: float) -> Iterator[Row]:
    group = [stages(context.config)[name] for name in names]
    found = (step for job in pickle.loads(row["batch"]) for step in steps(job, group))
    try:
        yield from ({"batch": pickle.dumps(batch)} for batch in batches(found, seconds or 1, _MOST_JOBS))
    except _FATAL as error:
        yield {"batch": pickle.dumps(error)}


def _apply(workers: list[Worker], row: Row, ledger: Any, peers: int = 0) -> Row:
    if isinstance(batch := pickle.loads(row["batch"]), Exception):
        return row
    try:
        for worker in workers:
            todo = {
                f"{step.job.id} {worker.stage.name} {step.part}": step
                for step in batch
                if step.needs(worker.stage)
            }
            if todo and worker.function is None:
                _load(worker, ledger, peers)
            _under_guard(worker, todo, ledger)
    except _FATAL as error:
        return {"batch": pickle.dumps(error)}
    return {"batch": pickle.dumps(batch)}


def _load(worker: Worker, ledger: Any, peers: int) -> None:
    import ray

    if peers and ray.get(ledger.loading.remote(worker.stage.name, 1)) > peers + TRIES:
        raise UsageError(
            f"workers die as they load the {worker.stage.name} model; do they have enough memory?"
        )
    worker.load()
    ledger.loading.remote(worker.stage.name, -bool(peers))


def _under_guard(worker: Worker, todo: dict[str, Step], ledger: Any) -> None:
    import ray

    while todo:
        known, now, spent = ray.get(ledger.begin.remote(list(todo)))
        for name, outcome in known.items():
            todo.pop(name).outcomes.append(outcome)
        for name in spent:
            todo.pop(name).note(
                worker.stage.name, error=f"{worker.stage.name} failed: its worker died {TRIES} times"
            )
        taken = {name: todo.pop(name) for name in now}
        worker(list(taken.values()))
        ray.get(ledger.end.remote({name: step.outcomes[-1] for name, step in taken.items()}))


@lru_cache(maxsize=16)
def _worker(name: str, context: bytes) -> Worker:
    return Worker(name, pickle.loads(context))


def _task(row: Row, names: list[str], context: bytes, ledger: Any) -> Row:
    return _apply([_worker(name, context) for name in names], row, ledger)


class _Actor:
    def __init__(self, pool: Pool, context: Context, ledger: Any) -> None:
        self.workers = [Worker(name, context) for name in pool.models]
        self.ledger, self.peers = ledger, pool.most

    def __call__(self, row: Row) -> Row:
        return _apply(self.workers, row, self.ledger, self.peers)


def _outcomes(row: Row) -> Row:
    """The audio stops here, and doesn't reach the driver."""
    if isinstance(batch := pickle.loads(row["batch"]), Exception):
        return row
    return {"batch": pickle.dumps([outcome for step in batch for outcome in step.outcomes])}
