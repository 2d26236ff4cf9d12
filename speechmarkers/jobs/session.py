"""What `analyze`, `rescore` and `erase` have in common: a runner, the update, and what follows it."""

import time
from contextlib import closing
from pathlib import Path
from typing import get_args

from speechmarkers import storage
from speechmarkers.actors.hub import resolve
from speechmarkers.config import Config, Runner
from speechmarkers.errors import UsageError
from speechmarkers.jobs.follow_up import Wanted, follow_up
from speechmarkers.pipeline.execute import Executor
from speechmarkers.pipeline.ray_session import in_ray_job
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.stages import Context
from speechmarkers.pipeline.update import describe, update


def pick_runner(runner: Runner | None) -> Runner:
    if runner not in (None, *get_args(Runner)):
        raise UsageError(f"the runner is local or ray, not {runner!r}")
    return runner or ("ray" if in_ray_job() else "local")


def result_for(given: storage.Given) -> Run:
    location = storage.locate(given)
    if in_ray_job() and "/runtime_resources/" in location:
        raise UsageError(f"{given}: Ray deletes a job's working directory; give an s3:// or an absolute path")
    return Run(location if storage.on_s3(location) else Path(given).expanduser())


def bring_up_to_date(
    folder: RunFolder,
    config: Config,
    run: Run,
    runner: Runner,
    progress: bool,
    wanted: Wanted,
    named: set[str],
) -> Run:
    started = time.perf_counter()
    context = Context(config, resolve(config.models, folder.index.models), folder.store)
    execute = Executor(context, runner, progress)
    with closing(execute.runner):
        update(folder, execute, run, named)
        describe(run, folder, execute, started)
        follow_up(folder, execute, run, wanted)
    return run
