"""What the jobs on a run have in common: a runner, the update, and what follows it."""

import posixpath
import time
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import get_args

from speechmarkers import storage
from speechmarkers.actors.hub import resolve
from speechmarkers.config import Config, Runner
from speechmarkers.corpora.listing import Call, Listing
from speechmarkers.errors import UsageError
from speechmarkers.jobs.follow_up import Wanted, follow_up
from speechmarkers.pipeline.corrections import take_up
from speechmarkers.pipeline.execute import Executor
from speechmarkers.pipeline.ray_session import in_ray_job
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.roster import take_in
from speechmarkers.pipeline.run_folder import RunFolder, open_run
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
    call: Call | None,
    listing: Listing,
    files: storage.Files,
    settings: Config,
    runner: Runner,
    prune: bool,
    progress: bool,
    wanted: Wanted,
) -> Run:
    run = result_for(out)
    with open_run(out, create=True) as folder:
        if settings.transcriber and folder.index.settings and not folder.index.settings.get("transcriber"):
            raise UsageError(
                f"{folder.path}: this run has scores, which would be lost; choose another folder"
            )
        folder.files, run.skipped = files, listing.skipped
        take_in(call, listing.recordings, folder, prune)
        named = {recording.id for recording in listing.recordings}
        held = {recording.id for recording in folder.index.recordings}
        run.kept = len(held - named)
        if named - held:
            run.notes.append(f"Left out, since they were erased from this run: {len(named - held)}.")
        unheard = sum(one.human and not one.path for one in listing.recordings)
        if unheard and not settings.transcriber:
            run.notes.append(
                f"Transcripts with no audio, which get only the scores that need none: {unheard}."
            )
        take_up(folder, [], settings.spoken)
        return bring_up_to_date(folder, settings, run, runner, progress, wanted, named)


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
    context = Context(config, resolve(config.used, folder.index.models), folder.store)
    execute = Executor(context, runner, progress)
    with closing(execute.runner):
        update(folder, execute, run, named)
        describe(run, folder, execute, started)
        run.scored = not config.transcriber
        if run.scored:
            follow_up(folder, execute, run, wanted)
    return run
