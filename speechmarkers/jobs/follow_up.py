"""What depends on a run's tables: refitted norms and models, predictions, and the report."""

import logging
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler

import speechmarkers
from speechmarkers import storage
from speechmarkers.errors import UsageError
from speechmarkers.finished import Finished
from speechmarkers.pipeline.execute import Executor
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.store import key_of


@dataclass(frozen=True)
class Wanted:
    report: bool = True
    refit: bool = False
    given: dict[str, str] = field(default_factory=dict)
    """The "norms" and the "model" of this call, which must work. Earlier ones may have ceased to."""


@dataclass
class _Outcome:
    applied: dict[str, str]
    notes: list[str] = field(default_factory=list)
    changed: dict[str, str] = field(default_factory=dict)


def follow_up(folder: RunFolder, execute: Executor, run: Run, wanted: Wanted) -> None:
    """All of this reads whole tables, so a worker does it, and only if anything has changed."""
    index = folder.index

    def state(applied: dict[str, str]) -> str:
        files = [file for name in applied.values() for file in (name, f"{name}/model.json")]
        files += [f"{folder.path}/report/index.html", f"{folder.path}/predictions.parquet"]
        fitted = storage.listing(f"{folder.path}/fitted")
        stats = [storage.Files().stat(file) for file in files]
        return key_of(index.published, applied, wanted.report, wanted.refit and bool(fitted), stats, fitted)

    applied = index.applied | wanted.given
    if state(applied) != index.reported:
        [outcome] = execute.runner.map(_conclude, [(folder.path, applied, wanted)])
        run.notes, run.changed_predictions = run.notes + outcome.notes, outcome.changed
        index.applied, index.reported = outcome.applied, state(outcome.applied)
        folder.save()
    run.report = f"{run.path}/report/index.html" if wanted.report else None


def _conclude(task: tuple[str, dict[str, str], Wanted]) -> _Outcome:
    run, applied, wanted = task
    outcome = _Outcome(dict(applied))
    if "model" not in wanted.given and storage.Files().stat(f"{run}/predictions.parquet"):
        # Predictions that `predict` left must not outlive the scores that they came from.
        for model in Finished(run).table("predictions", ["model"]).column(0)[:1].to_pylist():
            outcome.applied["model"] = model
    if wanted.refit and storage.listing(f"{run}/fitted"):
        outcome.notes += _refit(run)
    usable = {}
    for name in outcome.applied:
        try:
            outcome.applied[name] = usable[name] = _apply(run, name, outcome)
        except UsageError as error:
            if name in wanted.given:
                raise
            outcome.notes.append(
                f"The {name} can't be applied{', so the predictions are old' * (name == 'model')}: {error}"
            )
    if wanted.report:
        speechmarkers.report(run, norms=usable.get("norms"), model=usable.get("model"))
    return outcome


def _refit(run: str) -> list[str]:
    from speechmarkers.jobs import fitted

    log, failures = logging.getLogger(fitted.__name__), BufferingHandler(10_000)
    log.addHandler(failures)
    try:
        renewed = [f"Refitted {old} as {new}." for old, new in fitted.refit(run).items()]
    finally:
        log.removeHandler(failures)
    return renewed + [record.getMessage() for record in failures.buffer]


def _apply(run: str, name: str, outcome: _Outcome) -> str:
    from speechmarkers.jobs.fitted import latest
    from speechmarkers.learn.norms import load_norms

    newest = latest(run, outcome.applied[name])
    if name == "norms":
        load_norms(newest).check(Finished(run))
    else:
        outcome.changed = speechmarkers.predict(run, newest).changed
    return newest
