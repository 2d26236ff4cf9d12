"""A run's predictions: the current set, and every earlier one."""

import posixpath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from speechmarkers import storage
from speechmarkers.errors import UsageError
from speechmarkers.learn.sheets import write_csv
from speechmarkers.learn.stored import exists


class History:
    def __init__(self, run: str) -> None:
        self.current, self._folder = f"{run}/predictions.parquet", f"{run}/predictions"

    def last_of(self, target: str) -> pa.Table | None:
        tables = map(_read, reversed(self._sets()))
        return next((table for table in tables if target in table["target"][:1].to_pylist()), None)

    def publish(self, table: pa.Table) -> None:
        """The set before is put away first, so that a crash loses neither."""
        if exists(self.current) and not (before := _read(self.current)).equals(table):
            stems = (posixpath.basename(file).removesuffix(".parquet") for file in self._sets())
            number = 1 + max((int(stem) for stem in stems if stem.isdecimal()), default=0)
            self._write(f"{self._folder}/{number:05}.parquet", before)
        self._write(self.current, table)

    def remove(self, speaker: str, ids: list[str]) -> set[str]:
        """Gives the ids that were found."""
        removed: set[str] = set()
        for file in self._sets():
            table = _read(file)
            named = pc.is_in(table["id"], pa.array(ids, pa.string()))
            theirs = pc.or_(named, pc.fill_null(pc.equal(table["speaker"], speaker), False))
            if found := table["id"].filter(theirs).to_pylist():
                self._write(file, table.filter(pc.invert(theirs)))
            removed.update(found)
        return removed

    def _sets(self) -> list[str]:
        """Oldest first."""
        earlier = [file for file in storage.listing(self._folder) if file.endswith(".parquet")]
        return earlier + [self.current] * exists(self.current)

    def _write(self, location: str, table: pa.Table) -> None:
        if location == self.current:
            rows = (row.values() for row in table.to_pylist())
            write_csv(location.removesuffix("parquet") + "csv", table.column_names, rows)
        with storage.writing(location) as file:
            pq.write_table(table, file)


def changes(before: pa.Table | None, after: pa.Table) -> dict[str, str]:
    """By id, where the answer itself differs: the label, the number as it is printed, or being declined."""
    if before is None:
        return {}
    old, new = ({row["id"]: answer_of(row) for row in table.to_pylist()} for table in (before, after))
    return {
        id: f"was {old[id]}, is now {answer}" if id in old else f"new: {answer}"
        for id, answer in new.items()
        if old.get(id) != answer
    } | {id: f"was {answer}, and is no longer in the run" for id, answer in old.items() if id not in new}


def answer_of(row: dict[str, Any]) -> str:
    return "declined" if row["declined"] else row.get("label") or rounded(row["value"])


def rounded(value: float) -> str:
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def _read(location: str) -> pa.Table:
    try:
        return pq.read_table(pa.BufferReader(storage.read(location)))
    except pa.ArrowInvalid:
        raise UsageError(f"{location}: damaged; move it away, and `predict` starts a new one") from None
