"""What `analyze`, `rescore` and `erase` have in common: a runner, the update, and what follows it."""

import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import get_args

from speechmarkers import storage
from speechmarkers.actors.hub import resolve
from speechmarkers.config import Config, Runner
from speechmarkers.errors import UsageError
from speechmarkers.pipeline.execute import Executor
from speechmarkers.pipeline.ray_session import in_ray_job
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.stages import Context
from speechmarkers.pipeline.store import key_of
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
    folder: RunFolder, config: Config, run: Run, runner: Runner, progress: bool, report: bool, named: set[str]
) -> Run:
    started = time.perf_counter()
    context = Context(config, resolve(config.models, folder.index.models), folder.store)
    execute = Executor(context, runner, progress)
    with closing(execute.runner):
        update(folder, execute, run, named)
        describe(run, folder, execute, started)
        _follow_up(folder, execute, run, report)
    return run


def _follow_up(folder: RunFolder, execute: Executor, run: Run, report: bool) -> None:
    """Refitting, predictions and the report read whole tables, so a worker does them, if anything changed."""
    index = folder.index

    def state() -> str:
        models = [file for name in index.applied.values() for file in (name, f"{name}/model.json")]
        stats = [storage.Files().stat(file) for file in [*models, f"{folder.path}/report/index.html"]]
        return key_of(index.published, index.applied, report, stats, storage.listing(f"{folder.path}/fitted"))

    if state() != index.reported:
        [(index.applied, notes, run.changed_predictions)] = execute.runner.map(
            partial(_conclude, folder.path, report), [index.applied]
        )
        run.notes += notes
        index.reported = state()
        folder.save()
    run.report = f"{run.path}/report/index.html" if report else None


def _conclude(
    run: str, report: bool, applied: dict[str, str]
) -> tuple[dict[str, str], list[str], dict[str, str]]:
    import speechmarkers

    notes: list[str] = []
    changed: dict[str, str] = {}
    if report:
        speechmarkers.report(run, **applied)
    return applied, notes, changed
