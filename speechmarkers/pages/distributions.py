"""Each score's spread in the study's groups, as box plots."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from speechmarkers.pages import wording
from speechmarkers.pages.entries import Entry
from speechmarkers.records import Label
from speechmarkers.scores import SCORES

_MOST_GROUPS, _MOST_LABELS = 12, 3
_FEWEST_FOR_A_BOX = 5
_USUAL = ["group", "subtype"]
_UNLABELLED = "(no label)"


class Box(NamedTuple):
    group: str
    size: int
    median: float | None
    places: list[float]
    """In percent of the axis: percentiles 5, 25, 50, 75 and 95, or else each of too few values."""


class Plot(NamedTuple):
    boxes: list[Box]
    low: float
    high: float


@dataclass(frozen=True)
class Grouping:
    label: str | None
    plots: dict[str, Plot]


def group_labels(entries: list[Entry], target: str | None) -> list[str]:
    """The labels that part the study into a few groups: the model's, the usual ones, then others in text."""
    values: dict[str, set[Label]] = defaultdict(set)
    for entry in entries:
        for name, value in entry.labels.items():
            if len(values[name]) <= _MOST_GROUPS:
                values[name].add(value)
    first = [name for name in [target, *_USUAL] if name and values.get(name)]
    others = [
        name
        for name, found in values.items()
        if 1 < len(found) <= len(entries) / 2 and all(isinstance(value, str) for value in found)
    ]
    few = [name for name in dict.fromkeys([*first, *others]) if len(values[name]) <= _MOST_GROUPS]
    return few[:_MOST_LABELS]


def groupings(entries: list[Entry], labels: list[str]) -> list[Grouping]:
    counted = [entry for entry in entries if entry.scored and entry.chosen]
    names: list[str | None] = [*labels] or [None]
    return [_grouping(counted, label) for label in names] if len(counted) > 1 else []


def _grouping(entries: list[Entry], label: str | None) -> Grouping:
    members = defaultdict(list)
    for entry in entries:
        members[(wording.label(entry.labels.get(label)) or _UNLABELLED) if label else "all"].append(entry)
    order = sorted(members, key=lambda group: (group == _UNLABELLED, wording.natural(group)))
    numbers = {group: _comparable(members[group]) for group in order}
    plots = {
        name: _plot(
            {group: found[:, place][np.isfinite(found[:, place])] for group, found in numbers.items()}
        )
        for place, name in enumerate(SCORES)
    }
    return Grouping(label, {name: plot for name, plot in plots.items() if plot})


def _comparable(entries: list[Entry]) -> np.ndarray:
    """Short samples would make a group differ in the scores that depend on length."""
    numbers = np.array([entry.whole.numbers for entry in entries if entry.whole])
    short, by_length = [entry.too_short for entry in entries], [score.by_length for score in SCORES.values()]
    return np.where(np.outer(short, by_length), np.nan, numbers)


def _plot(groups: dict[str, np.ndarray]) -> Plot | None:
    marks = {
        group: np.percentile(values, [5, 25, 50, 75, 95]) if len(values) >= _FEWEST_FOR_A_BOX else values
        for group, values in groups.items()
    }
    if not len(drawn := np.concatenate(list(marks.values()))):
        return None
    low, high = float(drawn.min()), float(drawn.max())
    boxes = [
        Box(
            group,
            len(values),
            float(np.median(values)) if len(values) else None,
            np.round(3 + 94 * (marks[group] - low) / ((high - low) or 1), 1).tolist(),
        )
        for group, values in groups.items()
    ]
    return Plot(boxes, low, high)
