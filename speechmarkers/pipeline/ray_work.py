"""Ray for the work that is no stage of a run: items spread over actors, and training on several devices."""

import pickle
import threading
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from speechmarkers import storage
from speechmarkers.config import Config, Runner
from speechmarkers.errors import UsageError
from speechmarkers.pipeline.ledger import TRIES
from speechmarkers.pipeline.ray_links import FATAL
from speechmarkers.pipeline.ray_session import cluster, data_settings, ray_session

Report = Callable[[int, float], None]


def spread(
    make: Callable[[Config], Callable[[Any], Any]],
    items: list[Any],
    config: Config,
    runner: Runner,
    heavy: bool,
) -> Iterator[Any]:
    """The results, in any order. A `heavy` actor takes a GPU, or else a node; any other takes a core."""
    if runner == "local" or not items:
        yield from map(make(config), items)
        return
    with ray_session():
        import ray.data

        data_settings().execution_no_progress_timeout_s = -1
        count, threads, gpus = _room(config, heavy)
        rows = [{"item": pickle.dumps(item)} for item in items]
        dataset = ray.data.from_items(
            rows, override_num_blocks=min(len(rows), len(rows) if heavy else 16 * count)
        ).map(
            _Actor,
            fn_constructor_args=(make, msgspec.structs.replace(config, threads=threads)),
            compute=ray.data.ActorPoolStrategy(
                min_size=1, max_size=min(count, len(rows)), max_tasks_in_flight_per_actor=1
            ),
            num_cpus=0 if gpus else threads,
            num_gpus=gpus,
            max_restarts=TRIES,
            max_task_retries=TRIES,
        )
        try:
            for row in dataset.iter_rows():
                if isinstance(result := pickle.loads(row["item"]), Exception):
                    raise result
                yield result
        except ray.exceptions.RayError as error:
            raise _lost(error) from error


class _Actor:
    def __init__(self, make: Callable[[Config], Callable[[Any], Any]], config: Config) -> None:
        self.function = make(config)

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        try:
            return {"item": pickle.dumps(self.function(pickle.loads(row["item"])))}
        except (*FATAL, OSError) as error:
            return {"item": pickle.dumps(error)}


def train(
    training: Callable[[Report, int], None], folder: str, config: Config, workers: int | None, report: Report
) -> None:
    """With Ray Train: by default on every GPU, or else on every node."""
    with ray_session():
        import ray.train
        from pyarrow.fs import FSSpecHandler, PyFileSystem
        from ray.train.torch import TorchTrainer
        from ray.util.queue import Queue
        from s3fs import S3FileSystem

        count, threads, gpus = _room(config, heavy=True)
        if (workers := workers or count) > count * (1 if gpus else threads):
            raise UsageError(f"the Ray cluster has no room for {workers} workers")
        threads = threads if gpus else threads // -(-workers // count)
        steps, errors = Queue(actor_options={"num_cpus": 0}), []

        def follow() -> None:
            while (told := steps.get()) is not None:
                errors.append(told) if isinstance(told, Exception) else report(*told)

        (follower := threading.Thread(target=follow, daemon=True)).start()
        notes = f"{folder}/ray-train"
        trainer = TorchTrainer(
            lambda: _train(training, threads, steps),
            scaling_config=ray.train.ScalingConfig(
                num_workers=workers,
                use_gpu=bool(gpus),
                resources_per_worker={"GPU": 1} if gpus else {"CPU": threads},
            ),
            run_config=ray.train.RunConfig(
                storage_path=notes.removeprefix(storage.S3),
                storage_filesystem=PyFileSystem(FSSpecHandler(S3FileSystem()))
                if storage.on_s3(notes)
                else None,
                failure_config=ray.train.FailureConfig(max_failures=TRIES - 1),
            ),
        )
        try:
            trainer.fit()
        except ray.train.TrainingFailedError as error:
            errors.append(_lost(error))
        finally:
            steps.put(None)
            follower.join()
            storage.remove_folder(notes)
        for found in errors:
            raise found


def _train(training: Callable[[Report, int], None], threads: int, steps: Any) -> None:
    try:
        training(lambda *told: steps.put(told), threads)
    except (*FATAL, OSError) as error:
        steps.put(error)
        raise


def _room(config: Config, heavy: bool) -> tuple[int, int, int]:
    """How many actors fit, and each one's threads and GPUs."""
    nodes = (found := cluster()).largest
    if heavy and config.device != "cpu" and (gpus := sum(int(node.get("GPU", 0)) for node in nodes)):
        return (
            gpus,
            max(min(int(node.get("CPU", 0) / node["GPU"]) for node in nodes if node.get("GPU")), 1),
            1,
        )
    cores = [int(node["CPU"]) for node in found.with_cores]
    threads = min(config.threads or (min(cores) if heavy else 1), max(cores))
    return sum(count // threads for count in cores), threads, 0


def _lost(error: Exception) -> OSError:
    return OSError(f"Ray's workers keep failing; finished work is kept, so run again to resume\n{error}")
