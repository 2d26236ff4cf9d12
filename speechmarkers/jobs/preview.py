"""What `analyze` would do, without running a model."""

from dataclasses import dataclass, field
from itertools import accumulate

from speechmarkers import storage
from speechmarkers.actors.hub import Model, find, pinned
from speechmarkers.actors.hub import named as named_models
from speechmarkers.config import Config
from speechmarkers.corpora.ids import printable
from speechmarkers.pipeline.descriptions import as_amended
from speechmarkers.pipeline.edits import Edits, find_edits
from speechmarkers.pipeline.foresight import Forecast, foresee
from speechmarkers.pipeline.index import is_erased
from speechmarkers.pipeline.progress import clock
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.roster import Request, take_in
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.stages import Context
from speechmarkers.pipeline.update import plan
from speechmarkers.records import Recording
from speechmarkers.storage import Files

READ_WHOLE_MEGABYTES, READ_WHOLE_FILES = 100, 200
"""Decoding finds damage that a header hides, but a whole corpus would take hours."""


@dataclass
class Preview(Run):
    """`ok` is what was found, and `audio_seconds` what there is to do."""

    found: dict[str, str] = field(default_factory=dict)
    done: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        groups = (
            ("Found", self.found),
            ("Skipped", self.skipped),
            ("Take care", self.warnings),
            ("Would fail", self.failed),
            ("Would redo", self.redone),
        )
        lines = [
            f"{title}: {printable(name)}: {note}" for title, notes in groups for name, note in notes.items()
        ]
        counts = f"{len(self.ok)} found, {len(self.done)} of them done; {len(self.skipped)} skipped; "
        counts += f"{len(self.failed)} would fail."
        to_do = f"To do: {self.audio_seconds / 3600:.2f} hours of audio. Nothing was written."
        return "\n".join([*lines, *self.notes, counts, to_do])


def preview(request: Request, folder: RunFolder, config: Config) -> Preview:
    """Takes the same steps as `analyze`, on the index in memory."""
    result, files = Preview(folder.path, skipped=dict(request.listing.skipped)), folder.files
    before = {serial for serial, member in folder.index.members.items() if not member.pruned}
    if before or folder.index.erased:
        named, result.notes = take_in(request, folder)
        members = [member for member in folder.index.active if member.recording.id in named]
        recordings = [as_amended(member, folder.index) for member in members]
        work = foresee_work(result, folder, config, find_edits(folder, config.spoken), named, before)
        done = {one.id for one in recordings if one.id in folder.index.done} - work
        erased = (one for one in request.listing.recordings if is_erased(one.speaker, folder.index))
        result.skipped |= {one.file: "its speaker was erased from the run" for one in erased}
    else:
        # Knowing a file by its content means reading it, which a new run's preview can do without.
        recordings, done = request.listing.recordings, set()
    to_hear = [one for one in recordings if one.path and one.id not in done]
    whole = _to_read_whole(to_hear, files)

    def forecast_of(one: Recording) -> Forecast:
        if one.id in done and not all(map(files.stat, filter(None, (one.path, one.turns)))):
            return Forecast(warnings=["Its file is out of reach, and its row would be kept."])
        return foresee(one, files, config, one.id in whole)

    forecasts = storage.at_once(forecast_of, recordings)
    for one, forecast in zip(recordings, forecasts, strict=True):
        _add(result, one, forecast, one.id in done)
    if unread := sum(one.id not in whole and one.id not in result.failed for one in to_hear):
        result.notes.append(f"Checked by their headers alone, so that later damage would not show: {unread}.")
    return result


def _to_read_whole(recordings: list[Recording], files: Files) -> set[str]:
    """The ids of the smallest local files, up to a total that keeps a dry run short."""
    sizes = {
        one.id: stat.size
        for one in recordings
        if not storage.on_s3(one.path) and (stat := files.stat(one.path))
    }
    smallest = sorted(sizes, key=sizes.__getitem__)[:READ_WHOLE_FILES]
    totals = accumulate(sizes[name] for name in smallest)
    return {
        name for name, total in zip(smallest, totals, strict=True) if total <= READ_WHOLE_MEGABYTES * 2**20
    }


def _add(result: Preview, one: Recording, forecast: Forecast, done: bool) -> None:
    if forecast.error:
        result.failed[one.id] = forecast.error
        return
    result.ok.append(one.id)
    result.found[one.id] = ", ".join(_facts(one, forecast.seconds, done))
    if forecast.warnings:
        result.warnings[one.id] = " ".join(forecast.warnings)
    if done:
        result.done.append(one.id)
    else:
        result.audio_seconds += forecast.seconds


def foresee_work(
    result: Preview, folder: RunFolder, config: Config, edits: Edits, named: set[str] | None, before: set[str]
) -> set[str]:
    """Notes what would be redone, and which of the members from `before` would go. Gives all ids to do."""
    index, earlier = folder.index, folder.index.models
    # Finding out about a model that is not the run's could mean a download.
    kept = pinned(config.used, earlier)
    models = {job: Model(name, "") for job, name in named_models(config.used).items()} | kept
    for job, name in named_models(config.used).items():
        if job not in kept and (job in earlier and earlier[job].name == name):
            models[job] = find(name, job)
    work = plan(folder, Context(config, models, folder.store), named)
    result.redone = {id: reason for id, reason in work.reasons.items() if reason != "new"}
    result.notes += [f"Would take up: {file}" for file in edits.taken]
    pruned = [one.recording.id for serial, one in index.members.items() if one.pruned and serial in before]
    result.notes += [f"Would leave the tables: {id}" for id in pruned]
    return set(work.reasons)


def preview_rescore(
    folder: RunFolder, config: Config, edits: Edits, before: set[str], notes: list[str]
) -> Preview:
    result = Preview(folder.path, notes=notes)
    work = foresee_work(result, folder, config, edits, None, before)
    for member in folder.index.active:
        recording = as_amended(member, folder.index)
        if recording.id in folder.index.done and recording.id not in work:
            result.ok.append(recording.id)
            result.done.append(recording.id)
        else:
            _add(result, recording, foresee(recording, folder.files, config, read_whole=False), done=False)
    return result


def _facts(one: Recording, seconds: float, done: bool) -> list[str]:
    facts = [printable(one.file), clock(seconds) if one.path else "no audio"]
    facts += [f"{'words' if one.human else 'turns'} from {printable(one.turns or '')}"] * bool(
        one.path and one.turns
    )
    return facts + [f"speaker {one.speaker}"] * bool(one.speaker) + ["done"] * done
