"""Folders, sheets and config files, as people really save them."""

import math

import pytest
from openpyxl import Workbook

from speechmarkers.config import load_config
from speechmarkers.errors import UsageError
from speechmarkers.records import Task
from tests.builders import find_recordings, touch

CLEAN = "id,file,speaker,group,aq\n007,a.wav,p1,Broca,73.9\n008,in/b.wav,p2,Broca,\n"


def read(folder, text, name="sheet.csv"):
    touch(folder, "a.wav", "in/b.wav")
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return find_recordings([folder / name])


def ids(*inputs):
    return [recording.id for recording in find_recordings(inputs)]


def test_ids_are_paths_below_the_input_and_never_clash(tmp_path):
    touch(tmp_path, "a/x.wav", "b/x.wav", "b/x.MP3", "b/José [1].flac", "b/._x.wav", "b/notes.txt")
    assert ids(tmp_path) == ["a/x", "b/José [1]", "b/x.MP3", "b/x.wav"]
    assert ids(tmp_path / "a/x.wav", tmp_path / "b/x.wav", tmp_path / "a/x.wav") == ["a/x", "b/x"]
    assert ids(tmp_path / "a") == ["x"]


def test_a_sheet_gives_ids_speakers_and_labels(tmp_path):
    first, second = read(tmp_path, CLEAN)
    assert (first.id, first.path, first.speaker) == ("007", str(tmp_path / "a.wav"), "p1")
    assert (first.labels, second.labels) == ({"group": "Broca", "aq": 73.9}, {"group": "Broca", "aq": None})
    assert ids(tmp_path, tmp_path / "sheet.csv") == ["007", "008"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffOur study\r\n\r\nID; File ;Speaker;Group;AQ\r\n"
        "007;a.wav;p1;Broca ;73,9\r\n;;;;\r\n008;in\\b.wav;p2;broca;\r\n",
        CLEAN.replace(",", "\t"),
        CLEAN.replace("73.9", '"73,9"').replace("Broca,\n", "Broca,NA\n"),
        CLEAN.replace(",", ", ").replace("\n", ",,\n"),
    ],
)
def test_an_untidy_sheet_reads_as_the_clean_one(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, CLEAN)


def test_a_workbook_reads_as_the_clean_sheet(tmp_path):
    book = Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    rows = [
        ["Our study"],
        [],
        CLEAN.split()[0].split(","),
        [7, "a.wav", "p1", "Broca", 73.9],
        ["008", "in/b.wav", "p2", "broca"],
    ]
    for row in rows:
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "sheet.xlsx")
    assert read(tmp_path, CLEAN) == find_recordings([tmp_path / "sheet.xlsx"])


def test_rows_mark_tasks_and_channels(tmp_path):
    first, left, right = read(
        tmp_path,
        "file,task,start,end,channel,aq\na.wav,Flood,1:30,,,\na.wav,Cat,5,60.5,,80\nin/b.wav,,,,left,\nin/b.wav,,,,2,\n",
    )
    assert first.tasks == (Task("Cat", 5, 60.5), Task("Flood", 90, math.inf))
    assert first.labels == {"aq": 80}
    assert [(one.id, one.channel) for one in (left, right)] == [("in/b#1", 1), ("in/b#2", 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,group\na.wav,x\n", "no row names a column `file`"),
        ("file\n", "lists no recording"),
        ("file,aq\na.wav,73,9\n", "line 2: more cells"),
        ('file,text\na.wav,"so\nin/b.wav,x\n', "line 2: can't be read"),
        ("file;aq\na.wav;1,234\n", "line 2: in `aq`, the comma"),
        ("file,channel\na.wav,0\n", "line 2: channel '0'"),
        ("file;task;start;end\na.wav;Cat;1.200;1.500\n", "line 2: .* from 1.2 s to 1.5 s"),
        ("file,start\na.wav,3\n", "line 2: .* no `task`"),
        ("file,task,start\na.wav,Cat,01:30:00\n", "line 2: '01:30:00' may be minutes"),
        ("file,task,start,end\na.wav,Cat,0,9\na.wav,Flood,8,12\n", "line 3: the tasks Cat and Flood overlap"),
        ("file,group\na.wav,x\na.wav,y\n", "line 3: the file is listed again with another `group`"),
        ("id,file\n1,a.wav\n1,in/b.wav\n", "the id '1' is given to both"),
        ("file,speaker\na.wav,José\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_an_ambiguous_sheet_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, text)


def test_inputs_that_hold_nothing_are_refused(tmp_path):
    with pytest.raises(UsageError, match="no audio or video file"):
        find_recordings([tmp_path])
    with pytest.raises(UsageError, match="no such file"):
        find_recordings([tmp_path / "a.wav"])


def test_options_go_before_the_file_and_the_file_before_the_preset(tmp_path):
    (tmp_path / "tuned").mkdir()
    (tmp_path / "a.toml").write_text(
        'preset = "paper"\nmethod = "paper"\n[models]\nclean = "tuned"\n', "utf-8-sig"
    )
    config = load_config(tmp_path / "a.toml", method="default", language=None)
    assert (config.method, config.models.clean) == ("default", str(tmp_path / "tuned"))
    assert config.models.infilling == "google/pegasus-large"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pause = 1", "unknown field `pause`"),
        ("pause_seconds = 300", "pause_seconds"),
        ("a b", "not valid TOML"),
    ],
)
def test_a_wrong_config_is_refused(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(UsageError, match=f"a.toml: .*{message}"):
        load_config(tmp_path / "a.toml")
