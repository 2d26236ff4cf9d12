"""The study's page."""

import re
from collections import defaultdict

from speechmarkers.pages import distributions
from speechmarkers.pages.entries import Entry
from speechmarkers.pages.recording_page import Setting
from speechmarkers.pages.rendering import template

_NUMBER = re.compile(r"-?\b\d+(?:\.\d+)?")
FIRST_ROWS = 200
"""The rest are in the page but hidden, since it is laying rows out that takes a browser time."""


def render(entries: list[Entry], flags: dict[str, tuple[int, int]], setting: Setting) -> str:
    """`flags` is, by id, how many scores lie outside the norms' range, and of how many."""
    target = setting.model.target if setting.model else None
    groups = distributions.group_labels(entries, target)
    wanted = dict.fromkeys(filter(None, [*groups[:2], target, "visit", "date"]))
    return template("study").render(
        setting=setting,
        norms=setting.norms,
        name=setting.run.rsplit("/", 1)[-1],
        entries=entries,
        flags=flags,
        first_rows=FIRST_ROWS,
        labels=[name for name in wanted if any(name in entry.labels for entry in entries)],
        people=len({entry.speaker for entry in entries if entry.speaker}),
        seconds=sum({entry.file: entry.duration or 0 for entry in entries}.values()),
        failed=[entry for entry in entries if entry.status != "ok"],
        warned=sum(bool(entry.warnings) for entry in entries),
        warnings=_by_kind(entries),
        groupings=distributions.groupings(entries, groups),
    )


def _by_kind(entries: list[Entry]) -> list[tuple[str, list[tuple[Entry, str]]]]:
    """Warnings that differ only in their numbers are one kind. Each comes with its own numbers."""
    kinds = defaultdict(list)
    for entry in entries:
        for sentence in entry.warnings:
            kinds[_NUMBER.sub("…", sentence)].append((entry, ", ".join(_NUMBER.findall(sentence))))
    return sorted(kinds.items(), key=lambda kind: (-len(kind[1]), kind[0]))
