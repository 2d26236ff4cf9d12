"""A CSV, TSV or xlsx file as rows of text under a header, whatever stands above it."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from speechmarkers import storage
from speechmarkers.corpora.xlsx import UNCALCULATED, Rows, Worksheet, worksheets
from speechmarkers.errors import UsageError

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_MEGABYTES = 200
_DIALECTS = (
    (",", csv.QUOTE_MINIMAL),
    (";", csv.QUOTE_MINIMAL),
    ("\t", csv.QUOTE_MINIMAL),
    ("\t", csv.QUOTE_NONE),
)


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
    is_workbook = path.lower().endswith(".xlsx")
    for sheet in worksheets(path, worksheet) if is_workbook else map(Worksheet, _dialects(path, keys)):
        if (at := _header(sheet.rows, keys)) is not None:
            line, cells = title = sheet.rows[at]
            _check_calculated(path, line, dict(enumerate(cells, start=1)))
            header = [name if wanted(name) else "" for name in map(_column, cells)]
            return _named(path, header, title, sheet.rows_under(line))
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
            _check_calculated(path, line, named[line])
    return named


def _check_calculated(path: str, line: int, cells: dict[Any, str]) -> None:
    for column, cell in cells.items():
        if cell == UNCALCULATED:
            raise UsageError(
                f"{path}, line {line}: the formula in column `{column}` has no stored value; "
                "open the workbook in a spreadsheet program, and save it again"
            )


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
