"""A run's predictions: the current set, and every earlier one."""

import posixpath
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from speechmarkers import storage
from speechmarkers.learn.sheets import write_csv
from speechmarkers.learn.stored import exists
from speechmarkers.register import Register

_CURRENT, _SHEET, _EARLIER = "predictions.parquet", "predictions.csv", "predictions"
_COLUMNS = ["id", "speaker", "target"]


class History:
    def __init__(self, run: str) -> None:
        self._run = run
        self.register = Register(run, "predictions", self._provably_ours)

    @property
    def begun(self) -> bool:
        """Whether the run has predictions of ours."""
        return _CURRENT in self.register.names and exists(f"{self._run}/{_CURRENT}")

    def model(self) -> str | None:
        """The model that made the current set."""
        table = self._read(_CURRENT) if self.begun else None
        return table["model"][0].as_py() if table else None

    def last_of(self, target: str) -> pa.Table | None:
        tables = filter(None, map(self._read, reversed(self._sets())))
        return next((table for table in tables if target in table["target"][:1].to_pylist()), None)

    def publish(self, table: pa.Table) -> None:
        """The set before is put away first, so that a crash loses neither."""
        there = self._there()
        self.register.claim([_CURRENT, _SHEET], there)
        if _CURRENT in there and (before := self._read(_CURRENT)) and not before.equals(table):
            stems = (posixpath.basename(name).removesuffix(".parquet") for name in there)
            number = 1 + max((int(stem) for stem in stems if stem.isdecimal()), default=0)
            self.register.claim([name := f"{_EARLIER}/{number:05}.parquet"], there)
            self._write(name, before)
        self._write(_CURRENT, table)

    def remove(self, is_theirs: Callable[[str, str | None], bool]) -> None:
        """Takes rows out of every set, by their id and speaker."""
        for name in self._sets():
            if (table := self._read(name)) is None:
                # A damaged set can't be searched, and may still hold them.
                storage.remove([f"{self._run}/{name}"])
                continue
            ids = table["id"].to_pylist()
            theirs = list(map(is_theirs, ids, table["speaker"].to_pylist()))
            if any(theirs) or name == _CURRENT:
                self._write(name, table.filter(pa.array([not one for one in theirs], pa.bool_())))
        if _SHEET in self.register.names and not self.begun:
            storage.remove([f"{self._run}/{_SHEET}"])

    def _there(self) -> list[str]:
        earlier = [file.removeprefix(f"{self._run}/") for file in storage.listing(f"{self._run}/{_EARLIER}")]
        return earlier + [name for name in (_CURRENT, _SHEET) if exists(f"{self._run}/{name}")]

    def _sets(self) -> list[str]:
        """Oldest first."""
        return [name for name in self._there() if name in self.register.names and name != _SHEET]

    def _provably_ours(self) -> Iterator[str]:
        """By their columns."""
        for name in self._there():
            if name.endswith(".parquet") and (table := self._read(name)) is not None:
                if table.column_names[: len(_COLUMNS)] == _COLUMNS and table.column_names[-1] == "model":
                    yield name
            elif name == _SHEET:
                with storage.peek(f"{self._run}/{name}") as content:
                    header = content.read(2**16).decode("utf-8-sig", errors="ignore").partition("\r\n")[0]
                if header.startswith(",".join(_COLUMNS)) and header.endswith(",drivers,note,model"):
                    yield name

    def _read(self, name: str) -> pa.Table | None:
        """None if it is damaged."""
        try:
            return pq.read_table(pa.BufferReader(storage.read(f"{self._run}/{name}")))
        except pa.ArrowInvalid:
            return None

    def _write(self, name: str, table: pa.Table) -> None:
        if name == _CURRENT and _SHEET in self.register.names:
            rows = (row.values() for row in table.to_pylist())
            write_csv(f"{self._run}/{_SHEET}", table.column_names, rows)
        with storage.writing(f"{self._run}/{name}") as file:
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
