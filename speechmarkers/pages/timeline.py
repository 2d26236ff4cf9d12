"""When the participant spoke, paused and stumbled, as the shapes of a drawing in rows."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from speechmarkers.pages.entries import Row, Speech
from speechmarkers.pages.wording import clock
from speechmarkers.records import Kind

WIDTH, ROW = 800, 58
_MOST_ROWS = 8
_STEPS = [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200]
"""Seconds from tick to tick. A row has six at most."""
_BARS = {"speech": (20, 14), "unintelligible": (20, 14), "pause": (25, 4)}
_MARKS = {
    Kind.FILLER: "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
    Kind.REPETITION: "m-3.5-3h7l-3.5 6z",
}


@dataclass(frozen=True)
class Timeline:
    row_seconds: int
    height: int
    paths: dict[str, str]
    ticks: list[tuple[float, int, str]]
    tasks: list[tuple[float, int, str]]


def draw(speech: Speech, duration: float | None) -> Timeline | None:
    words = [word for word in speech.words if word["start"] is not None and word["end"] is not None]
    if not words:
        return None
    seconds = max(duration or 0, max(word["end"] for word in words), 1)
    fitting = (step for step in _STEPS if seconds <= 6 * step * (1 if step < 10 else _MOST_ROWS))
    step = next(fitting, math.ceil(seconds / 3600) * 600)
    row_seconds = min(6, math.ceil(seconds / step)) * step

    def place(time: float) -> tuple[float, int]:
        row, rest = divmod(time, row_seconds)
        return round(rest / row_seconds * WIDTH, 1), int(row) * ROW

    paths = defaultdict(list)
    pauses = [("pause", pause["start"], pause["end"]) for pause in speech.pauses]
    for kind, start, end in [*_stretches(words), *pauses]:
        top, height = _BARS[kind]
        for since, until in _by_row(start, end, row_seconds):
            (x, y), length = place(since), max((until - since) / row_seconds * WIDTH, 0.5)
            paths[kind].append(f"M{x} {y + top}h{length:.1f}v{height}h-{length:.1f}z")
    for word in words:
        if mark := _MARKS.get(word["kind"]):
            x, y = place((word["start"] + word["end"]) / 2)
            paths[word["kind"]].append(f"M{x} {y + 15}{mark}")
    starts = [(task, next(group)["start"]) for task, group in groupby(words, itemgetter("task")) if task]
    return Timeline(
        row_seconds,
        math.ceil(seconds / row_seconds) * ROW,
        {kind: "".join(parts) for kind, parts in paths.items()},
        [(*place(time), clock(time)) for time in range(0, math.ceil(seconds), step)],
        _fitted([(*place(start), task) for task, start in starts]),
    )


def _stretches(words: list[Row]) -> list[tuple[str, float, float]]:
    """Words that follow each other closely are one bar."""
    found: list[tuple[str, float, float]] = []
    for word in words:
        kind = "unintelligible" if word["kind"] == Kind.UNINTELLIGIBLE else "speech"
        joins = found and found[-1][0] == kind and 0 <= word["start"] - found[-1][2] + 0.01 < 0.25
        found.append((kind, found.pop()[1] if joins else word["start"], word["end"]))
    return found


def _by_row(start: float, end: float, row_seconds: int) -> Iterator[tuple[float, float]]:
    while start < end:
        until = min((start // row_seconds + 1) * row_seconds, end)
        yield start, until
        start = until


def _fitted(names: list[tuple[float, int, str]]) -> list[tuple[float, int, str]]:
    """Each task's name, cut to the room before the next one."""
    fitted = []
    for (x, y, name), after in zip(names, [*names[1:], None], strict=False):
        room = int(((after[0] if after and after[1] == y else WIDTH) - x - 4) / 6)
        fitted.append((x, y, name if len(name) <= room else f"{name[: room - 1]}…" if room > 1 else ""))
    return fitted
