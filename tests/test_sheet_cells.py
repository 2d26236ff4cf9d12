"""Numbers, times, merged cells and formulas, as spreadsheets save them."""

import datetime
import zipfile

import pytest
from openpyxl import Workbook

from speechmarkers.corpora.sheet import read_sheet
from speechmarkers.errors import UsageError
from speechmarkers.records import Task
from speechmarkers.storage import Files

TASKS = ["file", "task", "start", "end", "speaker"]


def read_csv(folder, *lines):
    (folder / "sheet.csv").write_text("\n".join(lines))
    return read_sheet(str(folder / "sheet.csv"), Files())


def column(folder, cells, name="score"):
    rows = [f"{at}.wav;{cell}" for at, cell in enumerate(cells.split("|"))]
    return [one.labels[name] for one in read_csv(folder, f"file;{name}", *rows)]


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def read_xlsx(folder, book, replacements=()):
    """The replacements are made in the file's XML, to store what openpyxl can't."""
    book.save(folder / "saved.xlsx")
    with zipfile.ZipFile(folder / "saved.xlsx") as saved, zipfile.ZipFile(folder / "a.xlsx", "w") as edited:
        for name in saved.namelist():
            content = saved.read(name).decode().replace("<v />", "<v></v>").replace("<v/>", "<v></v>")
            for old, new in replacements:
                content = content.replace(old, new)
            edited.writestr(name, content)
    return read_sheet(str(folder / "a.xlsx"), Files())


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("70.25|1,250.5|1,250|2,000,000", [70.25, 1250.5, 1250, 2e6]),
        ("70,25|1.250,5|1,250|1\u202f250,5", [70.25, 1250.5, 1.25, 1250.5]),
        ("1.250|.5|−3|1e-05|1'250|unknown|–", [1.25, 0.5, -3, 1e-5, 1250, None, None]),
        ("007|120", ["007", "120"]),
        ("mild|severe|3", ["mild", "severe", "3"]),
    ],
)
def test_numbers_are_read_in_their_usual_forms(tmp_path, cells, values):
    assert column(tmp_path, cells) == values


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("score", "70.25|1,250.5|about 70", "line 4: `score` holds numbers, but 'about 70' is not one"),
        ("aq", "not tested|70|not tested", "line 2: `aq` holds numbers"),
        ("score", "70,25|1.250", "line 3: in `score`, the point of 1.250"),
    ],
)
def test_an_odd_cell_among_numbers_is_named(tmp_path, name, cells, message):
    with pytest.raises(UsageError, match=message):
        column(tmp_path, cells, name)


@pytest.mark.parametrize("name", ["visit", "text", "prompt_id", "ward code"])
def test_some_columns_may_mix_numbers_and_text(tmp_path, name):
    assert column(tmp_path, "1|2|last", name) == ["1", "2", "last"]


@pytest.mark.parametrize(
    ("value", "shown_as", "seconds"),
    [
        (datetime.time(0, 2), "h:mm:ss", 120),
        (datetime.time(0, 2), "mm:ss", 120),
        (datetime.time(0, 1, 5, 500_000), "mm:ss.0", 65.5),
        (datetime.timedelta(hours=1), "[h]:mm:ss", 3600),
        (datetime.time(1, 30), "h:mm", 90),
        (datetime.time(0, 30), "h:mm", 30),
    ],
)
def test_a_time_cell_is_read_as_it_is_shown(tmp_path, value, shown_as, seconds):
    book = workbook(TASKS, ["a.wav", "Cat", datetime.time(0, 0, 3), value])
    book.active["D2"].number_format = shown_as
    assert read_xlsx(tmp_path, book)[0].tasks == (Task("Cat", 3, seconds),)


def test_whole_minutes_are_a_time(tmp_path):
    (found,) = read_csv(tmp_path, "file,task,start,end", "a.wav,Cat,0:00:00,0:02:00")
    assert found.tasks == (Task("Cat", 0, 120),)


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    rows = [["a.wav", "Cat", 3, 8, "p1"], [None, "Flood", 8, 15], ["b.wav", "Cat", 0, 9], ["c.wav"]]
    book = workbook(["Our study"], TASKS, *rows)
    for cells in ("A1:E1", "A3:A4", "E3:E5"):
        book.active.merge_cells(cells)
    found = read_xlsx(tmp_path, book)
    assert [(one.speaker, len(one.tasks)) for one in found] == [("p1", 2), ("p1", 1), (None, 0)]


def test_a_task_with_no_file_belongs_to_the_row_above_unless_it_is_someone_elses(tmp_path):
    found = read_csv(tmp_path, ",".join(TASKS), "a.wav,Cat,3,8,p1", ",Flood,8,15,", ",Cat,20,30,p2")
    assert [(one.path[-5:], len(one.tasks)) for one in found] == [("a.wav", 2), ("", 1)]


@pytest.mark.parametrize("stored", ["", "0"])
def test_a_formula_with_no_stored_value_is_refused(tmp_path, stored):
    book = workbook(["file", "aq"], ["a.wav", 70], ["b.wav", "=B2+1"])
    with pytest.raises(UsageError, match="line 3: the formula in column `aq` has no stored value"):
        read_xlsx(tmp_path, book, [("<v></v>", f"<v>{stored}</v>")])


@pytest.mark.parametrize(("kind", "stored", "value"), [("n", "71", 71), ("n", "0", 0), ("str", "", None)])
def test_a_calculated_formula_is_read(tmp_path, kind, stored, value):
    book = workbook(["file", "aq"], ["a.wav", "=C1"])
    changes = [("<v></v>", f"<v>{stored}</v>"), ('r="B2"', f'r="B2" t="{kind}"'), ('fullCalcOnLoad="1"', "")]
    assert read_xlsx(tmp_path, book, changes)[0].labels == {"aq": value}


def test_a_sheets_size_is_checked_before_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("speechmarkers.corpora.xlsx.MAX_UNPACKED_MEGABYTES", 0.001)
    with pytest.raises(UsageError, match="unpacked, it is larger than the limit"):
        read_xlsx(tmp_path, workbook(["file"], ["a.wav"]))
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(3 * 2**30)
    monkeypatch.delattr("speechmarkers.storage.read")
    with pytest.raises(UsageError, match="larger than the limit of 200 MB"):
        read_sheet(str(tmp_path / "huge.csv"), Files())


@pytest.mark.parametrize("end", ["1,250.5", "1.250,5", "1\xa0250,5"])
def test_seconds_may_have_a_thousands_mark_beside_a_decimal_one(tmp_path, end):
    (found,) = read_csv(tmp_path, "file;task;start;end", f"a.wav;Cat;3;{end}")
    assert found.tasks == (Task("Cat", 3, 1250.5),)
