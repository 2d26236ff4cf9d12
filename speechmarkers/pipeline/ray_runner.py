"""The Ray Data runner: an actor pool for each model, and CPU tasks for everything else.

The pools take turns, each with all of the cluster's GPUs or cores, so none can starve another.
"""

import pickle
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from speechmarkers.errors import UsageError
from speechmarkers.pipeline.stages import Context, Stage, stages
from speechmarkers.pipeline.work import Job, Outcome, Worker, steps

Row = dict[str, bytes]
_THREADS = 4
"""A model gains little from more, so a large machine gets more actors instead."""
_MOST_BLOCKS = 2000
_TASK = {"num_cpus": 0.5, "max_retries": 2}


@dataclass(frozen=True)
class Pool:
    actors: int
    threads: int
    gpus: int


def size_pool(nodes: list[dict[str, float]], use_gpus: bool, work: int) -> Pool:
    """An actor for each GPU, or else for each few cores; never more actors than pieces of work."""
    with_gpus = [node for node in nodes if use_gpus and node.get("GPU") and node.get("CPU")]
    if with_gpus:
        threads = min(_THREADS, *(int(node["CPU"] // node["GPU"]) for node in with_gpus))
        return Pool(min(work, int(sum(node["GPU"] for node in with_gpus))), threads, 1)
    cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1] or [1]
    threads = min(cores) // max(min(cores) // _THREADS, 1)
    return Pool(min(work, sum(count // threads for count in cores)), threads, 0)


def run_on_ray(phase: list[Stage], jobs: list[Job], context: Context) -> Iterator[Outcome]:
    """Ray must have been started. Jobs are updated from the outcomes, so each turn sees the last one's."""
    from ray.exceptions import RayError

    try:
        for group in _turns(phase):
            if todo := [job for job in jobs if any(job.pending(stage) for stage in group)]:
                for row in _dataset(group, todo, context).iter_rows():
                    if isinstance(outcomes := pickle.loads(row["step"]), UsageError):
                        raise outcomes
                    yield from outcomes
    except RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise OSError(
            f"a Ray worker failed; finished work is kept, so run again to resume: {cause}"
        ) from error


def _turns(phase: list[Stage]) -> list[list[Stage]]:
    """Runs of stages with at most one model in each."""
    groups: list[list[Stage]] = [[]]
    for stage in phase:
        if stage.has_model and any(earlier.has_model for earlier in groups[-1]):
            groups.append([])
        groups[-1].append(stage)
    return groups


def _dataset(group: list[Stage], jobs: list[Job], context: Context) -> Any:
    import ray.data

    settings = ray.data.DataContext.get_current()
    settings.enable_progress_bars = settings.print_on_execution_start = False
    # A span is 19 MB: with one to a block, a long recording is shared between the actors.
    settings.target_max_block_size = 16 * 2**20
    # Ray 2.61 has no other way to limit retries.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    rows = [{"step": pickle.dumps(job)} for job in jobs]
    dataset = ray.data.from_items(rows, override_num_blocks=min(len(rows), _MOST_BLOCKS))
    dataset = dataset.flat_map(_decode, fn_args=([stage.name for stage in group], context), **_TASK)
    for stage in group:
        if not (work := sum(len(job.pending(stage)) for job in jobs)):
            continue
        if not stage.has_model:
            dataset = dataset.map(_task, fn_args=(stage.name, pickle.dumps(context)), **_TASK)
            continue
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        pool = size_pool(nodes, context.config.device != "cpu" and stage.name != "vectors", work)
        dataset = dataset.map(
            _Actor,
            fn_constructor_args=(stage.name, replace(context, threads=max(pool.threads, 1))),
            compute=ray.data.ActorPoolStrategy(size=pool.actors),
            # Half of what it uses: a pool that held every core would leave none to decode for it.
            num_cpus=pool.threads / 2,
            num_gpus=pool.gpus,
            # By default Ray would try a recording that kills its worker for ever.
            max_restarts=0,
        )
    return dataset.map(_outcomes, **_TASK)


def _decode(row: Row, names: list[str], context: Context) -> Iterator[Row]:
    group = [stage for stage in stages(context.config) if stage.name in names]
    return ({"step": pickle.dumps(step)} for step in steps(pickle.loads(row["step"]), group))


def _apply(worker: Worker, row: Row) -> Row:
    """A wrong model travels down as a value, so that the driver gets its message and not a traceback."""
    step = pickle.loads(row["step"])
    try:
        return row if isinstance(step, UsageError) else {"step": pickle.dumps(worker(step))}
    except UsageError as error:
        return {"step": pickle.dumps(error)}


@lru_cache(maxsize=16)
def _worker(name: str, context: bytes) -> Worker:
    return Worker(name, pickle.loads(context))


def _task(row: Row, name: str, context: bytes) -> Row:
    return _apply(_worker(name, context), row)


class _Actor:
    def __init__(self, name: str, context: Context) -> None:
        self.worker = Worker(name, context)

    def __call__(self, row: Row) -> Row:
        return _apply(self.worker, row)


def _outcomes(row: Row) -> Row:
    """The audio stops here, and doesn't reach the driver."""
    step = pickle.loads(row["step"])
    return row if isinstance(step, UsageError) else {"step": pickle.dumps(step.outcomes)}
