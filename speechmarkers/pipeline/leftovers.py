"""Files outside a run that hold an erased person. The run can find them again without keeping their names."""

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import takewhile

from speechmarkers import storage
from speechmarkers.pipeline.index import Index, Leftover, tag


def remember_leftover(index: Index, person: str, file: str) -> None:
    """Only the part of its path that it shares with the run's is kept as it is."""
    names = file.split("/")
    least = 3 if storage.on_s3(file) else 1
    pairs = zip(names[:-1], index.home.split("/"), strict=False)
    shared = max(len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))), least)
    if (
        leftover := Leftover(person, "/".join(names[:shared]), _steps(names[shared:]))
    ) not in index.leftovers:
        index.leftovers.append(leftover)


def find_leftovers(index: Index, person: str) -> list[str]:
    """Those of the person's that are still there."""

    @cache
    def names_in(folder: str) -> dict[str, str]:
        with suppress(PermissionError):
            return {tag("name", posixpath.basename(one)): one for one in storage.subfolders(folder or "/")}
        return {}

    found = []
    for leftover in (one for one in index.leftovers if one.person == person):
        place: str | None = leftover.root
        for step in leftover.steps:
            place = None if place is None else names_in(place).get(step)
        found += [place] if place else []
    return list(dict.fromkeys(found))


def forget_leftovers(index: Index, rewritten: Iterable[str]) -> None:
    """A file that has been written anew no longer holds the erased."""
    roots = {leftover.root for leftover in index.leftovers}
    gone = {
        (root, _steps(file.removeprefix(f"{root}/").split("/")))
        for file in rewritten
        for root in roots
        if file.startswith(f"{root}/")
    }
    index.leftovers = [one for one in index.leftovers if (one.root, one.steps) not in gone]


def _steps(names: list[str]) -> tuple[str, ...]:
    return tuple(tag("name", name) for name in names)
