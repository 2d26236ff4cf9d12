"""What the jobs on a run have in common: a runner, the update, and what follows it."""

import posixpath
import time
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import get_args

from speechmarkers import storage
from speechmarkers.actors.hub import Model, resolve
from speechmarkers.adapt.tuned import note_of
from speechmarkers.config import Config, Runner
from speechmarkers.errors import UsageError
from speechmarkers.jobs.follow_up import Wanted, follow_up
from speechmarkers.jobs.opening import open_to_change
from speechmarkers.pages.folder import Folder
from speechmarkers.pipeline.edits import Edits, find_edits
from speechmarkers.pipeline.execute import Executor
from speechmarkers.pipeline.index import Index
from speechmarkers.pipeline.publish import check_room
from speechmarkers.pipeline.ray_session import in_ray_job
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.roster import Request, take_in
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.stages import Context
from speechmarkers.pipeline.update import describe, update


def pick_runner(runner: Runner | None) -> Runner:
    if runner not in (None, *get_args(Runner)):
        raise UsageError(f"the runner is local or ray, not {runner!r}")
    return runner or ("ray" if in_ray_job() else "local")


def check_inputs(given: list[storage.Given], channel: int | None) -> None:
    if not given:
        raise UsageError("name at least one file, folder or sheet")
    if channel is not None and channel < 1:
        raise UsageError("channels are counted from 1, which is the left one")


def result_for(given: storage.Given) -> Run:
    location = _lasting(given)
    return Run(location if storage.on_s3(location) else Path(given).expanduser())


def own_folder(given: storage.Given, sign: str, outputs: Collection[str] = ()) -> str:
    """One that has our `sign` in it, or else none of the `outputs`; with none named, nothing at all."""
    if not storage.Files().stat(f"{(folder := _lasting(given))}/{sign}"):
        for name in map(posixpath.basename, storage.listing(folder)):
            if name in outputs or not outputs:
                raise UsageError(f"{folder}: it already holds {name}; choose another folder")
    return folder


def _lasting(given: storage.Given) -> str:
    if in_ray_job() and "/runtime_resources/" in storage.locate(given):
        raise UsageError(f"{given}: Ray deletes a job's working directory; give an s3:// or an absolute path")
    return storage.locate(given)


def into_run(
    out: storage.Given,
    found: RunFolder,
    request: Request,
    settings: Config,
    runner: Runner,
    progress: bool,
    wanted: Wanted,
) -> Run:
    """`found` is the folder `out` as `read_run` gave it."""
    run = result_for(out)
    check_folder(found, wanted)
    with open_to_change(found, create=True) as folder:
        if settings.transcriber and folder.index.settings and not folder.index.settings.get("transcriber"):
            raise UsageError(
                f"{folder.path}: this run has scores, which would be lost; choose another folder"
            )
        run.skipped = request.listing.skipped
        named, run.notes = take_in(request, folder)
        run.kept = len(folder.index.active) - len(named)
        unheard = sum(one.human and not one.path for one in folder.index.recordings if one.id in named)
        if unheard and not settings.transcriber:
            run.notes.append(
                f"Transcripts with no audio, which get only the scores that need none: {unheard}."
            )
        edits = find_edits(folder, settings.spoken)
        return bring_up_to_date(folder, settings, edits, run, runner, progress, wanted, named)


def check_folder(folder: RunFolder, wanted: Wanted) -> None:
    """Refuses the folder before anything is created in it."""
    check_room(folder)
    if wanted.report and not storage.stat(f"{folder.store}/written-report.json"):
        Folder(folder.path).check_room()


def bring_up_to_date(
    folder: RunFolder,
    config: Config,
    edits: Edits,
    run: Run,
    runner: Runner,
    progress: bool,
    wanted: Wanted,
    named: set[str] | None,
) -> Run:
    started = time.perf_counter()
    context = Context(config, resolve(config.used, folder.index.models), folder.store)
    edits.write()
    run.notes += edits.notes
    note_tuned_models(folder.index, context.models)
    execute = Executor(context, runner, progress)
    with closing(execute.runner):
        update(folder, execute, run, named)
        describe(run, folder, execute.runner, started)
        run.scored = not config.transcriber
        if run.scored:
            follow_up(folder, execute.runner.map, run, wanted)
    run.notes += folder.notes
    return run


def note_tuned_models(index: Index, models: dict[str, Model]) -> None:
    """`erase` must be able to name a recogniser that was trained on someone, wherever that is by then."""
    for job in ("acoustic", "clean"):
        if (model := models.get(job)) and (note := note_of(model)):
            index.tuned[model.name] = [*note.speakers, *note.people]
