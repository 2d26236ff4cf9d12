"""A run over time: what is redone, what is kept, and who is erased. The models are stand-ins."""

import errno
import json
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import load_workbook

import speechmarkers
from speechmarkers import StorageDown, UsageError, storage
from speechmarkers.actors.batching import Batches
from speechmarkers.pipeline.index import Index, encode
from speechmarkers.scores import SCORES
from tests.builders import assert_same_tables, noise


@pytest.fixture
def run(tmp_path, stand_ins):
    for name in "abc":
        noise(tmp_path / f"in/{name}.wav")
    (tmp_path / "in/sheet.csv").write_text(
        "id,file,speaker\nfirst-visit,a.wav,Ann\n=SUM(A1),b.wav,Bob\n../c,c.wav,ann\n"
    )
    return speechmarkers.analyze(
        tmp_path / "in/sheet.csv", tmp_path / "run", config=stand_ins, progress=False
    ).path


def rescore(run, **options):
    return speechmarkers.rescore(run, progress=False, **options)


def stamps(run):
    return {
        file: file.stat().st_mtime_ns
        for file in run.rglob("*")
        if file.is_file() and file.name not in ("run.json", "lock")
    }


def test_with_nothing_changed_nothing_is_written(run):
    before = stamps(run)
    assert "Nothing had to be redone" in str(rescore(run))
    assert stamps(run) == before


def test_an_index_is_the_same_bytes_however_its_sets_were_filled():
    names = [str(number) for number in range(200)]
    one, other = (Index(erased=set(order)) for order in (names, names[::-1]))
    assert encode(one) == encode(other)


def test_only_new_and_replaced_recordings_are_redone(run, tmp_path):
    noise(tmp_path / "in/b.wav", seed=1)
    noise(tmp_path / "in/d.wav")
    with (tmp_path / "in/sheet.csv").open("a") as sheet:
        sheet.write("d,d.wav,Dee\n")
    result = rescore(run)
    assert (result.redone, result.stages["clean"].done) == (
        {"=SUM(A1)": "its file was replaced", "d": "new"},
        2,
    )
    assert "Redone, since its file was replaced: =SUM(A1)" in str(result)


def test_a_changed_score_is_all_that_is_redone(run, monkeypatch):
    monkeypatch.setitem(SCORES, "ttr", replace(SCORES["ttr"], formula=lambda _: 0.5, version=2))
    result = rescore(run)
    assert (list(result.stages), set(result.redone.values())) == (["scores"], {"the score ttr changed"})
    assert (result.table("scores").ttr == 0.5).all()


@pytest.mark.parametrize("lose", [lambda folder: (folder / "a.wav").unlink(), shutil.rmtree])
def test_what_can_no_longer_be_listed_stays(run, tmp_path, lose):
    before = shutil.copytree(run, tmp_path / "before")
    lose(tmp_path / "in")
    assert not rescore(run).failed
    assert_same_tables(run, before)


def test_removal_needs_prune_and_a_listing_that_works(run, tmp_path):
    (tmp_path / "in/sheet.csv").write_text("id,file,speaker\n")
    assert len(rescore(run, prune=True).ok) == 3
    (tmp_path / "in/sheet.csv").write_text("id,file,speaker\nfirst-visit,a.wav,Ann\n")
    assert (len(rescore(run).ok), rescore(run, prune=True).ok) == (3, ["first-visit"])


def test_labels_are_joined_and_outlive_later_calls(run, tmp_path, stand_ins):
    (tmp_path / "labels.csv").write_text("Speaker;AQ\nANN;71,5\nZed;3\n")
    result = rescore(run, labels=tmp_path / "labels.csv")
    assert not result.stages and "1 rows match nothing" in str(result)
    again = speechmarkers.analyze(tmp_path / "in/sheet.csv", run, config=stand_ins, progress=False)
    assert again.table("recordings").aq.fillna(0).tolist() == [71.5, 0, 71.5]
    (tmp_path / "labels.csv").write_text("id,aq\nnobody,3\n")
    with pytest.raises(UsageError, match="no `id` in it is one of the run's"):
        rescore(run, labels=tmp_path / "labels.csv")


def test_a_lost_table_or_analysis_is_made_again(run, tmp_path):
    before = shutil.copytree(run, tmp_path / "before")
    (run / "words.parquet").unlink()
    shutil.rmtree(run / "store/tables")
    next(run.glob("store/*/scores-*")).write_bytes(b"damaged")
    assert len(rescore(run).failed) == 1
    assert not rescore(run).failed
    assert_same_tables(run, before)


@pytest.mark.parametrize("writes", [1, 5, 12, 14])
def test_a_full_disk_ends_the_call_and_leaves_the_tables_whole(run, tmp_path, monkeypatch, writes):
    noise(tmp_path / "in/b.wav", seed=1)
    calm = rescore(shutil.copytree(run, tmp_path / "calm"), report=False).path
    left = iter(range(writes))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises((StorageDown, OSError), match=r"full|No space"):
        patch.setattr(storage.os, "fsync", fsync)
        rescore(run)
    assert len(pd.read_parquet(run / "scores.parquet")) == 3
    assert rescore(run, report=False).stages.get("clean", 0) == 0 or writes < 8
    assert_same_tables(run, calm)


def test_exports_keep_text_as_text_and_stay_in_their_folder(run, tmp_path):
    for format in ("chat", "textgrid", "srt", "xlsx"):
        written = speechmarkers.export(run, format).written
        assert all(Path(file).resolve().is_relative_to(run / "export") for file in written)
    cell = load_workbook(run / "export/tables.xlsx")["scores"]["A3"]
    assert (cell.value, cell.data_type) == ("=SUM(A1)", "s")
    assert (run / "export/first-visit.srt").read_text().startswith("1\n00:00:00,000 --> 00:00:02,")
    (run / "export/first-visit.srt").write_text("mine")
    assert speechmarkers.export(run, "srt").spared == [str(run / "export/first-visit.srt")]


def test_an_erased_person_leaves_no_trace_and_stays_out(run, tmp_path, stand_ins):
    noise(tmp_path / "in/a.wav", seed=1)
    rescore(run)
    for format in ("chat", "xlsx"):
        speechmarkers.export(run, format)
    assert speechmarkers.erase(run, "ANN", progress=False).ok == ["=SUM(A1)"]
    assert (
        len([shelf for shelf in (run / "store").iterdir() if shelf.is_dir() and shelf.name != "tables"]) == 1
    )
    for file in (file for file in run.rglob("*") if file.is_file()):
        assert not any(
            trace in file.name.encode() + file.read_bytes() for trace in (b"first-visit", b"a.wav", b'"Ann"')
        ), file
    shutil.copy(tmp_path / "in/c.wav", tmp_path / "renamed.wav")
    again = speechmarkers.analyze(
        [tmp_path / "in/sheet.csv", tmp_path / "renamed.wav"], run, config=stand_ins, progress=False
    )
    assert again.ok == rescore(run).ok == ["=SUM(A1)"]
    with pytest.raises(UsageError, match="no recording has the speaker 'Zed'"):
        speechmarkers.erase(run, "Zed")


def test_norms_and_models_follow_the_scores(tmp_path, stand_ins, monkeypatch):
    rows = [f"{noise(tmp_path / f'{n}.wav', 8 + n % 2 * 20).name},p{n},{'ab'[n % 2]}" for n in range(24)]
    (tmp_path / "sheet.csv").write_text("\n".join(["file,speaker,group", *rows]))
    run = speechmarkers.analyze(
        tmp_path / "sheet.csv", tmp_path / "run", config=stand_ins, progress=False
    ).path
    speechmarkers.norms(run, out=tmp_path / "norms.json")
    speechmarkers.train(run, target="group", out=tmp_path / "model")
    assert not rescore(run, norms=tmp_path / "norms.json", model=tmp_path / "model").notes
    noise(tmp_path / "0.wav", 28)
    result = rescore(run)
    assert "0" in result.changed_predictions and f"as {tmp_path}/model.v2" in str(result)
    assert len(list((run / "predictions").glob("*.parquet"))) == 1
    assert "Stale" in str(speechmarkers.erase(run, "p0", progress=False))
    with pytest.raises(UsageError, match="erased"):
        speechmarkers.predict(run, tmp_path / "model.v2")
    assert f"as {tmp_path}/model.v3" in str(rescore(run))
    assert "0" not in set(pd.read_parquet(run / "predictions.parquet").id)


def test_a_run_of_format_1_opens_whole_without_its_audio(run, tmp_path):
    index = json.loads((run / "store/index.json").read_text())
    fields = ("id", "path", "speaker", "channel", "tasks", "labels")
    recordings = [{name: one["recording"][name] for name in fields} for one in index["members"].values()]
    (run / "store/index.json").write_text(
        json.dumps({"format": 1, "files": index["files"], "recordings": recordings})
    )
    before = shutil.copytree(run, tmp_path / "before")
    for stage in ("voiceprints", "voices", "transcript", "scores"):
        storage.remove(map(str, run.glob(f"store/*/{stage}-*")))
    shutil.rmtree(tmp_path / "in")
    with pytest.raises(UsageError, match="`speechmarkers rescore` on it first"):
        speechmarkers.export(run)
    assert set(rescore(run).stages) == {"transcript", "scores"}
    assert not rescore(run).stages
    assert_same_tables(run, before)


def test_a_setting_can_change_while_the_rest_stay(run, tmp_path):
    (tmp_path / "new.toml").write_text("pause_seconds = 2")
    result = rescore(run, config=tmp_path / "new.toml")
    assert (list(result.stages), len(result.table("pauses"))) == (["scores"], 0)
    assert not rescore(run).stages


def test_running_out_of_memory_halves_the_batch():
    def work(batch):
        if len(batch) > 3:
            raise RuntimeError("CUDA failed with error out of memory")
        return [item * 2 for item in batch]

    batches = Batches(16)
    assert (batches.map(work, range(20)), batches.size) == (list(range(0, 40, 2)), 2)
    with pytest.raises(RuntimeError):
        Batches(4).map(lambda batch: work(batch * 4), [1, 2])


def test_a_choice_of_voice_ends_with_the_file_that_it_was_made_for(tmp_path, stand_ins):
    def mark(seed):
        noise(tmp_path / "a.wav", seed=seed)
        (tmp_path / "a.rttm").write_text("SPEAKER a 1 0 5 <NA> <NA> X\nSPEAKER a 1 5 5 <NA> <NA> Y\n")

    mark(0)
    options = {"turns": tmp_path / "a.rttm", "config": stand_ins, "progress": False}
    assert speechmarkers.analyze(tmp_path / "a.wav", tmp_path / "run", **options).ok == ["a#X", "a#Y"]
    assert rescore(tmp_path / "run", participant=["a=y"]).ok == rescore(tmp_path / "run").ok == ["a"]
    mark(1)
    assert rescore(tmp_path / "run").ok == ["a#X", "a#Y"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf_8_is_remembered(tmp_path, stand_ins):
    noise(tmp_path / "in/a.wav").rename(tmp_path / os.fsdecode(b"in/Jos\xe9.wav"))
    assert speechmarkers.analyze(tmp_path / "in", tmp_path / "run", config=stand_ins, progress=False).ok
    assert (rescore(tmp_path / "run").ok, len(speechmarkers.export(tmp_path / "run").written)) == (
        ["Jos\\xe9"],
        1,
    )
