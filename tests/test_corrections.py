"""A person's work is never lost."""

import shutil
from pathlib import Path

import pytest

from tests.builders import noise
from tests.studies import command, contents, edit, interview, mentions, rows, succeeds

ANN = "run/export/visit-ann.cha"


@pytest.fixture
def corrected(clinic):
    """The walrus has become a seal. An export from before that lies in old/."""
    succeeds("export run")
    succeeds("export run --out old")
    edit(ANN, "walrus", "seal")
    succeeds("rescore run")


def said(id="visit-ann"):
    return rows().clean_text[id].split()[1]


def versions():
    return [file.read_text() for file in sorted(Path("run/corrections/versions").rglob("*.cha"))]


def test_a_correction_follows_the_content_to_a_new_id_and_a_new_place(corrected):
    Path("other.csv").write_text("id,file\n007,in/first.cha\n")
    succeeds("analyze other.csv --out run")
    assert said("007") == "seal"
    Path("in").rename("moved")
    Path("moved/first.cha").rename("moved/renamed.cha")
    succeeds("analyze moved --out run")
    assert (said("007"), len(rows())) == ("seal", 2)
    edit(ANN, "seal", "otter")
    succeeds("rescore run")
    assert said("007") == "otter"


def test_a_correction_does_not_pass_to_whoever_takes_its_id(corrected):
    Path("in/sheet.csv").write_text("id,file\nvisit-bob,first.cha\nvisit-ann,second.cha\n")
    succeeds("rescore run")
    assert (said("visit-bob"), said("visit-ann")) == ("seal", "trombone")


def test_a_pruned_recording_gets_its_correction_back(corrected):
    succeeds("analyze in/second.cha --out run --prune")
    succeeds("analyze in/first.cha --out run")
    assert said() == "seal"


def test_codes_comments_and_the_interviewers_words_survive_export_and_further_edits(corrected):
    work = ["pear [: apple] [* s:r]", "%com:\tpoints at the tree", "*INV:\ttell me more"]
    edit(ANN, "seal", work[0])
    edit(ANN, "@End", f"{work[1]}\n@End")
    edit(ANN, "*INV:\twww", work[2])
    succeeds("rescore run")
    Path(ANN).unlink()
    succeeds("export run")
    edit(ANN, "went home", "ran home")
    succeeds("rescore run")
    assert rows().clean_text["visit-ann"].lower() == "the pear fell. we ran home."
    for text in (Path(ANN).read_text(), Path("run/corrections/visit-ann.cha").read_text(), *versions()[1:]):
        assert all(part in text for part in work)


def test_an_edit_that_adds_only_a_comment_is_kept_too(clinic):
    succeeds("export run")
    edit(ANN, "@End", "%com:\tlaughs\n@End")
    succeeds("rescore run")
    assert "laughs" in versions()[0]


def test_every_version_is_kept_and_can_hold_again(corrected):
    edit(ANN, "seal", "otter")
    succeeds("rescore run")
    assert ["seal" in text for text in versions()] == [True, False]
    for number, word in ((1, "seal"), (2, "otter"), (1, "seal")):
        assert "Went back" in succeeds(
            f"rescore run --use-correction run/corrections/versions/visit-ann/{number}.cha"
        )
        succeeds("rescore run")
        assert said() == word
    Path("run/corrections/visit-ann.cha").unlink()
    succeeds("rescore run")
    assert (said(), len(versions())) == ("walrus", 2)
    succeeds("rescore run --corrections run/corrections/versions/visit-ann/2.cha")
    assert said() == "otter"


def test_a_correction_can_be_edited_where_it_lies_and_an_edit_can_be_undone(corrected):
    edit(ANN, "seal", "walrus")
    succeeds("rescore run")
    assert said() == "walrus"
    edit("run/corrections/visit-ann.cha", "walrus", "otter")
    succeeds("rescore run")
    assert (said(), len(versions())) == ("otter", 3)


@pytest.mark.parametrize("line", ["rescore run", "rescore run --corrections old", "analyze in --out run"])
def test_an_edit_of_an_older_export_is_refused_with_both_files_named(corrected, line):
    edit("old/visit-ann.cha", "went home", "ran home")
    before = contents("run")
    status, printed = command(line)
    assert (status, contents("run")) == (2, before)
    assert "old/visit-ann.cha" in printed and ANN in printed


@pytest.mark.parametrize(
    ("winner", "word"),
    [("old/visit-ann.cha", "otter"), (ANN, "seal"), ("run/corrections/visit-ann.cha", "seal")],
)
def test_the_user_settles_a_conflict_and_both_sides_are_kept(corrected, winner, word):
    edit("old/visit-ann.cha", "walrus", "otter")
    succeeds(f"rescore run --use-correction {winner}")
    succeeds("rescore run")
    assert (said(), len(versions())) == (word, 2)


def test_a_later_copy_that_holds_every_edit_is_no_conflict(corrected):
    shutil.copy(ANN, "mailed.cha")
    edit("mailed.cha", "went home", "ran home")
    succeeds("rescore run --corrections mailed.cha")
    assert rows().clean_text["visit-ann"].lower() == "the seal fell. we ran home."


def test_saving_an_older_file_again_changes_nothing(corrected):
    succeeds("export run --out new")
    edit("new/visit-ann.cha", "seal", "otter")
    succeeds("rescore run")
    for file in (Path(ANN), Path("old/visit-ann.cha")):
        file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    for line in ("rescore run", "rescore run --corrections old --corrections run/export"):
        succeeds(line)
        assert (said(), len(versions())) == ("otter", 2)


def test_export_spares_an_edit_that_was_not_taken_up(corrected):
    edit(ANN, "seal", "otter")
    assert "left as it is" in succeeds("export run")
    assert "otter" in Path(ANN).read_text()


@pytest.mark.parametrize("how", ["exported", "copied"])
def test_an_export_beside_the_audio_is_a_correction_and_no_input(clinic, how):
    noise(clinic / "audio/talk.wav")
    succeeds("analyze audio --out run")
    succeeds("export run --out audio" if how == "exported" else "export run")
    if how == "copied":
        shutil.copy("run/export/talk.cha", "audio")
    assert "Nothing had to be redone" in succeeds("rescore run")
    edit("audio/talk.cha", "*PAR:\t", "*PAR:\tokapi ")
    assert "Would redo: talk: its transcript was corrected" in succeeds("rescore run --dry-run")
    assert sorted(rows().index) == ["talk", "visit-ann", "visit-bob"]


def test_an_edit_beside_the_inputs_is_applied(clinic):
    succeeds("analyze in --out run")
    succeeds("export run --out in")
    edit("in/visit-ann.cha", "walrus", "seal")
    succeeds("analyze in --out run")
    assert (said(), len(rows())) == ("seal", 2)


def test_a_replaced_file_fails_until_its_correction_is_named_or_deleted(corrected):
    interview("in/first.cha", "dugong")
    for line in ("rescore run", "rescore run --corrections run/export"):
        status, printed = command(line)
        assert status == 1 and "replaced after it was corrected" in printed
    succeeds("rescore run --corrections run/corrections/visit-ann.cha")
    assert said() == "seal"


def test_another_runs_export_is_not_taken_for_ours(clinic, stand_ins):
    interview("elsewhere/visit-ann.cha", "dugong")
    succeeds(f"analyze elsewhere --out other --config {stand_ins}")
    succeeds("export other")
    edit("other/export/visit-ann.cha", "dugong", "manatee")
    assert command("rescore run --corrections other/export")[0] == 2
    assert not mentions("run", "manatee")


def test_corrections_outlast_the_index_and_a_renamed_project(corrected, clinic, monkeypatch):
    monkeypatch.chdir(clinic.rename(clinic.with_name("renamed")))
    edit("old/visit-bob.cha", "trombone", "tuba")
    assert "kept" not in succeeds("rescore run")
    assert said("visit-bob") == "tuba"
    for name in ("index.json", "index.spare.json"):
        Path("run/store", name).unlink()
    succeeds("analyze in/sheet.csv --out run")
    assert (said(), said("visit-bob"), len(versions())) == ("seal", "tuba", 2)
