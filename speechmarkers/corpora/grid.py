"""A CSV, TSV or xlsx file as rows of text under a header, whatever stands above it."""

import csv
import datetime
import io
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from speechmarkers import storage
from speechmarkers.errors import UsageError

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_MEGABYTES = 200
_DIALECTS = (
    (",", csv.QUOTE_MINIMAL),
    (";", csv.QUOTE_MINIMAL),
    ("\t", csv.QUOTE_MINIMAL),
    ("\t", csv.QUOTE_NONE),
)

Rows = list[tuple[int, list[str]]]


def read_grid(
    path: str, *keys: str, worksheet: str = "", wanted: Callable[[str], bool] = bool
) -> dict[int, dict[str, str]]:
    """By line number, the rows under the first row that has one of the keys. Column names are in lower case.

    Of a workbook, the worksheet of that name is tried first.
    """
    if not (stat := storage.Files().stat(path)):
        raise UsageError(f"{path}: no such file")
    if stat.size > MAX_MEGABYTES * 2**20:
        raise UsageError(f"{path}: larger than the limit of {MAX_MEGABYTES} MB for a sheet")
    for rows in _worksheets(path, worksheet) if path.lower().endswith(".xlsx") else _dialects(path, keys):
        if (at := _header(rows, keys)) is not None:
            header = [name if wanted(name) else "" for name in map(_column, rows[at][1])]
            return _named(path, header, rows[at], rows[at + 1 :])
    raise UsageError(f"{path}: no row names a column `{'` or `'.join(keys)}`")


def _column(cell: str) -> str:
    return " ".join(cell.casefold().split())


def _header(rows: Rows, keys: tuple[str, ...]) -> int | None:
    return next(
        (at for at, (_, cells) in enumerate(rows) if any(_column(cell) in keys for cell in cells)), None
    )


def _named(
    path: str, header: list[str], title: tuple[int, list[str]], rows: Rows
) -> dict[int, dict[str, str]]:
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise UsageError(f"{path}: two columns are named `{twice[0]}`")
    named = {}
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise UsageError(
                f"{path}, line {line}: more cells than the header has; quote a cell that holds a comma"
            )
        if any(cells) and list(map(_column, cells)) != list(map(_column, title[1])):
            padded = cells + [""] * len(header)
            named[line] = {name: cell for name, cell in zip(header, padded, strict=False) if name}
    return named


def _dialects(path: str, keys: tuple[str, ...]) -> Iterator[Rows]:
    text = storage.read_text(path, 'save it as "CSV UTF-8" or as xlsx')
    broken = None
    for delimiter, quoting in _DIALECTS:
        lines = io.StringIO(text)
        reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)  # type: ignore[arg-type]
        rows: Rows = []
        try:
            rows.extend((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
        except csv.Error as error:
            if _header(rows, keys) is not None:
                broken = f"{path}, line {rows[-1][0] + 1}: can't be read, check its quotation marks ({error})"
        else:
            yield rows
    if broken:
        raise UsageError(broken)


def _worksheets(path: str, first: str) -> Iterator[Rows]:
    from openpyxl import load_workbook

    try:
        workbook = load_workbook(io.BytesIO(storage.read(path)), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        raise UsageError(f"{path}: not an xlsx workbook, or a damaged or password-protected one") from None
    for worksheet in sorted(workbook.worksheets, key=lambda one: _column(one.title) != first):
        worksheet.reset_dimensions()
        yield [(line, [_shown(cell) for cell in cells]) for line, cells in enumerate(worksheet.rows, start=1)]


def _shown(cell: Any) -> str:
    """A cell as its owner sees it: 7 formatted as 000 is 007."""
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) in (int, float) and value == int(value):
        width = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 1
        return str(int(value)).zfill(width)
    return "" if value is None else str(value).strip()
