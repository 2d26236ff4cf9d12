"""`erase` is complete, or says exactly what is left and exits non-zero."""

import errno
import shutil
from pathlib import Path

import pytest

from speechmarkers import storage
from speechmarkers.actors.hub import Model
from speechmarkers.adapt.tuned import Note, Settings, mark, write_note
from tests.studies import command, contents, edit, interview, mentions, rows, succeeds

ANN = ("annika", "walrus", "visit-ann", "first.cha")
ERASE = "erase run --speaker Annika01"


def assert_gone(*more):
    assert mentions("run", *ANN, *more) == []
    assert list(rows().index) == ["visit-bob"]


def test_every_spelling_is_erased_and_named_and_a_dry_run_changes_nothing(clinic):
    interview("in/third.cha", "okapi")
    with Path("in/sheet.csv").open("a") as sheet:
        sheet.write("later,third.cha,annika-1,Broca\n")
    succeeds("rescore run")
    succeeds("export run")
    before = contents("run")
    printed = succeeds("erase run --speaker ANNIKA_001 --dry-run")
    assert "Would erase 2 recordings: visit-ann, later" in printed and "export/later.cha" in printed
    assert contents("run") == before
    assert "'Annika01', 'annika-1'" in succeeds("erase run --speaker ANNIKA_001")
    assert_gone("okapi")


def test_they_stay_out_however_their_files_are_named_again(clinic):
    succeeds("analyze in --out run")
    assert "Erased 1 recording" in succeeds(ERASE)
    interview("in/third.cha", "okapi")
    with Path("in/sheet.csv").open("a") as sheet:
        sheet.write("later,third.cha,annika-1,Broca\n")
    Path("Annika").mkdir()
    shutil.copy("in/first.cha", "Annika/copy.cha")
    for line in ("rescore run", "analyze in --out run", "analyze in/sheet.csv Annika --out run"):
        succeeds(line)
        assert_gone("okapi", "third")
    assert "Erased 0 recordings" in succeeds(ERASE)


def test_their_exports_and_later_files_stay_out_of_a_renamed_project(clinic, monkeypatch):
    succeeds("export run --out in")
    assert command(ERASE)[0] == 1
    edit("in/visit-ann.cha", "walrus", "seal")
    interview("in/third.cha", "okapi")
    with Path("in/sheet.csv").open("a") as sheet:
        sheet.write("later,third.cha,annika-1,Broca\n")
    succeeds("rescore run")
    monkeypatch.chdir(clinic.rename(clinic.with_name("renamed")))
    succeeds("analyze in --out run")
    assert_gone("okapi", "seal")
    assert "renamed/in/visit-ann.cha" in command(ERASE)[1]


def test_a_recording_that_turns_out_to_be_theirs_leaves_the_tables(clinic):
    succeeds(ERASE)
    succeeds(f"analyze {interview('third.cha', 'okapi')} --out run")
    Path("labels.csv").write_text("id,speaker\nthird,annika 1\n")
    assert "run `erase` again" in succeeds("rescore run --labels labels.csv")
    succeeds(ERASE)
    assert_gone("okapi")


def test_earlier_ids_contents_copies_corrections_and_folder_names_go_too(clinic):
    succeeds(f"analyze {Path(interview('Annika/2021/talk.cha', 'okapi')).parts[0]} --out run")
    Path("labels.csv").write_text("id,speaker\n2021/talk,Annika01\n")
    succeeds("rescore run --labels labels.csv")
    for format in ("chat", "srt", "textgrid", "xlsx"):
        succeeds(f"export run --format {format}")
    shutil.copy("run/export/2021/talk.cha", "run/export/checked.cha")
    edit("run/export/checked.cha", "okapi", "giraffe")
    interview("in/first.cha", "dugong")
    edit("in/sheet.csv", "visit-ann", "renamed")
    succeeds("rescore run")
    succeeds("analyze in/second.cha --out run --prune")
    succeeds(ERASE)
    assert_gone("okapi", "giraffe", "dugong", "renamed", "2021/", "checked.cha")
    assert not list(Path("run").rglob("2021"))


def test_a_typo_in_someone_elses_correction_a_moved_model_and_unplugged_inputs_stop_nothing(clinic):
    succeeds("export run")
    edit("run/export/visit-bob.cha", "trombone", "tuba")
    succeeds("rescore run")
    edit("run/corrections/visit-bob.cha", "tuba", "[tuba")
    shutil.rmtree("../models")
    shutil.rmtree("in")
    succeeds(ERASE)
    assert_gone()
    assert "tuba" in rows().clean_text["visit-bob"] and Path("run/report/recordings/visit-bob.html").exists()


@pytest.mark.parametrize("writes", range(0, 24, 2))
def test_on_a_full_disk_it_deletes_what_it_can_and_says_so(clinic, monkeypatch, writes):
    succeeds("export run")
    left = iter(range(writes))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(storage.os, "fsync", fsync)
        status, printed = command(ERASE)
    assert not mentions("run", "walrus")
    assert (status, "No space left" in printed) == (1, True) or not mentions("run", *ANN)
    succeeds(ERASE)
    assert_gone()


def test_what_a_killed_job_left_goes_too(clinic):
    for folder in ("run", "run/report/recordings", "run/export/deep", "run/corrections", "run/store/tables"):
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, ".0123456789ab.partial").write_text("walrus")
    succeeds(ERASE)
    assert_gone()


def test_files_that_are_not_ours_to_delete_are_named_until_they_are_gone(clinic):
    for line in ("export run", "export run --out shared", "export run --out shared --format xlsx"):
        succeeds(line)
    shutil.copy("run/export/visit-ann.cha", "run/export/backup.cha.bak")
    Path("run/report/recordings/visit-ann.pdf").write_text("printed")
    left = [
        "shared/visit-ann.cha",
        "shared/tables.xlsx",
        "run/export/backup.cha.bak",
        "run/report/recordings/visit-ann.pdf",
    ]
    while left:
        status, printed = command(ERASE)
        named = {line.split(": ")[1] for line in printed.splitlines() if line.startswith("Left")}
        assert (status, named) == (1, {f"{clinic}/{file}" for file in left})
        assert not mentions("run/store", *ANN)
        Path(left.pop()).unlink()
    succeeds(ERASE)
    assert_gone()


def test_the_same_speech_under_another_speaker_is_named(clinic):
    shutil.copy("in/first.cha", "in/twin.cha")
    with Path("in/sheet.csv").open("a") as sheet:
        sheet.write("twin,twin.cha,Carla,Broca\n")
    succeeds("rescore run")
    status, printed = command(ERASE)
    assert status == 1 and "the same speech as twin" in printed


@pytest.mark.parametrize("lost", [["index.json"], ["index.json", "index.spare.json"], ["erased.json"]])
def test_deleting_a_damaged_index_brings_nobody_back(clinic, lost):
    succeeds(ERASE)
    for name in lost:
        Path("run/store", name).write_text('{"form')
    status, printed = command("rescore run")
    assert status == 0 or "damaged; delete them" in printed
    for name in lost:
        Path("run/store", name).unlink()
    for inputs in ("in/sheet.csv", "in"):
        succeeds(f"analyze {inputs} --out run")
        assert_gone()


@pytest.mark.parametrize("move", [False, True])
def test_a_recogniser_that_was_fine_tuned_on_them_is_named(clinic, move):
    tuned = clinic.parent / "models/stand-in"
    write_note(str(tuned), Note(Model("base", "1"), "en", Settings(), "", [], [], people=[mark("annika-1")]))
    succeeds("rescore run")
    if move:
        tuned.rename(clinic / "moved")
    assert "fine-tuned" not in succeeds("erase run --speaker Bob --dry-run")
    status, printed = command(ERASE)
    assert status == 1 and f"Left: {tuned}: this recogniser was fine-tuned on them" in printed


def test_an_unknown_name_is_refused(clinic):
    status, printed = command("erase run --speaker visit-ann")
    assert status == 2 and "a recording of 'Annika01'" in printed
