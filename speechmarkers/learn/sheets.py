"""Tables of predictions as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from speechmarkers import storage
from speechmarkers.corpora.cells import inert
from speechmarkers.errors import UsageError


def write_csv(location: str, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    _write(location, ([inert(cell) for cell in row] for row in [header, *rows]))


def drop_rows(location: str, is_theirs: Callable[[str, str | None], bool]) -> None:
    """By their `id` and `speaker`. The other rows stay as they are, letter for letter."""
    try:
        header, *rows = csv.reader(io.StringIO(storage.read(location).decode("utf-8-sig"), newline=""))
        id, speaker = header.index("id"), header.index("speaker")
        kept = [row for row in rows if not is_theirs(_as_typed(row[id]), _as_typed(row[speaker]) or None)]
    except (ValueError, IndexError, csv.Error):
        raise UsageError("it is no longer as `train` wrote it, so their rows can't be found") from None
    if len(kept) < len(rows):
        _write(location, [header, *kept])


def _as_typed(cell: str) -> str:
    return cell[1:] if inert(cell[1:]) == cell else cell


def _write(location: str, rows: Iterable[Sequence[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    storage.write(location, text.getvalue().encode("utf-8-sig"))
