"""A run's tables as one xlsx workbook, a worksheet each."""

from typing import Any

from speechmarkers import storage
from speechmarkers.finished import Finished

_MOST_ROWS = 1_048_575
_MOST_LETTERS = 32_767
"""Both are Excel's. A longer table goes on in a further worksheet, and a longer text is cut, saying so."""
_CUT = " … [cut: the whole text is in recordings.parquet]"


def write_workbook(target: str, run: Finished, tables: list[str]) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    for name in sorted(tables, key=lambda name: name != "scores"):
        count = 0
        for batch in run.batches(name):
            for row in zip(*batch.to_pydict().values(), strict=True):
                if count % _MOST_ROWS == 0:
                    sheet = book.create_sheet(name + f" {count // _MOST_ROWS + 1}" * bool(count))
                    sheet.freeze_panes = "B2"
                    sheet.append([_cell(sheet, column) for column in batch.schema.names])
                sheet.append([_cell(sheet, value) for value in row])
                count += 1
    with storage.writing(target) as file:
        book.save(file)


def _cell(sheet: Any, value: Any) -> Any:
    """Text stays text, also where it starts like a formula."""
    if not isinstance(value, str):
        return value
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    text = value if len(value) <= _MOST_LETTERS else value[: _MOST_LETTERS - len(_CUT)] + _CUT
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", text))
    cell.data_type = "s"
    return cell
