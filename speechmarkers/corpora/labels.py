"""A sheet's columns of labels: each holds numbers or text, never numbers that one odd cell made text."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

from speechmarkers.errors import UsageError
from speechmarkers.records import Label

Cells = dict[int, str]
"""A column, by line."""

_NO_VALUE = {"", "na", "n/a", "n.a.", "nan", "null", "nd", "missing", "unknown", "nvt", "n.v.t.", "?", "."}
_NO_VALUE |= {"-", "--", "–", "—", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
_CODE = re.compile(r"0[0-9]+|[0-9]{16,}")
"""Digits that a number would not keep, such as 007."""
_NUMERIC_COLUMNS = ("age", "aq")
_FREE_COLUMNS = re.compile(
    r"(.*[\W_])?(text|transcript|prompt|notes?|comments?|remarks?|id|code|name|visit|session|date|site|room"
    r"|group|subtype|participant|source|voice)([\W_].*)?"
)
"""Columns in which numbers and text may stand side by side, as visits 1, 2 and follow-up do."""


def _number_form(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[0-9]{{1,15}}|[1-9][0-9]{{0,2}}(?:[{thousands}'’\s][0-9]{{3}})+"
    return re.compile(
        rf"[-+−]?(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+][0-9]{{1,2}})?"
    )


_FORMS = {".": _number_form(".", ","), ",": _number_form(",", ".")}
"""By the decimal mark."""


def is_number(cell: str) -> bool:
    return bool(_readings(cell))


def sure_number(cell: str) -> float | None:
    """Its value, if it is a number that can be read in only one way."""
    values = set(_readings(cell).values())
    return values.pop() if len(values) == 1 else None


def label_columns(path: str, columns: dict[str, Cells]) -> dict[str, dict[int, Label]]:
    given = {
        name: {line: cell for line, cell in cells.items() if cell.casefold() not in _NO_VALUE}
        for name, cells in columns.items()
    }
    numeric = [name for name, cells in given.items() if _holds_numbers(path, name, cells)]
    in_the_sheet = {mark for name in numeric for mark in _decimal_marks(given[name])}
    labels: dict[str, dict[int, Label]] = {}
    for name, cells in columns.items():
        if name in numeric:
            column = _Numbers(path, name, _decimal_marks(given[name]), in_the_sheet)
            values: dict[int, Label] = {line: column.value(line, cell) for line, cell in given[name].items()}
        else:
            values = {**one_spelling(cells)}
        labels[name] = {line: values.get(line) for line in cells}
    return labels


def _holds_numbers(path: str, name: str, cells: Cells) -> bool:
    """A column that is mostly numbers must be all numbers."""
    odd = {line: cell for line, cell in cells.items() if not is_number(cell)}
    numbers = len(cells) - len(odd)
    has_codes = any(map(_CODE.fullmatch, cells.values())) and not _decimal_marks(cells)
    if has_codes and name not in _NUMERIC_COLUMNS:
        return False
    if not odd:
        return True
    if numbers and (name in _NUMERIC_COLUMNS or (numbers >= len(odd) and not _FREE_COLUMNS.fullmatch(name))):
        line, cell = next(iter(odd.items()))
        advice = "" if name in _NUMERIC_COLUMNS else ". If these are codes, add `code` to the column's name"
        raise UsageError(
            f"{path}, line {line}: `{name}` holds numbers, but {cell!r} is not one; write a number "
            f"or leave the cell empty{advice}"
        )
    return False


def _readings(cell: str) -> dict[str, float]:
    """By decimal mark, the value. `1,250` has two."""
    return {
        mark: float(re.sub(rf"[^0-9eE+{mark}-]", "", cell.replace("−", "-")).replace(mark, "."))
        for mark, form in _FORMS.items()
        if form.fullmatch(cell)
    }


def _decimal_marks(cells: Cells) -> set[str]:
    """Those that some cell leaves no doubt of."""
    return {mark for found in map(_readings, cells.values()) if len(found) == 1 for mark in found}


@dataclass(frozen=True)
class _Numbers:
    path: str
    name: str
    marks: set[str]
    """The decimal marks that this column is seen to use."""
    marks_in_the_sheet: set[str]

    def value(self, line: int, cell: str) -> float:
        if (value := sure_number(cell)) is not None:
            return value
        readings = _readings(cell)
        if self.marks == {"."} or ("." in cell and "," not in self.marks_in_the_sheet):
            return readings["."]
        if self.marks == {","} and "," in cell:
            return readings[","]
        mark = "comma" if "," in cell else "point"
        raise UsageError(
            f"{self.path}, line {line}: in `{self.name}`, the {mark} of {cell} may mark decimals or "
            "thousands; write it with no thousands mark, or with one more decimal"
        )


def one_spelling(cells: Cells) -> Cells:
    """`Broca` and `broca` are one label, spelt as it most often is. Empty cells are left out."""
    tidy = {
        line: unicodedata.normalize("NFC", " ".join(cell.split())) for line, cell in cells.items() if cell
    }
    counts = Counter(tidy.values())
    spellings: dict[str, str] = {}
    for spelling in sorted(
        counts, key=lambda spelling: (-counts[spelling], not spelling.istitle(), spelling)
    ):
        spellings.setdefault(spelling.casefold(), spelling)
    return {line: spellings[cell.casefold()] for line, cell in tidy.items()}
