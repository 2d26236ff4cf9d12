"""An xlsx workbook's worksheets as rows of text, as their owner sees them."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any
from xml.etree import ElementTree

from speechmarkers import storage
from speechmarkers.errors import UsageError

UNCALCULATED = "\0"
"""Stands for a formula that has no stored value. No cell can hold this character."""
MAX_UNPACKED_MEGABYTES = 1000
_HOURS_AND_MINUTES = re.compile(r"\[?hh?\]?:mm(;@)?", re.IGNORECASE)

Rows = list[tuple[int, list[str]]]
"""Each with its line number."""


@dataclass
class Worksheet:
    rows: Rows
    merged: list[tuple[int, int, int]] = field(default_factory=list)
    """Each merged cell's column from 0, and its first and last line."""

    def rows_under(self, header: int) -> Rows:
        """The rows after that line. A cell that is merged over several of them is in each."""
        for column, first, last in self.merged:
            if header < first <= len(self.rows) and column < len(top := self.rows[first - 1][1]):
                for _, cells in self.rows[first:last]:
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = top[column]
        return [row for row in self.rows if row[0] > header]


def worksheets(path: str, first: str) -> Iterator[Worksheet]:
    """The one with the name `first` comes first."""
    from openpyxl import load_workbook

    try:
        archive = zipfile.ZipFile(content := io.BytesIO(storage.read(path)))
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 2**20:
            raise UsageError(f"{path}: unpacked, it is larger than the limit of {MAX_UNPACKED_MEGABYTES} MB")
        workbook = load_workbook(content, read_only=True, data_only=True)
        never_calculated = bool(re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml")))
        for sheet in sorted(
            workbook.worksheets, key=lambda one: " ".join(one.title.lower().split()) != first
        ):
            sheet.reset_dimensions()
            found = Worksheet(
                [(line, list(map(_shown, cells))) for line, cells in enumerate(sheet.rows, start=1)]
            )
            with archive.open(sheet._worksheet_path) as source:
                _add_merges_and_formulas(found, source, never_calculated)
            yield found
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        raise UsageError(f"{path}: not an xlsx workbook, or a damaged or password-protected one") from None


def _add_merges_and_formulas(sheet: Worksheet, source: IO[bytes], never_calculated: bool) -> None:
    """openpyxl tells of these only when it builds an object for every cell of a workbook, merged ones too."""
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    for _, element in ElementTree.iterparse(source):
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            column, first, _, last = range_boundaries(element.get("ref"))
            if column and first and last:
                sheet.merged.append((column - 1, first, last))
        elif tag == "c" and element.get("r") and _lacks_a_value(element, never_calculated):
            line, column = coordinate_to_tuple(element.get("r"))
            sheet.rows[line - 1][1][column - 1] = UNCALCULATED
        elif tag == "row":
            element.clear()


def _lacks_a_value(cell: ElementTree.Element, never_calculated: bool) -> bool:
    """Programs that write a formula without working it out store nothing, or 0. Empty text is a value."""
    if cell.find("{*}f") is None:
        return False
    value = cell.findtext("{*}v")
    if value == "0":
        return never_calculated
    return not value and (value is None or cell.get("t") != "str")


def _shown(cell: Any) -> str:
    """7 formatted as 000 is 007."""
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        return _clock(value.total_seconds(), cell.number_format)
    if type(value) in (int, float) and value == int(value):
        width = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 1
        return str(int(value)).zfill(width)
    return "" if value is None else str(value).strip()


def _clock(total: float, number_format: str) -> str:
    """Excel takes a typed 1:30 for an hour and a half, but goes on showing what was typed."""
    minutes, seconds = divmod(round(total, 3), 60)
    shown = "{}:{:02}".format(*divmod(int(minutes), 60))
    if not seconds and _HOURS_AND_MINUTES.fullmatch(number_format):
        return shown
    return f"{shown}:{seconds:06.3f}".removesuffix(".000")
