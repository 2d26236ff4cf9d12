"""What `analyze` would do, without running a model."""

from dataclasses import dataclass, field
from itertools import accumulate

from speechmarkers import storage
from speechmarkers.actors.hub import named, pinned, resolve
from speechmarkers.config import Config
from speechmarkers.corpora.ids import printable
from speechmarkers.corpora.listing import Listing
from speechmarkers.pipeline.foresight import Forecast, foresee
from speechmarkers.pipeline.index import tag
from speechmarkers.pipeline.progress import clock
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.roster import as_amended
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.sources import find_source, recipe_of
from speechmarkers.pipeline.stages import Context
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
        )
        lines = [
            f"{title}: {printable(name)}: {note}" for title, notes in groups for name, note in notes.items()
        ]
        counts = f"{len(self.ok)} found, {len(self.done)} of them done; {len(self.skipped)} skipped; "
        counts += f"{len(self.failed)} would fail."
        to_do = f"To do: {self.audio_seconds / 3600:.2f} hours of audio. Nothing was written."
        return "\n".join([*lines, *self.notes, counts, to_do])


def preview(listing: Listing, files: Files, out: storage.Given | None, config: Config) -> Preview:
    folder = RunFolder(storage.locate(out) if out else "", files=files)
    if out:
        folder.load()
    recipe = _recipe(config, folder)
    result = Preview(folder.path, skipped=dict(listing.skipped))
    recordings = []
    for one in (as_amended(one, folder.index) for one in listing.recordings):
        if one.speaker and tag("speaker", one.speaker) in folder.index.erased:
            result.skipped[one.file] = "its speaker was erased from the run"
        else:
            recordings.append(one)
    done = {one.id for one in recordings if _is_done(one, folder, recipe)}
    to_hear = [one for one in recordings if one.path and one.id not in done]
    whole = _to_read_whole(to_hear, files)
    forecasts = storage.at_once(lambda one: foresee(one, files, config, one.id in whole), recordings)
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


def _recipe(config: Config, folder: RunFolder) -> str:
    """Empty where a model is not the run's, since finding out more could mean a download."""
    earlier = folder.index.models
    same = pinned(config.used, earlier).keys() | {
        job for job, model in earlier.items() if model.name == getattr(config.used, job)
    }
    return (
        recipe_of(Context(config, resolve(config.used, earlier), ""))
        if same >= named(config.used).keys()
        else ""
    )


def _is_done(recording: Recording, folder: RunFolder, recipe: str) -> bool:
    if not (done := folder.index.done.get(recording.id)):
        return False
    source = find_source(recording, folder, False)
    source.corrections = {
        name: one for name, one in folder.index.corrections.items() if one.recording == recording.id
    }
    return source.facets(recipe) == done.facets


def _facts(one: Recording, seconds: float, done: bool) -> list[str]:
    facts = [printable(one.file), clock(seconds) if one.path else "no audio"]
    facts += [f"{'words' if one.human else 'turns'} from {printable(one.turns or '')}"] * bool(
        one.path and one.turns
    )
    return facts + [f"speaker {one.speaker}"] * bool(one.speaker) + ["done"] * done
