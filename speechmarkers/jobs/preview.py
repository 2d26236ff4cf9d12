"""What `analyze` would do, from listings and headers alone."""

from dataclasses import dataclass, field

from speechmarkers import storage
from speechmarkers.actors.hub import named, pinned, resolve
from speechmarkers.config import Config
from speechmarkers.corpora.ids import printable
from speechmarkers.corpora.listing import Listing
from speechmarkers.decoding import stated_seconds
from speechmarkers.pipeline.index import tag
from speechmarkers.pipeline.progress import clock
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.roster import as_amended
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.sources import find_source, recipe_of
from speechmarkers.pipeline.stages import Context
from speechmarkers.records import Recording
from speechmarkers.storage import Files


@dataclass
class Preview(Run):
    """`ok` is what was found, and `audio_seconds` what there is to do."""

    found: dict[str, str] = field(default_factory=dict)
    done: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        groups = (("Found", self.found), ("Skipped", self.skipped), ("Would fail", self.failed))
        lines = [
            f"{title}: {printable(name)}: {note}" for title, notes in groups for name, note in notes.items()
        ]
        counts = f"{len(self.ok)} found, {len(self.done)} of them done; {len(self.skipped)} skipped; "
        counts += f"{len(self.failed)} would fail."
        return "\n".join(
            [*lines, counts, f"To do: {self.audio_seconds / 3600:.2f} hours of audio. Nothing was written."]
        )


def preview(listing: Listing, files: Files, out: storage.Given | None, config: Config) -> Preview:
    folder = RunFolder(storage.locate(out) if out else "", files=files)
    if out:
        folder.load()
    recipe = _recipe(config, folder)
    result = Preview(folder.path, skipped=dict(listing.skipped))
    recordings = [as_amended(one, folder.index) for one in listing.recordings]
    lengths = storage.at_once(lambda one: stated_seconds(one.path) if one.path else 0, recordings)
    for one, seconds in zip(recordings, lengths, strict=True):
        absent = next((file for file in filter(None, (one.file, one.turns)) if not files.stat(file)), None)
        if one.speaker and tag("speaker", one.speaker) in folder.index.erased:
            result.skipped[one.file] = "its speaker was erased from the run"
        elif (
            cause := one.problem or (absent and "no such file") or (not one.file and "the row names no file")
        ):
            result.failed[one.id] = f"{printable(absent or one.file)}: {cause}"
        elif seconds is None:
            result.failed[one.id] = (
                f"{printable(one.file)}: not an audio or video file, or its header is damaged"
            )
        else:
            done = _is_done(one, folder, recipe)
            result.ok.append(one.id)
            result.done += [one.id] * done
            result.audio_seconds += 0 if done else seconds
            result.found[one.id] = ", ".join(_facts(one, seconds, done))
    return result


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
