"""`train`: a classifier or a regression for one label, tested on people whom it has not heard."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd

from speechmarkers import storage
from speechmarkers.errors import UsageError
from speechmarkers.finished import Finished
from speechmarkers.learn import stored
from speechmarkers.learn.cases import from_controls, from_file, gather
from speechmarkers.learn.features import Style
from speechmarkers.learn.folds import by_person
from speechmarkers.learn.metrics import doubt, evaluate, shown
from speechmarkers.learn.model import MODEL_FILE, Model, model_folder
from speechmarkers.learn.norms import load_norms
from speechmarkers.learn.notes import leave_note
from speechmarkers.learn.options import Filters, Names, filters_of, names_of
from speechmarkers.learn.prediction import Prediction, answered, cells
from speechmarkers.learn.sheets import write_csv
from speechmarkers.learn.study import COMPARABLE, PAPER, Study
from speechmarkers.learn.targets import read_target, warn_of_copies
from speechmarkers.learn.training import Trainer


class Options(msgspec.Struct):
    target: str
    labels: str | None
    norms: str | None
    classes: list[str]
    features: Style
    scores: Literal["all", "paper"]
    folds: int | None
    where: list[str]
    controls: list[str]
    adjust: list[str]


@dataclass(frozen=True)
class Trained:
    path: str
    metrics: dict[str, Any]
    warnings: list[str]

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        found = self.metrics
        yield f"A model of `{found['target']}` from {found['people']} people: {self.path}"
        yield f"Norms: {found['norms']}."
        yield f"Tested by {found['validation']}, with 95% intervals:"
        names = ["accuracy", "balanced_accuracy", "weighted_f1", "macro_f1", "pearson", "mae", "coverage"]
        names = [name for name in names if name in found]
        yield from (f"  {name:18}{shown(found, name)}" for name in names)
        if "majority_baseline" in found:
            yield f"Always naming the commonest class is {found['majority_baseline']:.1%} right."
        else:
            yield f"Always giving the mean has an mae of {found['baseline_mae']:.2f}."
        if short := found["short"]["recordings"]:
            name = "accuracy" if "accuracy" in found else "mae"
            yield f"Short samples ({short}): {name} {shown(found['short'], name)}."
        yield from (f"Declined ({count}): {why}." for why, count in found["declined_reasons"].items())
        if found["declined"] and "accuracy" in found:
            yield f"With the declined counted as wrong, {found['accuracy_counting_declined']:.1%} are right."
        yield from (f"Left out ({count}): {why}." for why, count in found["left_out"].items())
        yield from (f"Warning: {warning}" for warning in [doubt(found), *self.warnings] if warning)


class Training:
    """The data as the run's tables give them now, checked but not yet learnt from."""

    def __init__(self, run: storage.Given, **given: Any) -> None:
        self._options = options = _checked(given)
        self._study = study = Study(Finished(run), options.labels)
        pool = study.matching(options.where)
        target = read_target(study, options.target, pool, options.classes)
        warn_of_copies(study, target)
        self._folds = by_person(target.rows["Person"].to_numpy(), target.truth, options.folds)
        if options.norms:
            self._reference = from_file(study, target, load_norms(options.norms), options.norms)
        else:
            self._reference = from_controls(
                study, target, pool, options.controls, options.adjust, self._folds
            )
        self._cases = gather(
            study, target, PAPER if options.scores == "paper" else COMPARABLE, self._reference
        )
        self._fingerprint = study.fingerprint(target.rows)
        recipe = [options.target, options.features, options.folds]
        self.stamp = stored.digest(self._cases.stamp, self._fingerprint, recipe)

    def store(self, out: str) -> Trained:
        target, trainer = self._cases.target, Trainer(self._cases, self._options.features)
        answers = trainer.held_out(self._folds)
        metrics = self._about() | evaluate(self._cases, answers)
        heard = self._heard()
        model = Model(
            stamp=self.stamp,
            target=target.name,
            classes=target.classes,
            limits=target.limits,
            note=" ".join(filter(None, [doubt(metrics), target.note])) or None,
            fingerprint=self._fingerprint,
            metrics=metrics,
            scores=self._cases.scores,
            covariates=self._reference.covariates,
            machine=trainer.fit(np.empty(0, int)),
            marks=sorted(target.rows["Mark"]),
        )
        leave_note(self._study, "model", out, self.stamp, msgspec.to_builtins(self._options), heard)
        stored.save(f"{out}/{MODEL_FILE}", model)
        stored.save(f"{out}/metrics.json", metrics)
        rows = list(self._held_out(answers))
        write_csv(f"{out}/predictions.csv", list(rows[0]), (row.values() for row in rows))
        return Trained(out, metrics, self._study.warnings)

    def _about(self) -> dict[str, Any]:
        each = len(self._folds) == self._cases.target.rows["Person"].nunique()
        return {
            "format": stored.FORMAT,
            "target": self._cases.target.name,
            "features": self._options.features,
            "scores": self._options.scores,
            "norms": self._reference.source,
            "validation": "leaving one person out" if each else f"{len(self._folds)} folds of people",
        }

    def _heard(self) -> pd.DataFrame:
        """Those whom it learns from, and those of this run who are in its norms."""
        rows, fixed = self._study.rows, self._reference.fixed
        in_norms = rows[rows["Mark"].isin(fixed.marks)] if fixed else self._reference.controls
        return pd.concat([self._cases.target.rows, in_norms])

    def _held_out(self, answers: np.ndarray) -> Iterator[dict[str, Any]]:
        target, weight = self._cases.target, self._cases.weight
        fold_of = {at: number for number, fold in enumerate(self._folds, 1) for at in fold.tolist()}
        everyone = pd.concat([target.rows, target.declined])[["speaker", "Truth", "Short", "Declined"]]
        for at, (id, speaker, truth, short, declined) in enumerate(everyone.itertuples()):
            found = answered(id, answers[at], target.classes) if at in fold_of else Prediction(id, declined)
            yield {"id": id, "speaker": speaker, "truth": truth, **cells(found, target.classes)} | {
                "declined": found.declined,
                "short": short,
                "fold": fold_of.get(at),
                "weight": weight[at] if at in fold_of else 0,
            }


def train(
    run: storage.Given,
    target: str,
    out: storage.Given,
    *,
    labels: storage.Given | None = None,
    norms: storage.Given | None = None,
    classes: Names = None,
    features: Style = "signed",
    scores: Literal["all", "paper"] = "all",
    folds: int | None = None,
    where: Filters = None,
    controls: Filters = None,
    adjust: Names = None,
) -> Trained:
    """Writes model.json, metrics.json and predictions.csv into the folder `out`."""
    folder = model_folder(out)
    if stored.exists(folder):
        raise UsageError(f"{folder}: a file; a model is a folder")
    if stored.exists(f"{folder}/{MODEL_FILE}"):
        stored.load(f"{folder}/{MODEL_FILE}", Model, even_stale=True)
    elif any(stored.exists(f"{folder}/{name}") for name in ("run.json", "metrics.json", "predictions.csv")):
        raise UsageError(f"{folder}: holds a run or other results; give the model a folder of its own")
    return Training(
        run,
        target=target,
        labels=labels and storage.locate(labels),
        norms=norms and storage.locate(norms),
        classes=names_of(classes),
        features=features,
        scores=scores,
        folds=folds,
        where=filters_of(where),
        controls=filters_of(controls),
        adjust=names_of(adjust),
    ).store(folder)


def _checked(given: dict[str, Any]) -> Options:
    try:
        options = msgspec.convert(given, Options)
    except msgspec.ValidationError as error:
        raise UsageError(f"wrong option: {error}") from None
    if options.folds is not None and options.folds < 2:
        raise UsageError("--folds must be 2 or more; leave it out to hold out one person at a time")
    if options.norms and (options.controls or options.adjust):
        raise UsageError(
            "--controls and --adjust make norms from the study itself, so they don't go with --norms"
        )
    return options
