"""How good held-out answers are. Each person weighs the same, and intervals resample people."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from speechmarkers.learn.cases import Cases
from speechmarkers.learn.model import COVERAGE

RESAMPLES = 2000
Figures = dict[str, float]
Measure = Callable[[np.ndarray], Figures]
"""From a weight for each row."""


def evaluate(cases: Cases, answers: np.ndarray) -> dict[str, Any]:
    """Of the rows that have an answer. A figure that is not defined is None."""
    target, weight = cases.target, cases.weight * ~np.isnan(answers[:, 0])
    truth, answers = target.truth, np.nan_to_num(answers)
    measure = (
        _classification(truth, answers, target.classes) if target.classes else _regression(truth, answers)
    )
    short = weight * target.rows["Short"].to_numpy()
    found = _with_intervals(measure, weight, cases.person) | {
        "short": _with_intervals(measure, short, cases.person),
        "declined": len(target.declined),
        "declined_reasons": {
            reason: int(count) for reason, count in target.declined["Declined"].value_counts().items()
        },
        "left_out": target.left_out,
    }
    if not target.classes:
        error = np.abs(truth - np.average(truth, weights=weight))
        return found | {"baseline_mae": float(np.average(error, weights=weight)), "interval_level": COVERAGE}
    said, everyone = (
        answers.argmax(axis=1),
        pd.concat([target.rows["Person"][weight > 0], target.declined["Person"]]),
    )
    right = pd.Series(said == truth, target.rows.index).reindex(everyone.index, fill_value=False)
    sureness = answers.max(axis=1)
    gaps = np.bincount(np.minimum(sureness * 10, 9).astype(int), weight * (sureness - (said == truth)))
    return found | {
        "classes": target.classes,
        "confusion": _confusion(truth, said, weight > 0, len(target.classes)).astype(int).tolist(),
        "majority_baseline": float(np.bincount(truth, weight).max() / weight.sum()),
        "accuracy_counting_declined": float(right.groupby(everyone).mean().mean()),
        "calibration_error": float(np.abs(gaps).sum() / weight.sum()),
    }


def _with_intervals(measure: Measure, weight: np.ndarray, person: np.ndarray) -> dict[str, Any]:
    people = np.unique(person[weight > 0])
    counts = {"people": len(people), "recordings": int((weight > 0).sum())}
    if not len(people):
        return counts
    rng, size = np.random.default_rng(0), person.max() + 1
    draws = (np.bincount(rng.choice(people, len(people)), minlength=size)[person] for _ in range(RESAMPLES))
    with np.errstate(invalid="ignore", divide="ignore"):
        figures = measure(weight)
        ends = pd.DataFrame([measure(weight * draw) for draw in draws]).quantile([0.025, 0.975])
    defined = [name for name, value in figures.items() if np.isfinite(value)]
    # Resampling knows nothing of errors that it never saw, so an interval of no width is none.
    intervals = {name: ends[name].tolist() for name in defined if np.ptp(ends[name]) > 1e-9}
    if (accuracy := figures.get("accuracy")) in (0, 1):
        exact = 0.025 ** (1 / len(people))
        intervals["accuracy"] = [exact, 1.0] if accuracy else [0.0, 1 - exact]
    return (
        counts
        | {name: float(value) if name in defined else None for name, value in figures.items()}
        | {"intervals": intervals}
    )


def _confusion(truth: np.ndarray, said: np.ndarray, weight: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(truth * size + said, weight, size**2).reshape(size, size)


def _classification(truth: np.ndarray, answers: np.ndarray, classes: list[str]) -> Measure:
    said = answers.argmax(axis=1)
    squares = ((answers - np.eye(len(classes))[truth]) ** 2).sum(axis=1)

    def measure(weight: np.ndarray) -> Figures:
        table = _confusion(truth, said, weight, len(classes))
        right, support = table.diagonal(), table.sum(axis=1)
        f1, present = 2 * right / (support + table.sum(axis=0)), support > 0
        return {
            "accuracy": right.sum() / support.sum(),
            "balanced_accuracy": (right / support)[present].mean(),
            "weighted_f1": f1[present] @ support[present] / support.sum(),
            "macro_f1": f1[~np.isnan(f1)].mean(),
            "brier": squares @ weight / weight.sum(),
        } | {f"f1_{name}": value for name, value in zip(classes, f1, strict=True)}

    return measure


def _regression(truth: np.ndarray, answers: np.ndarray) -> Measure:
    value, low, high = answers.T

    def measure(weight: np.ndarray) -> Figures:
        share = weight / weight.sum()
        true, said = truth - truth @ share, value - value @ share
        varies = np.ptp(truth[weight > 0]) and np.ptp(value[weight > 0])
        return {
            "pearson": (true * said) @ share / np.sqrt(true**2 @ share * (said**2 @ share))
            if varies
            else np.nan,
            "mae": np.abs(truth - value) @ share,
            "coverage": ((low <= truth) & (truth <= high)) @ share,
        }

    return measure


def doubt(metrics: dict[str, Any]) -> str | None:
    """A sentence for a model whose interval takes in what can be had without the speech."""
    if "mae" in metrics:
        clear = metrics["intervals"].get("mae", [metrics["mae"]])[-1] < metrics["baseline_mae"]
    else:
        least = metrics["intervals"].get("balanced_accuracy", [metrics["balanced_accuracy"]])[0]
        clear = least > 1 / len(metrics["classes"])
    return None if clear else "In its test, the model was not clearly better than guessing."


def shown(metrics: dict[str, Any], name: str) -> str:
    """A figure and its 95% interval."""
    if metrics.get(name) is None:
        return "not defined"
    style, factor = {"pearson": (".3f", 1), "mae": (".2f", 1)}.get(name, (".1f", 100))
    value, *ends = (
        format(factor * one, style) for one in (metrics[name], *metrics["intervals"].get(name, []))
    )
    return f"{value} ({' to '.join(ends)})" if ends else value
