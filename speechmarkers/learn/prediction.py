"""A model's answer for each recording of a run, or why it gives none."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from speechmarkers.finished import Finished
from speechmarkers.learn.model import Model
from speechmarkers.learn.study import Study

_DRIVERS = 5


@dataclass(frozen=True)
class Prediction:
    id: str
    declined: str | None = None
    label: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    value: float | None = None
    low: float | None = None
    high: float | None = None
    drivers: list[tuple[str, float]] = field(default_factory=list)
    """Positive: towards the label, or towards a higher value."""
    note: str | None = None


def answered(id: str, answer: np.ndarray, classes: list[str]) -> Prediction:
    if not classes:
        value, low, high = answer.tolist()
        return Prediction(id, value=value, low=low, high=high)
    found = dict(zip(classes, answer.tolist(), strict=True))
    return Prediction(id, label=classes[answer.argmax()], probabilities=found)


def cells(prediction: Prediction, classes: list[str]) -> dict[str, Any]:
    """An answer's columns in a table."""
    if not classes:
        return {"value": prediction.value, "low": prediction.low, "high": prediction.high}
    return {"label": prediction.label} | {f"p_{name}": prediction.probabilities.get(name) for name in classes}


def predict_run(run: Finished, model: Model) -> list[Prediction]:
    model.check(run)
    study = Study(run)
    rows, ours = study.rows, model.fingerprint.transcripts
    values, design = study.scores(rows, model.scores), model.covariates.design(rows, len(rows))
    answers = model.machine.answers(values, design, model.limits)
    contributions = model.machine.contributions(values, design)
    trained_on = set(rows["Person"][rows["Mark"].isin(model.marks)])
    found = []
    for at, row in enumerate(rows[["Declined", "Transcripts", "Short", "Person"]].itertuples()):
        if pd.notna(row.Declined):
            found.append(Prediction(row.Index, row.Declined))
        elif row.Transcripts != ours:
            found.append(
                Prediction(row.Index, f"its transcript is {row.Transcripts}, and the model's {ours}")
            )
        else:
            notes = _notes(model, values[at], design[at], row.Short, row.Person in trained_on)
            answer = answered(row.Index, answers[at], model.classes)
            found.append(
                replace(answer, drivers=_drivers(model, contributions[at]), note=" ".join(notes) or None)
            )
    return found


def _drivers(model: Model, contributions: np.ndarray) -> list[tuple[str, float]]:
    largest = np.argsort(-np.abs(contributions))[:_DRIVERS]
    return [(model.scores[at], float(contributions[at])) for at in largest if contributions[at]]


def _notes(
    model: Model, values: np.ndarray, design: np.ndarray, short: bool, trained_on: bool
) -> Iterator[str]:
    if model.note:
        yield model.note
    if trained_on:
        yield "The model was trained on this person, so this is no test of it."
    if short:
        yield "The sample is short, so the answer is less sure."
    never_null = model.machine.features.centre[len(values) :] == 0
    if count := int((np.isnan(values) & never_null).sum()):
        yield (
            f"{count} of the scores are missing here that no training recording lacked. "
            "They are taken as average, which can hide severe impairment."
        )
    if np.isnan(design).any():
        yield f"The {' or '.join(model.covariates.names)} is unknown, so the scores are not adjusted for it."
