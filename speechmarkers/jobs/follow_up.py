"""What depends on a run's tables: refitted norms and models, predictions, and the report."""

import logging
import posixpath
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler

from speechmarkers import storage
from speechmarkers.errors import UsageError
from speechmarkers.jobs.report import Shown, embedding_of, newest_usable, still_usable, write_report
from speechmarkers.pages.sound import Embedding
from speechmarkers.pipeline.publish import Mapper
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.store import key_of


@dataclass(frozen=True)
class Wanted:
    report: bool = True
    refit: bool = False
    given: dict[str, str] = field(default_factory=dict)
    """The "norms" and the "model" of this call, which must work. Earlier ones may have ceased to."""
    predictions: bool = True


@dataclass
class _Outcome:
    applied: dict[str, str]
    notes: list[str] = field(default_factory=list)
    changed: dict[str, str] = field(default_factory=dict)


def follow_up(folder: RunFolder, mapper: Mapper, run: Run, wanted: Wanted) -> None:
    """All of this reads whole tables, so a worker does it, and only if anything has changed."""
    index = folder.index

    def state(applied: dict[str, str]) -> str:
        files = [file for name in applied.values() if name for file in (name, f"{name}/model.json")]
        files += [
            f"{folder.path}/{name}"
            for name in ("report/index.html", "predictions.parquet", "predictions.csv")
        ]
        fitted, known = storage.listing(f"{folder.path}/fitted"), storage.Files()
        stats = [known.stat(file) for file in files]
        wishes = (wanted.report, wanted.predictions, wanted.refit and bool(fitted), index.embedded)
        return key_of(index.published, applied, wishes, stats, fitted)

    applied = index.applied | wanted.given
    if state(applied) != index.reported:
        [outcome] = mapper(_conclude, [(folder.path, applied, wanted, embedding_of(index))])
        run.notes, run.changed_predictions = run.notes + outcome.notes, outcome.changed
        index.applied, index.reported = outcome.applied, state(outcome.applied)
        folder.save()
    run.report = f"{run.path}/report/index.html" if wanted.report else None


def _conclude(task: tuple[str, dict[str, str], Wanted, Embedding | None]) -> _Outcome:
    run, applied, wanted, embedding = task
    outcome = _Outcome(dict(applied))
    if wanted.refit and storage.listing(f"{run}/fitted"):
        outcome.notes += _refit(run)
    predictor = wanted.given.get("model") or _predictor(run, applied.get("model"))
    if predictor:
        outcome.applied.setdefault("model", predictor)
    usable, notes = still_usable(
        run, {name: one for name, one in outcome.applied.items() if name not in wanted.given}
    )
    usable |= {name: newest_usable(run, name, location) for name, location in wanted.given.items()}
    outcome.applied |= usable
    outcome.notes += notes
    if predictor and wanted.predictions:
        _predict(run, predictor, outcome, must_work="model" in wanted.given)
    if wanted.report:
        written = write_report(run, Shown(usable.get("norms"), usable.get("model"), embedding))
        outcome.notes += [f"Not embedded: {cause}" for cause in written.not_embedded.values()]
    return outcome


def _predictor(run: str, shown: str | None) -> str | None:
    """The model whose predictions the run has. They must not outlive the scores that they came from."""
    if not storage.stat(f"{run}/predictions.parquet"):
        return None
    from speechmarkers.learn.history import History

    if not (history := History(run)).begun:
        return None
    model = history.model()
    # The report's model has been followed if the project moved, and the table's has not.
    moved = model and shown and posixpath.basename(model) == posixpath.basename(shown)
    if not model or (moved and not storage.stat(f"{model}/model.json")):
        return shown
    return model


def _predict(run: str, model: str, outcome: _Outcome, must_work: bool) -> None:
    from speechmarkers.jobs.fitted import latest
    from speechmarkers.jobs.predict import write_predictions

    try:
        outcome.changed = write_predictions(run, latest(run, model)).changed
    except UsageError as error:
        if must_work:
            raise
        outcome.notes = [note for note in outcome.notes if not note.endswith(str(error))]
        outcome.notes.append(f"The model can't be applied, so the predictions are old: {error}")


def _refit(run: str) -> list[str]:
    from speechmarkers.jobs import fitted

    log, failures = logging.getLogger(fitted.__name__), BufferingHandler(10_000)
    log.addHandler(failures)
    try:
        renewed = [f"Refitted {old} as {new}." for old, new in fitted.refit(run).items()]
    finally:
        log.removeHandler(failures)
    return renewed + [record.getMessage() for record in failures.buffer]
