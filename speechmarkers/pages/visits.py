"""A person's recordings of the same task, in order."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from speechmarkers.pages import wording
from speechmarkers.pages.entries import Entry, Part

MOST = 6
"""A speaker in a parliament has hundreds. A page shows the nearest."""
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Visit(NamedTuple):
    entry: Entry
    part: Part

    @property
    def when(self) -> str:
        visit, date = (wording.label(self.entry.labels.get(name)) for name in ("visit", "date"))
        visit = f"visit {visit}" if visit.isdigit() else visit
        return ", ".join(filter(None, [visit, date.removesuffix(" 00:00:00")]))


@dataclass(frozen=True)
class Series:
    task: str | None
    shown: list[Visit]
    total: int
    order: str


class Visits:
    def __init__(self, entries: list[Entry]) -> None:
        found = defaultdict(list)
        for entry in entries:
            for key, part in _keys(entry):
                found[key].append(Visit(entry, part))
        self._series = {key: _ordered(visits) for key, visits in found.items() if len(visits) > 1}
        self._places = {
            (key, visit.entry.id): place
            for key, (visits, _) in self._series.items()
            for place, visit in enumerate(visits)
        }

    def of(self, entry: Entry) -> Iterator[Series]:
        for key, part in _keys(entry):
            if key in self._series:
                visits, order = self._series[key]
                first = max(min(self._places[key, entry.id] - MOST // 2, len(visits) - MOST), 0)
                yield Series(part.task, visits[first : first + MOST], len(visits), order)


def _keys(entry: Entry) -> Iterator[tuple[tuple, Part]]:
    """Recordings with no task marked count as the same task, unless the sheet gives them other prompts."""
    if entry.speaker and entry.chosen and entry.scored and entry.whole:
        for part in entry.tasks or [entry.whole]:
            yield (entry.speaker, part.task, None if part.task else entry.labels.get("prompt_id")), part


def _ordered(visits: list[Visit]) -> tuple[list[Visit], str]:
    """A date in another form than 2024-03-01 doesn't say which of its numbers is the month."""

    def texts(name: str) -> list[str]:
        return [wording.label(visit.entry.labels.get(name)) for visit in visits]

    dated = all(map(_ISO_DATE.match, texts("date")))
    order = "date" if dated else "visit" if all(texts("visit")) else "name"

    def key(visit: Visit) -> tuple:
        label = "" if order == "name" else wording.label(visit.entry.labels[order])
        return wording.natural(label), wording.natural(visit.entry.id)

    return sorted(visits, key=key), order
