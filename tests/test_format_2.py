"""A study that was made in format 2 opens whole.

The fixture was made in /tmp/example-study from 23 invented CHAT files and a sheet that lists an absent one.
P03 was erased, the run was exported into export/ and shared/, and visit01 was corrected and labelled. Its
norms and its model were fitted on the run, and applied to it.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from speechmarkers.learn.model import load_model
from speechmarkers.learn.norms import load_norms
from tests.studies import command, edit, mentions, rows, succeeds

FIXTURE = Path(__file__).parent / "fixtures/format-2-study.tar.xz"
EXPORT = "run/export/visit01.cha"


@pytest.fixture(autouse=True)
def study(tmp_path, stand_ins, monkeypatch):
    """In another folder than it was made in, as after renaming the project."""
    with tarfile.open(FIXTURE) as archive:
        archive.extractall(tmp_path / "study", filter="data")
    monkeypatch.chdir(tmp_path / "study")
    return tmp_path / "study"


def rescore(options=""):
    """The row of the absent file fails."""
    status, printed = command(f"rescore run {options}")
    assert status == 1 and "; 1 failed" in printed and "Not redone" not in printed, printed
    return printed


def scores():
    return pd.read_parquet("run/scores.parquet").set_index("id")


def page(id="visit02"):
    return Path(f"run/report/recordings/{id}.html").read_text()


def test_it_opens_without_its_inputs_or_models_and_nothing_is_redone(monkeypatch):
    monkeypatch.delattr("speechmarkers.pipeline.update.analyse_all")
    for folder in ("in", "models", "shared"):
        shutil.rmtree(folder)
    before, labels = scores(), rows()[["speaker", "group", "aq", "status", "error"]]
    assert "24 pages" in succeeds("report run") and "22 people" in page()
    assert "22 predicted" in succeeds("predict run --model model")
    for format in ("chat", "xlsx", "srt"):
        assert "left as it is" not in succeeds(f"export run --format {format}")
    assert "[: apple] [* s:r]" in Path(EXPORT).read_text()
    status, printed = command("erase run --speaker p-2")
    assert status == 1 and "shared/visit02.cha: its folder is out of reach" in printed
    assert not mentions("run", "walrus", "visit02", "P02", "s02.cha")
    pd.testing.assert_frame_equal(scores()[before.columns], before.drop("visit02"))
    pd.testing.assert_frame_equal(rows()[labels.columns], labels.drop("visit02"))
    assert json.loads(Path("run/run.json").read_text())["format"] == 3


def test_its_norms_and_model_load():
    assert (load_norms("norms.json").people, load_model("model").classes) == (22, ["aphasia", "control"])


def test_rescore_keeps_its_correction_its_labels_and_the_erased_out():
    assert "corrected" not in rescore()
    assert "peach" in rows().clean_text["visit01"] and rows().aq["visit01"] == 61.5
    assert "points at the picture" in Path("run/corrections/versions/visit01/1.cha").read_text()
    assert len(rows()) == 23 and not mentions("run", "trombone")
    assert rows().file["visit01"] == str(Path("in/s01.cha").absolute())
    assert "22 people" in page() and "Nothing had to be redone" in rescore()


def test_rescore_without_its_inputs_loses_no_row():
    shutil.rmtree("in")
    command("rescore run --config text-only.toml")
    assert len(scores()) == 22 and "peach" in rows().clean_text["visit01"]


@pytest.mark.parametrize("first", ["report run", "export run", "rescore run"])
def test_its_corrected_export_can_be_edited_further(first):
    command(first)
    edit(EXPORT, "peach", "plum")
    rescore()
    assert (
        "plum" in rows().clean_text["visit01"]
        and len(list(Path("run/corrections/versions").rglob("*.cha"))) == 2
    )


def test_its_other_exports_are_edits_only_if_they_were_edited_and_conflict_if_they_are_older():
    for file in Path().glob("**/visit0[14].cha"):
        file.write_text(file.read_text(), newline="\r\n")
    edit("shared/visit02.cha", "@End", "%com:\tlaughs\n@End")
    rescore()
    assert sorted(file.name for file in Path("run/corrections").glob("*.cha")) == [
        "visit01.cha",
        "visit02.cha",
    ]
    edit("shared/visit01.cha", "pear", "plum")
    status, printed = command("rescore run")
    assert status == 2 and "shared/visit01.cha" in printed and "corrections/visit01.cha" in printed


def test_only_the_files_that_it_can_prove_it_wrote_are_taken_for_ours():
    for name in ("report/recordings/notes.html", "predictions.csv"):
        Path("run", name).write_text("mine")
    assert "predictions.csv: speechmarkers did not write" in command("predict run --model model")[1]
    command("erase run --speaker P01")
    assert (
        Path("run/report/recordings/notes.html").read_text()
        == Path("run/predictions.csv").read_text()
        == "mine"
    )
    assert not mentions("run", "visit01", "peach")


def test_a_page_that_the_user_replaced_is_not_ours_and_one_that_a_crash_left_is():
    Path("run/report/manifest.json").write_text(
        '{"format": 1, "key": null, "pages": {}, "places": ["/a/report"]}'
    )
    Path("run/report/index.html").write_text("mine")
    assert "index.html: speechmarkers did not write" in command("report run")[1]
    command("erase run --speaker P01")
    assert Path("run/report/index.html").read_text() == "mine" and not mentions("run", "visit01", "peach")


def test_erase_finds_its_norms_model_and_exports_in_the_renamed_project(study):
    status, printed = command("erase run --speaker P01")
    assert (status, printed.count("Left"), f"Left: {study}/shared/visit01.cha" in printed) == (1, 1, True)
    for line in ("report run --norms norms.json", "predict run --model model"):
        assert "stale" in command(line)[1]
    assert not mentions("model", "visit01")
    assert f"Refitted {study}/model as {study}/model.v2" in rescore()
    assert "21 people" in page() and not mentions("run", "visit01", "peach", "P01")


def test_a_model_that_was_moved_away_is_named_and_refused(study):
    shutil.rmtree("shared")
    Path("model").rename("archive")
    status, printed = command("erase run --speaker P01")
    assert status == 1 and "model: it was fitted on them, and is no longer there" in printed
    assert not mentions("run", "visit01", "peach")
    assert "stale" in command("predict run --model archive")[1]


def test_rows_in_old_predictions_go_whatever_id_and_spelling_they_had():
    edit("in/sheet.csv", "visit02,s02.cha,P02", "renamed,s02.cha,Pat")
    rescore()
    assert mentions("run/predictions", "visit02")
    command("erase run --speaker pat")
    assert not mentions("run", "visit02", "renamed", "P02") and not mentions("model", "visit02")


def test_norms_that_the_report_was_given_stay_until_they_are_taken_off():
    rescore()
    succeeds("report run --no-norms --no-model")
    rescore()
    assert "22 people" not in page()
    succeeds("norms run --out new.json")
    succeeds("report run --norms new.json")
    edit("in/sheet.csv", "P04,control", "P04,aphasia")
    for line in ("rescore run", "analyze in --out run", "report run"):
        command(line)
        assert "22 people" in page()


def test_its_damaged_index_still_gives_up_the_erased():
    index = Path("run/store/index.json")
    index.write_bytes(index.read_bytes()[:-100])
    assert "damaged; delete it" in command("rescore run")[1]
    index.unlink()
    command("analyze in/sheet.csv --out run --config text-only.toml")
    assert "visit03" not in rows().index and "peach" in rows().clean_text["visit01"]


def test_a_model_that_is_gone_is_left_until_the_user_confirms():
    shutil.rmtree("shared")
    Path("model").rename("archive")
    for speaker in ("P01", "P01", "P02"):
        status, printed = command(f"erase run --speaker {speaker}")
        assert status == 1 and "model: it was fitted on them" in printed
    succeeds("erase run --speaker P01 --confirm")
    succeeds("erase run --speaker P01")


def test_any_job_that_changes_it_records_its_files():
    Path("run/report/recordings/notes.html").write_text("mine")
    succeeds("export run --format srt")
    recorded = {name for file in Path("run/store").glob("written-*") for name in json.loads(file.read_text())}
    assert {"scores.csv", "report/index.html", "predictions.csv", "corrections/visit01.cha"} <= recorded
    assert "report/recordings/notes.html" not in recorded


def test_its_edited_table_is_kept_and_its_untouched_one_is_not():
    Path("run/scores.csv").write_bytes(Path("run/scores.csv").read_bytes().replace(b"P04", b"P40"))
    rescore()
    assert [file.name for file in Path("run").glob("*.edited-*")] == ["scores.edited-1.csv"]
    assert "P40" in Path("run/scores.edited-1.csv").read_text()
