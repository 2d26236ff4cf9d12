"""Scores against norms, and what chance alone would make of them."""

import math
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from speechmarkers.pages import wording
from speechmarkers.pages.entries import Entry, Part
from speechmarkers.scores import SCORES
from speechmarkers.scores.analysis import in_whole

if TYPE_CHECKING:
    from speechmarkers.learn.norms import Deviation, Norms

UNMARKED = "not marked"
"""What norms give as their task where their run marks none."""
OUTSIDE = 0.05
"""The share of the norms' own speakers who lie outside a score's range."""
_FAR = 4
"""Standard deviations."""
LOW, HIGH = 54, 126
"""Where the range is drawn, in a plot that is 180 wide."""


class Cell(NamedTuple):
    value: float | None
    deviation: "Deviation | None" = None
    side: str = ""
    """"above" or "below", where the value is outside the range."""

    def place(self, value: float) -> int:
        assert self.deviation
        low, high = self.deviation.low, self.deviation.high
        share = (value - low) / (high - low) if high > low else 0.5 + 2 * ((value > high) - (value < low))
        return round(min(max(LOW + share * (HIGH - LOW), 7), 173))


@dataclass(frozen=True)
class Column:
    """The scores of a recording or a task, against the norms for just that, if there are any."""

    task: str | None
    short: bool
    cells: dict[str, Cell]
    compared: int
    flagged: list[str]
    """The furthest out first, and last those whose distance can't be told."""

    @property
    def expected(self) -> str:
        return f"about {by_chance}" if (by_chance := round(self.compared * OUTSIDE)) else "0 or 1"

    @property
    def within_chance(self) -> bool:
        return len(self.flagged) <= most_by_chance(self.compared)

    @property
    def far(self) -> list[str]:
        """Worth naming even among as few flags as chance gives."""
        return [name for name in self.flagged if _distance(self.cells[name]) >= _FAR]

    @property
    def beyond_all(self) -> list[str]:
        """Flagged scores in which the norms' speakers don't differ at all."""
        return [name for name in self.flagged if (at := self.cells[name].deviation) and math.isinf(at.z)]


def _distance(cell: Cell) -> float:
    """In standard deviations; 0 against norms with no spread, where one filler would be infinitely far."""
    return abs(cell.deviation.z) if cell.deviation and math.isfinite(cell.deviation.z) else 0


def column(entry: Entry, part: Part, norms: "Norms | None") -> Column:
    values, deviations = part.values(), None
    if norms and entry.scored:
        labels = entry.labels | {"transcript_source": entry.transcript_source}
        deviations = norms.compare(values, task=part.task, short=part.short, labels=labels)
    found = deviations or {}
    cells = {name: _cell(value, found.get(name)) for name, value in values.items()}
    flagged = sorted((name for name in found if cells[name].side), key=lambda name: -_distance(cells[name]))
    return Column(part.task, part.short, cells, len(found), flagged)


def main_column(entry: Entry, norms: "Norms | None", method: str) -> Column | None:
    """The whole recording's, against norms only if their people did just what it holds."""
    if entry.whole is None:
        return None
    if len(entry.tasks) == 1 and entry.tasks[0].values()["words"] == entry.whole.values()["words"]:
        return column(entry, entry.tasks[0], norms)
    tasks = ", ".join(str(part.task) for part in entry.tasks if in_whole(part.task, method)) or UNMARKED
    same = norms and set(tasks.casefold().split(", ")) == set(norms.task.casefold().split(", "))
    return column(entry, entry.whole, norms if same else None)


def _cell(value: float | None, deviation: "Deviation | None") -> Cell:
    if value is None or deviation is None:
        return Cell(value)
    return Cell(value, deviation, "below" if value < deviation.low else "above" * (value > deviation.high))


@cache
def most_by_chance(compared: int) -> int:
    """The flags that 95% of typical speakers stay within, if the scores were independent."""
    total = 0.0
    for count in range(compared):
        total += math.comb(compared, count) * OUTSIDE**count * (1 - OUTSIDE) ** (compared - count)
        if total >= 0.95:
            return count
    return compared


@cache
def by_category() -> dict[str, list[str]]:
    return {
        heading: [name for name, score in SCORES.items() if score.category is category]
        for category, heading in wording.CATEGORIES.items()
    }
