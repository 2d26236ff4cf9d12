"""The Ray Data runner: an actor pool for each model, and the cores for everything else."""

import pickle
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any

from tqdm import tqdm

from speechmarkers.pipeline.job import Job
from speechmarkers.pipeline.ledger import TRIES, Ledger
from speechmarkers.pipeline.pools import TASK_CPUS, Cluster, Pool, plan_pools, share_out
from speechmarkers.pipeline.ray_links import FATAL, MOST_JOBS, Link, Linked, as_task
from speechmarkers.pipeline.ray_session import cluster, data_settings, ray_session
from speechmarkers.pipeline.stages import AUDIO, Context, Stage
from speechmarkers.pipeline.work import Outcome

_MOST_SECONDS = 480
"""Of audio in a batch."""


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

        # With one batch to a block, a long recording's spans are shared between the actors.
        data_settings().target_max_block_size = 2**16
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
            self._announce(pools := [pool for pool in pools if pool.models])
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
                tqdm.write(f"Pool for {line}", file=sys.stderr)

    def _dataset(
        self, group: list[Stage], pools: list[Pool], jobs: list[Job], context: Context, nodes: Cluster
    ) -> Any:
        data, takers = self.ray.data, max([pool.most for pool in pools] or [nodes.cores])
        dealt, seconds = _deal([job for job in jobs if any(map(job.pending, group))], group, takers)
        dataset = data.from_items(
            [{"batch": pickle.dumps(lot)} for lot in dealt], override_num_blocks=len(dealt)
        )
        shares = share_out(group, pools)
        for at, (names, pool) in enumerate(shares):
            opens = tuple(stage.name for stage in group if not at)
            link = Link(names, opens, seconds or 1, at == len(shares) - 1, pool.most if pool else 0)
            if not pools:
                options = {
                    "num_cpus": TASK_CPUS,
                    "max_retries": 50,
                    "compute": data.TaskPoolStrategy(nodes.cores),
                }
                return dataset.flat_map(
                    as_task, fn_args=(link, pickle.dumps(context), self.ledger), **options
                )
            # Beside a pool, Ray would kill and restart the processes of tasks each time that they idle.
            helpers = min(nodes.cores, len(dealt), takers * (4 if names else 1))
            fewest, most = (pool.actors, pool.most) if pool else (helpers, helpers)
            dataset = dataset.flat_map(
                Linked,
                fn_constructor_args=(
                    link,
                    replace(context, threads=pool.threads if pool else 1),
                    self.ledger,
                ),
                compute=data.ActorPoolStrategy(
                    min_size=fewest, max_size=most, max_tasks_in_flight_per_actor=2
                ),
                num_cpus=pool.reserved_cpus if pool else TASK_CPUS,
                num_gpus=pool.gpus if pool else 0,
            )
        return dataset


def _deal(jobs: list[Job], group: list[Stage], takers: int) -> tuple[list[list[Job]], float]:
    """Lots of jobs, and the seconds of audio in a batch.

    The longest jobs go first and the lots shrink towards the end, so that the actors finish together.
    """
    length = {
        job.id: max(sum(job.parts(stage)[part] for part in job.pending(stage)) for stage in group)
        for job in jobs
    }
    most = _MOST_SECONDS * (1 if any(AUDIO in stage.inputs for stage in group) else 8)
    left, shares = sum(length.values()), 5 * takers
    lots: list[list[Job]] = [[]]
    for done, job in enumerate(sorted(jobs, key=lambda job: -length[job.id])):
        full = len(lots[-1]) >= min(MOST_JOBS, (len(jobs) - done) / shares)
        if lots[-1] and (full or sum(length[one.id] for one in lots[-1]) > min(most, left / shares)):
            lots.append([])
        lots[-1].append(job)
        left -= length[job.id]
    return lots, min(_MOST_SECONDS, sum(length.values()) / shares)


def _lost(error: Exception) -> OSError:
    return OSError(
        f"Ray's workers keep failing ({type(error).__name__}); finished work is kept, so run again to resume"
    )


def _call(function: Callable[[Any], Any], item: Any) -> Any:
    try:
        return function(item)
    except (*FATAL, OSError) as error:
        return error
