"""Writes a run's report: HTML that works offline and prints well."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from speechmarkers import storage
from speechmarkers.errors import UsageError
from speechmarkers.finished import Finished
from speechmarkers.jobs.opening import open_to_change
from speechmarkers.pages.entries import read_entries, voices_by_recording
from speechmarkers.pages.folder import INDEX, PAGES, Folder, digest
from speechmarkers.pages.recording_page import Setting
from speechmarkers.pages.rendering import design_digest
from speechmarkers.pages.sound import Embedding
from speechmarkers.pages.visits import Visits
from speechmarkers.pages.wording import counted
from speechmarkers.pages.writer import Writer
from speechmarkers.pipeline.entries import finished_entries
from speechmarkers.pipeline.index import Index

if TYPE_CHECKING:
    from speechmarkers.learn.model import Model
    from speechmarkers.learn.norms import Norms
    from speechmarkers.learn.prediction import Prediction


@dataclass(frozen=True)
class Report:
    index: str
    """The location of the study's page."""
    pages: int
    written: int = 0
    removed: int = 0
    not_embedded: dict[str, str] = field(default_factory=dict)
    """By id, why its audio could not be put in its page."""
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        counts = f"{counted(self.pages, 'page')}, {self.written:,} written"
        removed = f", {self.removed:,} removed" if self.removed else ""
        lacking = [f"Not embedded: {cause}" for _, cause in sorted(self.not_embedded.items())]
        return "\n".join([*self.notes, *lacking, f"Report: {self.index} ({counts}{removed})"])


@dataclass(frozen=True)
class Shown:
    """What a report shows beside the scores."""

    norms: str | None = None
    model: str | None = None
    embedding: Embedding | None = None


def report(
    run: storage.Given,
    *,
    norms: storage.Given | Literal[False] | None = None,
    model: storage.Given | Literal[False] | None = None,
    embed_audio: bool = False,
    embed_others: bool = False,
) -> Report:
    """Writes RUN/report: a page for each recording and one for the study. Leaves alone what is up to date.

    The run keeps its norms and its model until a call gives others; False takes them off.
    """
    Finished(run).check()
    given = {
        name: storage.locate(location) if location else ""
        for name, location in (("norms", norms), ("model", model))
        if location is not None
    }
    with open_to_change(run, create=True) as folder:
        index = folder.index
        index.embedded = "everyone" if embed_others else "participant" if embed_audio else ""
        earlier = {name: location for name, location in index.applied.items() if name not in given}
        usable, notes = still_usable(folder.path, earlier)
        usable |= {name: location for name, location in given.items() if location}
        result = write_report(
            folder.path, Shown(usable.get("norms"), usable.get("model"), embedding_of(index))
        )
        index.applied |= given
        if folder.has_index:
            folder.save()
    return replace(result, notes=notes)


def embedding_of(index: Index) -> Embedding | None:
    if not index.embedded:
        return None
    channels = {
        entry.id: channel
        for entry in finished_entries(index)
        if entry.speaker and (channel := entry.recording.channel or entry.speaker.channel)
    }
    return Embedding(index.embedded == "everyone", channels)


def still_usable(run: str, applied: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    """The newest version of the "norms" and the "model", and a note for each that no longer fits the run."""
    usable, notes = {}, []
    for name, location in applied.items():
        try:
            if location:
                usable[name] = newest_usable(run, name, location)
        except UsageError as error:
            notes.append(f"The {name} can't be applied: {error}")
    return usable, notes


def newest_usable(run: str, name: str, location: str) -> str:
    from speechmarkers.jobs.fitted import latest

    newest = latest(run, location)
    (_norms if name == "norms" else _model)(newest, Finished(run))
    return newest


def write_report(run: str, shown: Shown) -> Report:
    """For a job that has the run open."""
    finished = Finished(run)
    about = finished.about
    its_norms = _norms(shown.norms, finished) if shown.norms else None
    its_model = _model(shown.model, finished) if shown.model else None
    folder = Folder(finished.path)
    index = f"{folder.path}/{INDEX}"
    # Embedded audio can change while the tables don't, and format 1 doesn't say when they do.
    key = None if shown.embedding or "published" not in about else _key(finished, its_norms, its_model)
    if pages := folder.up_to_date(key):
        return Report(index, pages)
    entries = read_entries(finished)
    predictions = _predictions(finished, its_model) if its_model and entries else {}
    setting = Setting(
        finished.path, about, its_norms, its_model, predictions, Visits(entries), voices_by_recording(entries)
    )
    removed = folder.keep_only([INDEX, *(f"{PAGES}/{entry.page}" for entry in entries)])
    writer = Writer(finished, folder, setting, shown.embedding)
    writer.write(entries)
    folder.finish(key, writer.written, writer.kept)
    return Report(index, len(entries) + 1, len(writer.written), removed, writer.not_embedded)


def _key(run: Finished, norms: "Norms | None", model: "Model | None") -> str:
    """Of all that the pages are made from."""
    shown = [run.about[name] for name in ("published", "settings", "models")]
    fitted = None
    if norms or model:
        from speechmarkers.learn import stored

        fitted = stored.digest(norms, model)
    return digest(run.path, shown, fitted, design_digest())


# learn/ imports pandas, which a report with neither norms nor a model does without.
def _norms(location: str, run: Finished) -> "Norms":
    from speechmarkers.jobs.fitted import check_not_erased
    from speechmarkers.learn.norms import load_norms

    (norms := load_norms(location)).check(run)
    check_not_erased(run.path, location, norms)
    return norms


def _model(location: str, run: Finished) -> "Model":
    from speechmarkers.jobs.fitted import check_not_erased
    from speechmarkers.learn.model import load_model

    (model := load_model(location)).check(run)
    check_not_erased(run.path, location, model)
    return model


def _predictions(run: Finished, model: "Model") -> "dict[str, Prediction]":
    from speechmarkers.learn.prediction import predict_run

    return {prediction.id: prediction for prediction in predict_run(run, model)}
