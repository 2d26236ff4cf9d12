"""Writes a run's report: HTML that works offline and prints well."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from speechmarkers import storage
from speechmarkers.finished import Finished
from speechmarkers.pages.entries import read_entries, voices_by_recording
from speechmarkers.pages.folder import INDEX, PAGES, Folder, digest
from speechmarkers.pages.recording_page import Setting
from speechmarkers.pages.rendering import design_digest
from speechmarkers.pages.visits import Visits
from speechmarkers.pages.wording import counted
from speechmarkers.pages.writer import Writer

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

    def __str__(self) -> str:
        counts = f"{counted(self.pages, 'page')}, {self.written:,} written"
        removed = f", {self.removed:,} removed" if self.removed else ""
        lacking = [f"Not embedded: {cause}" for _, cause in sorted(self.not_embedded.items())]
        return "\n".join([*lacking, f"Report: {self.index} ({counts}{removed})"])


def report(
    run: storage.Given,
    *,
    norms: storage.Given | None = None,
    model: storage.Given | None = None,
    embed_audio: bool = False,
) -> Report:
    """Writes RUN/report: a page for each recording and one for the study. Leaves alone what is up to date."""
    finished = Finished(run)
    about = finished.about
    its_norms = _norms(norms, finished) if norms is not None else None
    its_model = _model(model, finished) if model is not None else None
    folder = Folder(finished.path)
    index = f"{folder.path}/{INDEX}"
    # Embedded audio can change while the tables don't, and format 1 doesn't say when they do.
    key = None if embed_audio or "published" not in about else _key(finished, its_norms, its_model)
    if pages := folder.up_to_date(key):
        return Report(index, pages)
    entries = read_entries(finished)
    predictions = _predictions(finished, its_model) if its_model and entries else {}
    setting = Setting(
        finished.path, about, its_norms, its_model, predictions, Visits(entries), voices_by_recording(entries)
    )
    removed = folder.keep_only([INDEX, *(f"{PAGES}/{entry.page}" for entry in entries)])
    writer = Writer(finished, folder, setting, embed_audio)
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
def _norms(location: storage.Given, run: Finished) -> "Norms":
    from speechmarkers.learn.norms import load_norms

    (norms := load_norms(location)).check(run)
    return norms


def _model(location: storage.Given, run: Finished) -> "Model":
    from speechmarkers.learn.model import load_model

    (model := load_model(location)).check(run)
    return model


def _predictions(run: Finished, model: "Model") -> "dict[str, Prediction]":
    from speechmarkers.learn.prediction import predict_run

    return {prediction.id: prediction for prediction in predict_run(run, model)}
