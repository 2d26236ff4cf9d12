"""A run's notes of what was fitted on it, so that it can be fitted again, or marked when someone leaves."""

import re
from collections.abc import Iterable
from typing import Any, Literal

import pandas as pd

from speechmarkers import storage
from speechmarkers.learn.stored import Stored, digest, load, save
from speechmarkers.learn.study import Study
from speechmarkers.people import person_key

_NOTE_NAME = re.compile(r"/(norms|model)-[0-9a-f]{16}\.json$")


class Note(Stored, kw_only=True, tag="note"):
    """Its `stamp` is that of the file, which shows whether another has been put in its place."""

    what = "a note of what was fitted"
    fitted: Literal["norms", "model"]
    location: str
    options: dict[str, Any]
    whom: list[str]
    """Digests of the people and of their recordings' ids."""
    seen: str = ""
    """A digest of the inputs when `refit` last found it up to date."""
    newer: str | None = None
    missed: bool = False
    """`erase` could not find it, and has said so."""


class Notes:
    """What lies inside the run is noted by its path from there, so that a run can be moved."""

    def __init__(self, run: storage.Given) -> None:
        self.run = storage.locate(run)

    def all(self) -> list[Note]:
        files = (file for file in storage.listing(f"{self.run}/fitted") if _NOTE_NAME.search(file))
        return list(storage.at_once(lambda file: load(file, Note), files))

    def newest(self, location: str) -> str | None:
        """Of its versions. None if nothing of this run's was stored there."""
        newer = {self.full(note.location): note.newer for note in self.all()}
        if location not in newer:
            return None
        while following := newer.pop(location, None):
            location = self.full(following)
        return location

    def put(self, note: Note) -> None:
        save(self._file(note), note)

    def move(self, note: Note, location: str) -> None:
        earlier, note.location = self._file(note), self.short(location)
        self.put(note)
        storage.remove([earlier])

    def _file(self, note: Note) -> str:
        return f"{self.run}/fitted/{note.fitted}-{digest(note.location)}.json"

    def short(self, location: str) -> str:
        return location.removeprefix(f"{self.run}/")

    def full(self, location: str) -> str:
        return location if storage.on_s3(location) else storage.locate(location, self.run)


def leave_note(
    study: Study,
    fitted: Literal["norms", "model"],
    location: str,
    stamp: str,
    options: dict,
    rows: pd.DataFrame,
) -> None:
    notes = Notes(study.run.path)
    files = {name: notes.short(options[name]) for name in ("labels", "norms") if options.get(name)}
    whom = sorted(hashed(rows["speaker"].dropna(), rows.index))
    try:
        notes.put(
            Note(
                stamp=stamp, fitted=fitted, location=notes.short(location), options=options | files, whom=whom
            )
        )
    except OSError as error:
        study.warnings.append(
            f"{notes.run} can't be written to ({error.strerror}), so `erase` won't know of this."
        )


def hashed(speakers: Iterable[str], ids: Iterable[str]) -> set[str]:
    return {digest("person", person_key(one)) for one in speakers} | {digest("id", one) for one in ids}
