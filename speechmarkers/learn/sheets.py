"""Tables of predictions as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from speechmarkers import storage
from speechmarkers.corpora.cells import inert


def write_csv(location: str, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    _write(location, ([inert(cell) for cell in row] for row in [header, *rows]))


def drop_rows(location: str, column: str, values: Iterable[str]) -> None:
    """The other rows stay as they are, letter for letter."""
    header, *rows = csv.reader(io.StringIO(storage.read(location).decode("utf-8-sig"), newline=""))
    at, unwanted = header.index(column), set(map(inert, values))
    if len(kept := [row for row in rows if row[at] not in unwanted]) < len(rows):
        _write(location, [header, *kept])


def _write(location: str, rows: Iterable[Sequence[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    storage.write(location, text.getvalue().encode("utf-8-sig"))
