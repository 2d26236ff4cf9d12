"""`erase` beside other people's work, the user's own files, and things that it can't find."""

import shutil
from pathlib import Path

import pytest

from tests.builders import chat
from tests.studies import command, edit, interview, mentions, rows, succeeds

ERASE = "erase run --speaker Annika01"


def left(line=ERASE):
    status, printed = command(line)
    named = {one.split(": ")[1] for one in printed.splitlines() if one.startswith("Left")}
    assert status == (1 if named else 0), printed
    return {one.removeprefix(f"{Path.cwd()}/") for one in named}


@pytest.fixture
def couple(tmp_path, stand_ins, monkeypatch):
    """An exported run of two patients who speak in one file."""
    monkeypatch.chdir(tmp_path)
    Path("both.cha").write_text(
        chat("*PAR: the walrus fell . •0_900•\n*INV: my trombone broke . •1000_2500•")
    )
    Path("sheet.csv").write_text(
        "id,file,speaker,participant_voice\nann,both.cha,Annika01,PAR\nbob,both.cha,Bob,INV\n"
    )
    succeeds(f"analyze sheet.csv --out run --config {stand_ins}")
    succeeds("export run")


def test_another_persons_versions_stay_though_their_number_is_the_erased_id(clinic):
    Path("in/sheet.csv").write_text("id,file,speaker\n1,first.cha,Annika01\n2,second.cha,Bob\n")
    interview("typed/2.cha", "tuba")
    succeeds("rescore run")
    succeeds("rescore run --corrections typed/2.cha")
    assert not left()
    assert "tuba" in Path("run/corrections/versions/2/1.cha").read_text()


def test_their_words_do_not_return_when_the_other_person_in_their_file_is_redone(couple):
    assert not left()
    for old, new in (("trombone", "tuba"), ("broke", "bent")):
        edit("run/export/bob.cha", old, new)
        succeeds("rescore run")
        assert not mentions("run", "walrus")
    assert "tuba bent" in rows().clean_text["bob"]


def test_the_other_persons_correction_is_named_if_it_writes_out_other_voices(couple):
    edit("run/export/bob.cha", "www", "the walrus fell")
    succeeds("rescore run")
    assert left() == left() == {"run/corrections/bob.cha", "run/corrections/versions/bob/1.cha"}
    assert not left(f"{ERASE} --confirm")


def test_the_users_files_are_named_anywhere_in_the_run(clinic):
    succeeds("export run --out run/clan")
    theirs = {"run/visit-ann.pdf", "run/notes/Annika01.txt", "run/notes/visit-ann/a.txt"}
    for file in map(Path, [*theirs, "run/notes/visit-bob.txt"]):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
    shutil.copy("run/clan/visit-ann.cha", "run/clan/backup.cha")
    assert left() == left() == {*theirs, "run/clan/backup.cha"}


def test_inputs_in_the_runs_folder_are_not_named(clinic, stand_ins):
    Path("in/sheet.csv").write_text("id,speaker,file\nfirst,Annika01,first.cha\n")
    succeeds(f"analyze in/sheet.csv --out in --config {stand_ins}")
    for _ in range(2):
        assert not left("erase in --speaker Annika01")


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_a_copy_of_a_table_is_named_until_their_rows_are_out_of_it(clinic, delimiter):
    lines = Path("run/scores.csv").read_text().replace(",", delimiter).replace("Annika01", "").splitlines()
    Path("run/copy.csv").write_text("\n".join(lines))
    assert left() == left() == {"run/copy.csv"}
    Path("run/copy.csv").write_text("\n".join(line for line in lines if "visit-ann" not in line))
    assert not left()


def test_an_export_that_was_renamed_in_its_folder_is_named(clinic):
    succeeds("export run --out shared")
    Path("shared/visit-ann.cha").rename("shared/done.cha")
    assert left() == left() == {"shared/done.cha"}


def test_an_export_that_returns_after_the_erasure_is_named(clinic):
    succeeds("export run")
    text = Path("run/export/visit-ann.cha").read_text()
    assert not left()
    Path("run/export/mailed.cha").write_text(text)
    assert left() == {"run/export/mailed.cha"}


def test_a_folder_of_exports_that_is_gone_is_left_until_the_user_confirms(clinic):
    succeeds("export run --out shared")
    Path("shared").rename("sent")
    assert left() == {"shared/visit-ann.cha"}
    assert left() == {"an exported file"} and not mentions("run", "annika", "visit-ann")
    succeeds(f"{ERASE} --confirm --dry-run")
    assert left() and not left(f"{ERASE} --confirm") and not left()


def test_a_folder_that_is_deleted_as_advised_needs_no_confirming(clinic):
    succeeds("export run --out shared")
    assert left() == {"shared/visit-ann.cha"}
    shutil.rmtree("shared")
    assert not left()


def test_a_former_name_is_refused_with_the_present_one(clinic):
    edit("in/sheet.csv", "Annika01", "P07")
    succeeds("rescore run")
    status, printed = command(ERASE)
    assert status == 2 and "visit-ann once had it, and now has 'P07'" in printed
