"""A call changes only what it names."""

import json
import shutil
from pathlib import Path

import pytest

import speechmarkers
from speechmarkers.finished import OUTDATED, Finished
from speechmarkers.learn.study import Study
from tests.builders import noise
from tests.studies import command, contents, edit, interview, rows, succeeds

DESCRIBED = {"visit-ann": ["Annika01", "Broca"], "visit-bob": ["Bob", "control"]}


def described():
    return {id: list(row) for id, row in rows()[["speaker", "group"]].iterrows()}


def settings(run="run"):
    return json.loads(Path(run, "run.json").read_text())["settings"]


@pytest.mark.parametrize(
    ("name", "value", "other"), [("language", "nl", "en"), ("method", "paper", "default")]
)
def test_a_run_keeps_its_settings_until_a_call_gives_others(clinic, stand_ins, name, value, other):
    succeeds(f"analyze in --out run --{name} {value} --config {stand_ins}")
    assert "Nothing had to be redone" in succeeds("analyze in --out run")
    assert settings()[name] == value
    before = contents("run")
    printed = succeeds(f"analyze in/first.cha --out run --{name} {other} --dry-run")
    assert f"Would redo: visit-bob: the setting {name}" in printed and contents("run") == before
    assert "Would redo" not in succeeds("analyze in --out run --dry-run")


def test_a_run_of_transcripts_keeps_its_settings_and_gains_scores_with_them(clinic, stand_ins):
    noise(clinic / "audio/a.wav")
    succeeds(f"transcribe audio --out text --language nl --config {stand_ins}")
    assert "Nothing had to be redone" in succeeds("transcribe audio --out text")
    succeeds("analyze audio --out text")
    assert (settings("text")["language"], settings("text")["transcriber"]) == ("nl", None)


def test_inputs_keep_their_options(clinic):
    noise(clinic / "audio/a.wav")
    succeeds("analyze audio --out run --participant all")
    noise(clinic / "audio/b.wav")
    result = speechmarkers.analyze("audio", "run", progress=False)
    assert result.redone == {"b": "new"} and "voiceprints" not in result.stages
    assert not speechmarkers.analyze("audio/a.wav", "run", progress=False).redone


@pytest.mark.parametrize("inputs", ["in", "in/first.cha", "in --prune", "copy"])
def test_naming_the_files_again_keeps_what_the_sheet_said(clinic, inputs):
    shutil.copytree("in", "copy")
    assert "Nothing had to be redone" in succeeds(f"analyze {inputs} --out run")
    succeeds("rescore run")
    assert described() == DESCRIBED
    edit("in/sheet.csv", "Broca", "Anomic")
    succeeds("rescore run")
    assert rows().group["visit-ann"] == "Anomic"


@pytest.mark.parametrize("labels", ["id,group\nvisit-ann,Anomic\n", "speaker,group\nannika-1,Anomic\n"])
@pytest.mark.parametrize("line", ["rescore run", "analyze in/sheet.csv --out run"])
def test_the_newer_of_a_sheet_and_labels_wins(clinic, labels, line):
    Path("labels.csv").write_text(labels)
    succeeds("rescore run --labels labels.csv")
    assert "such as `group` of visit-ann" in succeeds("analyze in/sheet.csv --out run")
    assert rows().group["visit-ann"] == "Anomic"
    edit("in/sheet.csv", "Broca", "Wernicke")
    succeeds(line)
    assert rows().group["visit-ann"] == "Wernicke"
    succeeds("rescore run --labels labels.csv")
    assert rows().group["visit-ann"] == "Anomic"


def test_a_pruned_recording_stays_out_until_it_is_named_again(clinic):
    succeeds("analyze in/second.cha --out run --prune")
    succeeds("rescore run")
    assert described() == {"visit-bob": ["Bob", "control"]}
    succeeds("analyze in --out run")
    assert described() == DESCRIBED


def test_a_cell_that_is_emptied_is_empty_in_the_run(clinic):
    edit("in/sheet.csv", "Annika01,Broca", ",")
    succeeds("rescore run")
    assert rows().loc["visit-ann", ["speaker", "group"]].isna().all()


@pytest.fixture
def unplugged(clinic):
    """The sheet is at hand, and the files that it lists are not."""
    Path("sheet.csv").write_text(
        Path("in/sheet.csv").read_text().replace("first", "in/first").replace("second", "in/second")
    )
    succeeds("analyze sheet.csv --out run")
    Path("in").rename("away")
    return Path("run/scores.csv").read_bytes()


@pytest.mark.parametrize(
    "line",
    [
        "analyze sheet.csv --out run",
        "analyze sheet.csv --out run --prune",
        "analyze in --out run",
        "rescore run --prune",
    ],
)
def test_an_unplugged_drive_loses_no_row(unplugged, line):
    command(line)
    assert (Path("run/scores.csv").read_bytes(), described()) == (unplugged, DESCRIBED)


def test_a_setting_that_cannot_be_applied_leaves_the_rows_and_the_runs_settings(unplugged):
    status, printed = command("analyze sheet.csv --out run --language nl --config ../models/stand-ins.toml")
    assert status == 1 and "Not redone: visit-ann: the setting language" in printed
    assert (Path("run/scores.csv").read_bytes(), settings()["language"]) == (unplugged, "en")


def test_a_row_that_could_not_be_redone_with_the_others_says_so_and_is_not_learnt_from(clinic, stand_ins):
    Path("in/second.cha").rename("away.cha")
    assert command(f"analyze in/sheet.csv --out run --language nl --config {stand_ins}")[0] == 1
    assert [OUTDATED in warning for warning in rows().warning] == [False, True]
    assert "earlier settings" in Study(Finished("run")).rows.Declined["visit-bob"]
    Path("away.cha").rename("in/second.cha")
    succeeds("rescore run")
    assert not rows().warning.str.contains(OUTDATED).any()


def test_a_transcript_whose_audio_is_unplugged_keeps_its_audios_scores(clinic):
    noise(clinic / "study/media/talk.wav")
    interview("study/transcripts/talk.cha", "okapi")
    succeeds("analyze study --out run")
    before = Path("run/scores.csv").read_bytes()
    Path("study/media").rename("away")
    for line in ("analyze study --out run", "rescore run"):
        assert "out of reach" in succeeds(line)
        assert Path("run/scores.csv").read_bytes() == before


@pytest.mark.parametrize("unplug", [shutil.rmtree, lambda _: None])
def test_different_content_at_a_different_path_is_a_different_recording(clinic, unplug):
    succeeds(f"analyze {interview('usb1/interview.cha', 'okapi')} --out run")
    Path("labels.csv").write_text("id,speaker,group\ninterview,Carla,Wernicke\n")
    succeeds("rescore run --labels labels.csv")
    unplug("usb1")
    succeeds(f"analyze {interview('usb2/interview.cha', 'lemur')} --out run")
    succeeds("rescore run")
    first, second = rows().loc["interview"], rows().loc["usb2/interview"]
    assert (first.speaker, first.group, "okapi" in first.clean_text) == ("Carla", "Wernicke", True)
    assert second[["speaker", "group"]].isna().all() and "lemur" in second.clean_text


def test_a_sheet_cannot_give_a_taken_id_to_another_recording_unless_it_prunes(clinic):
    Path("new.csv").write_text(f"id,file\nvisit-ann,{interview('usb/x.cha', 'lemur')}\n")
    for dry_run in ("--dry-run", ""):
        status, printed = command(f"analyze new.csv --out run {dry_run}")
        assert status == 2 and "in/first.cha" in printed and "usb/x.cha" in printed
    succeeds("analyze new.csv --out run --prune")
    assert rows().speaker.isna().all() and "lemur" in rows().clean_text["visit-ann"]


def test_labels_follow_files_that_swap_their_names(clinic):
    succeeds(
        f"analyze {Path(interview('new/a.cha', 'okapi')).parent} {interview('new/b.cha', 'lemur')} --out run"
    )
    Path("labels.csv").write_text("id,speaker\na,Carla\nb,Dirk\n")
    succeeds("rescore run --labels labels.csv")
    for old, new in (("a", "c"), ("b", "a"), ("c", "b")):
        Path(f"new/{old}.cha").rename(f"new/{new}.cha")
    succeeds("rescore run")
    assert "okapi" in rows().set_index("speaker").clean_text["Carla"]


def test_a_replaced_file_is_left_alone_by_a_call_that_does_not_name_it(clinic):
    interview("in/first.cha", "lemur")
    succeeds("analyze in/second.cha --out run")
    assert "walrus" in rows().clean_text["visit-ann"]


def test_two_sheets_can_each_describe_a_voice_of_one_file(clinic):
    for id, voice in (("patient", "PAR"), ("clinician", "INV")):
        Path(f"{id}.csv").write_text(
            f"id,file,participant_voice\n{id},{interview('both.cha', 'okapi')},{voice}\n"
        )
        succeeds(f"analyze {id}.csv --out run")
    succeeds("analyze both.cha --out run")
    assert list(rows().voice[2:].items()) == [("patient", "PAR"), ("clinician", "INV")]
    succeeds("erase run --speaker patient")
    assert not [file for file in Path("run/store").glob("*/*") if b"okapi" in file.read_bytes()]
    succeeds("rescore run")
    assert list(rows().index[2:]) == ["clinician"]
