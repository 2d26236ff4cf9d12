"""We write and delete only files that we recorded before writing them."""

import errno
import os
import shutil
from pathlib import Path

import pytest

import speechmarkers
from speechmarkers import UsageError
from speechmarkers.pipeline import lease
from tests.cohorts import cohort, write_run
from tests.studies import command, contents, edit, rows, succeeds


def put(path, text="mine"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.mark.parametrize(
    "files",
    [
        ["report/index.html"],
        ["report/manifest.json"],
        ["run.json"],
        ["store/stock.txt", "scores.csv"],
        ["store/index.json"],
        ["store/tables/prices.csv"],
    ],
)
def test_a_folder_with_the_users_files_in_our_places_is_refused_untouched(clinic, stand_ins, files):
    for file in files:
        put(f"mine/{file}")
    before = contents("mine")
    for option in ("--dry-run", ""):
        status, printed = command(f"analyze in --out mine --config {stand_ins} {option}")
        assert (status, contents("mine")) == (2, before) and "choose another folder" in printed


def test_an_empty_store_folder_does_not_make_a_run(clinic, stand_ins):
    put("mine/scores.csv")
    Path("mine/store").mkdir()
    assert command(f"analyze in --out mine --config {stand_ins}")[0] == 2
    assert Path("mine/scores.csv").read_text() == "mine"


def test_the_users_files_inside_a_run_outlast_every_command(clinic, stand_ins):
    names = [
        "report/recordings/notes.html",
        ".download.partial",
        "fitted/todo.json",
        "corrections/speechmarkers.txt",
        "export/first.cha",
        "predictions/old.parquet",
    ]
    for name in names:
        put(f"mine/{name}")
    before = contents("mine")
    for line in (f"analyze in --out mine --config {stand_ins}", "export mine", "report mine", "rescore mine"):
        succeeds(line)
    edit("mine/export/second.cha", "trombone", "tuba")
    succeeds("rescore mine")
    succeeds("erase mine --speaker second")
    assert {file: file.read_bytes() for file in before} == before


def test_a_page_never_takes_the_place_of_the_users(clinic):
    put("run/report/recordings/renamed.html")
    edit("in/sheet.csv", "visit-bob", "renamed")
    status, printed = command("rescore run")
    assert status == 2 and "renamed.html: speechmarkers did not write this file" in printed
    assert Path("run/report/recordings/renamed.html").read_text() == "mine"


@pytest.mark.parametrize("name", ["predictions.csv", "predictions.parquet"])
def test_predict_spares_the_users_predictions(tmp_path, name):
    run = write_run(tmp_path / "run", cohort({"control": 21, "Broca": 12}))
    speechmarkers.train(run, "group", tmp_path / "model", folds=2)
    put(f"{run}/{name}")
    with pytest.raises(UsageError, match=f"{name}: speechmarkers did not write"):
        speechmarkers.predict(run, tmp_path / "model")
    assert [file.read_text() for file in Path(run).glob("predictions*")] == ["mine"]


def test_replicate_spares_the_users_results(tmp_path):
    run = write_run(tmp_path / "run", cohort({"control": 3}), method="paper")
    put(tmp_path / "out/results.json", "[]")
    with pytest.raises(UsageError, match=r"results\.json would be overwritten"):
        speechmarkers.replicate(run, "norms.json", tmp_path / "out")


@pytest.mark.parametrize("name", ["scores.csv", "transcripts.csv", "words.parquet", "recordings.parquet"])
@pytest.mark.parametrize(
    "cut", [lambda whole: b"", lambda whole: whole[:-9], lambda whole: whole[: whole.find(b"\n") + 1]]
)
def test_a_truncated_table_is_rebuilt(clinic, name, cut):
    whole, files = Path("run", name).read_bytes(), set(contents("run"))
    Path("run", name).write_bytes(cut(whole))
    succeeds("rescore run")
    assert (Path("run", name).read_bytes(), set(contents("run"))) == (whole, files)


def test_a_table_that_someone_worked_in_is_kept_beside_the_new_one(clinic):
    edit("run/scores.csv", "Annika01", "Annika01 (left early)")
    assert "kept as" in succeeds("rescore run")
    assert "left early" in Path("run/scores.edited-1.csv").read_text()
    assert "left early" not in Path("run/scores.csv").read_text()
    status, printed = command("erase run --speaker Annika01")
    assert status == 1 and f"Left: {clinic}/run/scores.edited-1.csv" in printed


def test_a_read_only_run_can_be_exported_elsewhere(clinic, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(lease.FileLock, "acquire", refuse)
    before = contents("run")
    for format in ("chat", "chat", "xlsx"):
        assert "read-only" in succeeds(f"export run --out shared --format {format}")
    assert sorted(file.name for file in Path("shared").iterdir()) == [
        "speechmarkers.txt",
        "tables.xlsx",
        "visit-ann.cha",
        "visit-bob.cha",
    ]
    assert (command("export run")[0], contents("run")) == (2, before)


def test_a_huge_transcript_is_refused_unread(clinic):
    succeeds("export run")
    for file in ("in/huge.cha", "huge.cha"):
        with Path(file).open("wb") as huge:
            huge.truncate(300 * 2**30)
    for line, status in (("analyze in --out run", 1), ("rescore run --corrections huge.cha", 2)):
        result = command(line)
        assert result[0] == status and "huge.cha: larger than the limit of 20 MB" in result[1]


def test_an_unreadable_subfolder_is_listed_and_its_rows_stay(clinic, monkeypatch):
    Path("in/locked").mkdir()
    shutil.move("in/second.cha", "in/locked")
    succeeds("analyze in --out run")
    scandir = os.scandir

    def guarded(folder):
        if str(folder).endswith("locked"):
            raise PermissionError(errno.EACCES, "Permission denied", folder)
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", guarded)
    for line in ("analyze in --out run --prune", "rescore run --prune"):
        assert f"Skipped: {clinic}/in/locked" in succeeds(line)
        assert sorted(rows().index) == ["visit-ann", "visit-bob"]


def test_an_edit_of_the_same_size_is_kept_and_a_copied_run_has_no_edits(clinic):
    shutil.copytree("run", "copy", copy_function=shutil.copy)
    Path("run/scores.csv").write_bytes(Path("run/scores.csv").read_bytes().replace(b"Bob", b"Rob"))
    edit("in/sheet.csv", "Annika01", "Annika02")
    for run in ("run", "run", "copy"):
        succeeds(f"rescore {run}")
    assert list(Path().glob("*/*.edited-*")) == [Path("run/scores.edited-1.csv")]
    assert "Rob" in Path("run/scores.edited-1.csv").read_text()
