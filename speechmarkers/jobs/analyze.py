"""Recordings in, every score out."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import msgspec

from speechmarkers.actors.hub import resolve
from speechmarkers.config import Device, LanguageCode, Method, Preset, Runner, load_config
from speechmarkers.corpora.listing import find_recordings, printable
from speechmarkers.errors import UsageError
from speechmarkers.pipeline.execute import Tally, execute
from speechmarkers.pipeline.progress import clock
from speechmarkers.pipeline.ray_session import in_ray_job
from speechmarkers.pipeline.roster import Roster, draw_up
from speechmarkers.pipeline.run_folder import FORMAT, open_run
from speechmarkers.pipeline.stages import Context, stages
from speechmarkers.pipeline.store import atomically
from speechmarkers.pipeline.tables import COLUMNS, Result, write_tables

if TYPE_CHECKING:
    import pandas

_LISTED = 10


@dataclass
class Run:
    """What a call left in a run's folder. Printing it gives a summary."""

    path: Path
    ok: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    """By id, the file and the cause."""
    warnings: dict[str, str] = field(default_factory=dict)
    audio_seconds: float = 0
    kept: int = 0
    """Recordings of earlier calls that this one didn't name."""
    stages: dict[str, Tally] = field(default_factory=dict)
    """The work of this call; empty if all was done already."""

    def table(self, name: str) -> "pandas.DataFrame":
        import pandas

        if name not in COLUMNS:
            raise UsageError(f"a run has no table {name!r}, only {', '.join(COLUMNS)}")
        return pandas.read_parquet(self.path / f"{name}.parquet")

    def __str__(self) -> str:
        count = f"{len(self.ok)} recording{'s' * (len(self.ok) != 1)}"
        lines = [f"Analysed {count} ({clock(self.audio_seconds)} of audio); {len(self.failed)} failed."]
        if self.kept:
            lines.append(f"Kept from earlier calls: {self.kept} (--prune leaves them out).")
        if not self.stages:
            lines.append("Nothing had to be redone.")
        for title, notes in (("Failed", self.failed), ("Take care", self.warnings)):
            lines += [f"{title}: {name}: {note}" for name, note in list(notes.items())[:_LISTED]]
            if len(notes) > _LISTED:
                lines.append(f"{title}: {len(notes) - _LISTED} more, in recordings.parquet")
        return "\n".join([*lines, f"Scores: {self.path / 'scores.csv'}", f"All tables: {self.path}"])


def analyze(
    inputs: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    *,
    preset: Preset | None = None,
    method: Method | None = None,
    language: LanguageCode | None = None,
    config: str | Path | None = None,
    runner: Runner | None = None,
    device: Device | None = None,
    channel: int | None = None,
    prune: bool = False,
    progress: bool = True,
) -> Run:
    """Analyses files, folders and sheets into the tables of the folder `out`.

    A bad recording is listed in the result's `failed`. A wrong call raises UsageError.
    """
    started = time.perf_counter()
    settings = load_config(config, preset=preset, method=method, language=language, device=device)
    runner = runner or ("ray" if in_ray_job() else "local")
    if runner not in get_args(Runner):
        raise UsageError(f"the runner is local or ray, not {runner!r}")
    if channel is not None and channel < 1:
        raise UsageError("channels are counted from 1, which is the left one")
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not given:
        raise UsageError("name at least one file, folder or sheet")
    if remote := next((str(name) for name in [*given, out] if "://" in str(name)), None):
        raise UsageError(f"{remote}: only local paths can be read and written")
    named = find_recordings(map(Path, given), channel)
    with open_run(Path(out).expanduser().absolute()) as folder:
        context = Context(settings, resolve(settings.models), folder.store)
        roster = draw_up(named, folder, context, prune)
        folder.save()
        run = Run(Path(out).expanduser(), kept=len(roster.entries) - len(named))
        run.stages = execute(roster.jobs, stages(settings), context, runner, progress)
        write_tables(folder.path, roster.recordings, _results(roster, context, run))
        held = {*run.ok, *(recording.id for recording in folder.recordings)}
        folder.recordings = [recording for recording in roster.recordings if recording.id in held]
        folder.save()
        _describe(run, context, runner, time.perf_counter() - started)
    return run


def _results(roster: Roster, context: Context, run: Run) -> Iterator[Result]:
    """Reads the analyses one at a time, and notes each in the summary."""
    last = stages(context.config)[-1]
    for recording, job in roster.entries:
        try:
            result = job if isinstance(job, str) else job.error or job.shelf.get(job.name(last), last.output)
        except OSError as error:
            result = str(error)
        if isinstance(result, str):
            result = run.failed[recording.id] = f"{printable(recording.path)}: {result}".removeprefix(": ")
        else:
            run.ok.append(recording.id)
            run.audio_seconds += result.duration
            if result.quality.warning:
                run.warnings[recording.id] = result.quality.warning
        yield recording, result


def _describe(run: Run, context: Context, runner: Runner, seconds: float) -> None:
    settings = msgspec.to_builtins(context.config)
    description = {
        "format": FORMAT,
        "speechmarkers": _release(),
        "runner": runner,
        "settings": settings,
        "models": {job: asdict(model) for job, model in context.models.items()},
        "counts": {
            "ok": len(run.ok),
            "failed": len(run.failed),
            "audio_seconds": round(run.audio_seconds, 2),
        },
        "seconds": round(seconds, 2),
        "stages": {name: asdict(tally) for name, tally in run.stages.items()},
    }
    with atomically(run.path / "run.json") as partial:
        partial.write_text(json.dumps(description, indent=2) + "\n")


def _release() -> str | None:
    """None when run from a working directory, as under `ray job submit`."""
    return next((found.version for found in metadata.distributions(name="speechmarkers")), None)
