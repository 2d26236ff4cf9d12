"""Both runners, the store and the command line, on the `paper` preset's classes with random weights."""

import csv
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import current_thread

import pytest
import spacy

import speechmarkers
from benchmarks import signals
from benchmarks.signals import RATE
from speechmarkers import UsageError
from speechmarkers.actors.hub import once
from speechmarkers.actors.tagger import Tagger
from speechmarkers.jobs.demo import SAMPLE
from speechmarkers.pipeline import stages
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.run_folder import open_run
from speechmarkers.pipeline.work import Worker
from speechmarkers.scores import SCORES
from tests.builders import assert_same_tables
from tests.random_models import save_paper_models

COMMAND = [sys.executable, "-m", "speechmarkers"]
BAD = {"empty": "the file is empty", "text": "not an audio or video file", "gone": "no such file"}
GOOD = ["007", "=SUM(A1)", "../<script>", "copy"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    models = save_paper_models(folder / "models")
    pipeline = spacy.blank("en")
    pipeline.add_pipe("tok2vec")
    pipeline.initialize()
    pipeline.to_disk(folder / "models" / "vectors")
    lines = [f'{job} = "models/{job}"' for job in [*models, "vectors"]]
    (folder / "paper.toml").write_text("\n".join(['preset = "paper"', "threads = 1", "[models]", *lines]))
    speech = signals.read(SAMPLE)
    for name, sound in {
        "a.wav": speech[: 9 * RATE],
        "b [é].mp3": speech[9 * RATE :],
        "c/a.wav": speech[::-1],
    }.items():
        signals.write(folder / "audio" / name, sound)
    shutil.copy(folder / "audio/a.wav", folder / "audio/copy.wav")
    (folder / "audio/empty.wav").touch()
    (folder / "audio/text.wav").write_text("no sound")
    files = ["a.wav", "b [é].mp3", "c/a.wav", "copy.wav", *(f"{name}.wav" for name in BAD)]
    rows = [f"{name},audio/{file},Broca,3" for name, file in zip([*GOOD, *BAD], files, strict=True)]
    (folder / "sheet.csv").write_text("\n".join(["id,file,group,seconds", *rows]), encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPEECHMARKERS_CACHE", str(folder / "cache"))
        yield folder


def analyze(study, out, inputs="sheet.csv", config="paper.toml", **options):
    return speechmarkers.analyze(study / inputs, out, config=study / config, progress=False, **options)


@pytest.fixture(scope="module")
def runs(study):
    return {runner: analyze(study, study / runner, runner=runner) for runner in ("ray", "local")}


@pytest.fixture
def finished(runs, tmp_path):
    return shutil.copytree(runs["local"].path, tmp_path / "run")


def lose(run, stage):
    """Leaves the run as if it had been cut short before that stage."""
    for stored in run.glob(f"store/*/{stage}-*"):
        stored.unlink()
    with open_run(run) as folder:
        folder.index.done.clear()
        folder.save()


@pytest.mark.parametrize("runner", ["local", "ray"])
def test_bad_files_are_rows_and_the_others_are_scored(runs, runner):
    run = runs[runner]
    rows = run.table("recordings").set_index("id")
    assert rows.status.to_dict() == dict.fromkeys(GOOD, "ok") | dict.fromkeys(BAD, "failed")
    for name, cause in BAD.items():
        assert f"{name}.wav: {cause}" in rows.error[name]
    assert (rows.group == "Broca").all() and (rows.sheet_seconds == 3).all()
    scores = run.table("scores").set_index("id")[list(SCORES)]
    assert scores.isna().sum().sum() == len(run.table("missing"))
    assert (
        scores[["ctrleval", "perplexity", "grammar_acceptance", "vector_coherence", "verb_ratio"]]
        .notna()
        .any()
        .all()
    )
    assert run.stages["clean"].done == 3


def test_both_runners_give_identical_tables(runs):
    assert_same_tables(runs["local"].path, runs["ray"].path)


def test_a_recording_scores_the_same_alone(study, runs, tmp_path):
    alone = analyze(study, tmp_path, "audio/c/a.wav").table("scores").iloc[0]
    among = runs["local"].table("scores").set_index("id").loc["../<script>"]
    assert alone[list(SCORES)].dropna().to_dict() == among[list(SCORES)].dropna().to_dict()


@pytest.mark.parametrize("runner", ["local", "ray"])
def test_a_second_run_redoes_nothing_and_imports_no_model_library(study, runs, finished, runner):
    code = (
        "import sys, speechmarkers;"
        "run = speechmarkers.analyze(*sys.argv[1:3], config=sys.argv[3], runner=sys.argv[4]);"
        "print(run.stages, {'torch', 'ray', 'spacy', 'ctranslate2'} & set(sys.modules))"
    )
    arguments = [study / "sheet.csv", finished, study / "paper.toml", runner]
    assert subprocess.check_output([sys.executable, "-c", code, *arguments], text=True) == "{} set()\n"
    assert_same_tables(finished, runs["local"].path)


def test_a_changed_setting_redoes_only_what_depends_on_it(study, finished):
    (study / "longer.toml").write_text("pause_seconds = 1\n" + (study / "paper.toml").read_text())
    assert list(analyze(study, finished, config="longer.toml").stages) == ["scores"]


def test_a_killed_run_resumes(study, runs, tmp_path):
    command = [*COMMAND, "analyze", study / "sheet.csv", "--out", tmp_path, "--config", study / "paper.toml"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not list(tmp_path.glob("store/*/align-*")):
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert not (tmp_path / "scores.csv").exists()
    assert analyze(study, tmp_path).stages.keys().isdisjoint(["acoustic", "clean"])
    assert_same_tables(tmp_path, runs["local"].path)


def test_a_passing_failure_is_a_row_and_is_tried_again(study, finished, monkeypatch):
    lose(finished, "tags")
    with monkeypatch.context() as patch:
        patch.setattr(Tagger, "__call__", lambda *_: 1 / 0)
        run = analyze(study, finished)
    assert any("tags failed: ZeroDivisionError" in cause for cause in run.failed.values())
    assert analyze(study, finished).ok == GOOD


def test_a_run_keeps_its_recordings_until_they_are_pruned(study, finished, monkeypatch):
    monkeypatch.delattr(Worker, "load")
    assert analyze(study, finished, "audio/c/a.wav").ok == GOOD
    assert analyze(study, finished, "audio/a.wav", prune=True).ok == ["007"]


def test_a_replaced_file_is_analysed_again_and_a_moved_one_is_not(study, tmp_path):
    file = shutil.copy(study / "audio/a.wav", tmp_path / "one.wav")
    analyze(study, tmp_path / "run", file)
    moved = analyze(study, tmp_path / "run", file.rename(tmp_path / "two.wav"))
    assert (moved.ok, moved.stages) == (["two"], {})
    shutil.copy(study / "audio/text.wav", tmp_path / "two.wav")
    assert list(analyze(study, tmp_path / "run", tmp_path / "two.wav").failed) == ["two"]


def test_text_stays_text_in_the_csv(runs):
    with (runs["local"].path / "scores.csv").open(encoding="utf-8-sig") as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["007", "'=SUM(A1)", "../<script>", "copy"]


def test_the_run_describes_itself(runs):
    about = json.loads((runs["ray"].path / "run.json").read_text())
    assert (about["format"], about["runner"], about["settings"]["preset"]) == (3, "ray", "paper")
    assert about["counts"]["failed"] == 3
    assert len(about["models"]["clean"]["revision"]) == 40


def test_a_folder_that_is_busy_foreign_or_from_a_later_release_is_left_alone(study, finished, tmp_path):
    with open_run(finished), pytest.raises(UsageError, match="another job"):
        analyze(study, finished)
    (finished / "store/index.json").write_text('{"format": 4}')
    with pytest.raises(UsageError, match="later release"):
        analyze(study, finished)
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(UsageError, match="would be overwritten"):
        analyze(study, tmp_path)


def test_a_model_that_was_not_trained_for_its_job_is_refused(study, finished):
    (study / "wrong.toml").write_text(
        (study / "paper.toml").read_text().replace("models/grammar", "models/perplexity")
    )
    with pytest.raises(UsageError, match="not trained for this job"):
        analyze(study, finished, config="wrong.toml")


def test_workers_that_start_together_fill_the_cache_once(tmp_path, monkeypatch):
    monkeypatch.setenv("SPEECHMARKERS_CACHE", str(tmp_path))
    made = []

    def make(target):
        made.append(target.write_text("half"))
        time.sleep(0.1)
        target.write_text("whole")

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: once("a/b", make).read_text(), range(3))) == {"whole"}
    assert len(made) == 1


def test_beside_a_gpu_audio_is_heard_on_other_threads_with_the_same_results(
    study, tmp_path, stand_ins, monkeypatch
):
    analyze(study, tmp_path / "cpu", config=stand_ins)
    threads, voice = [], stages.Voice()
    monkeypatch.setattr(stages, "set_up", lambda *_: stages.Hardware("cuda", 2, False, False))
    monkeypatch.setattr(stages, "Voice", lambda: lambda span: threads.append(current_thread()) or voice(span))
    assert analyze(study, tmp_path / "gpu", config=stand_ins).stages["activity"].done == len(threads) == 3
    assert current_thread() not in threads
    assert_same_tables(tmp_path / "cpu", tmp_path / "gpu")


def test_exit_status(study, finished):
    def call(*arguments):
        options = ["--out", finished, "--config", study / "paper.toml"]
        return subprocess.run([*COMMAND, "analyze", *arguments, *options], capture_output=True, text=True)

    some_failed, wrong = call(study / "sheet.csv"), call("absent.wav")
    assert (
        some_failed.returncode == 1
        and "3 failed" in some_failed.stdout
        and "scores.csv" in some_failed.stdout
    )
    assert (wrong.returncode, wrong.stderr) == (
        2,
        f"speechmarkers: {Path.cwd()}/absent.wav: no such file or folder\n",
    )
    assert call(study / "audio/a.wav").returncode == 0
    assert call(study / "audio/a.wav", "--preset", "huge").returncode == 2


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_the_embedded_ray_listens_on_and_contacts_loopback_only(study, finished, tmp_path):
    if any(
        name != "lo" and Path("/proc/net/route").read_text().count(f"\n{name}\t")
        for _, name in socket.if_nameindex()
    ):
        pytest.skip("needs a network namespace with only loopback, in case it fails")
    lose(finished, "vectors")
    (home := tmp_path / "home").mkdir()
    environment = {name: os.environ[name] for name in ("PATH", "SPEECHMARKERS_CACHE")} | {"HOME": str(home)}
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=bind,connect,sendto,sendmsg,sendmmsg",
        "-o",
        tmp_path / "trace",
    ]
    arguments = [
        "analyze",
        study / "sheet.csv",
        "--out",
        finished,
        "--config",
        study / "paper.toml",
        "--runner",
        "ray",
    ]
    subprocess.run([*trace, *COMMAND, *arguments], env=environment, check=False)
    assert json.loads((finished / "run.json").read_text())["stages"]["vectors"]["done"] == 3
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', (tmp_path / "trace").read_text()))
    assert "127.0.0.1" in " ".join(addresses)
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert list(home.iterdir()) == []


def test_a_common_warning_does_not_hide_a_rare_one_in_the_summary():
    warnings = {f"p{number}": f"Short (words: {number})." for number in range(30)} | {"last": "Clipped."}
    assert [line for line in str(Run("run", warnings=warnings)).splitlines() if "Take care" in line] == [
        "Take care: p0, and 29 more like it: Short (words: 0).",
        "Take care: last: Clipped.",
    ]
