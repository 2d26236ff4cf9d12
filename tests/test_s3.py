"""Inputs, runs, norms and models on a real S3 server. The speech models are stand-ins."""

import threading
import time

import pytest

import benchmarks.stand_ins
import speechmarkers
from speechmarkers import StorageDown, UsageError, storage
from speechmarkers.actors.hub import resolve
from speechmarkers.config import Models
from speechmarkers.pipeline import lease
from speechmarkers.pipeline.run_folder import open_run
from tests.builders import assert_same_tables, find_recordings, noise

NAMES = ["a.wav", "b [é] #1?.mp3", "c/a.m4a"]


def upload(folder, target):
    for file in (file for file in folder.rglob("*") if file.is_file()):
        storage.write(f"{target}/{file.relative_to(folder)}", file.read_bytes())
    return target


@pytest.fixture
def study(s3, tmp_path):
    for name in NAMES:
        noise(tmp_path / "in" / name)
    (tmp_path / "in/empty.wav").touch()
    return upload(tmp_path / "in", f"s3://study/{tmp_path.name}/in").removesuffix("/in")


def analyze(inputs, out, config):
    return speechmarkers.analyze(inputs, out, config=config, progress=False)


def test_a_run_on_s3_is_the_one_on_a_disk(study, tmp_path, stand_ins, monkeypatch):
    remote, local = (
        analyze(f"{study}/in/", f"{study}/run", stand_ins),
        analyze(tmp_path / "in", tmp_path / "run", stand_ins),
    )
    assert remote.failed == {"empty": f"{study}/in/empty.wav: the file is empty"}
    assert_same_tables(remote.path, local.path, but=["file", "error"])
    assert storage.read(remote.report).startswith(b"<!")
    assert len(speechmarkers.export(remote.path).written) == 3

    asked, ask = [], storage._ask
    monkeypatch.setattr(
        storage, "_ask", lambda location, request: asked.append(location) or ask(location, request)
    )
    assert not speechmarkers.rescore(remote.path, progress=False).stages
    assert not [location for location in asked if location.endswith(tuple(NAMES))]
    assert speechmarkers.erase(remote.path, "a", progress=False).ok == ["b [é] #1?", "c/a"]
    assert speechmarkers.analyze(f"{study}/in", dry_run=True).audio_seconds == pytest.approx(36, abs=0.3)


def test_norms_and_models_on_s3(s3, tmp_path, stand_ins):
    rows = [f"{noise(tmp_path / f'in/{n}.flac', 4 + n % 2 * 4).name},p{n},{'ab'[n % 2]}" for n in range(20)]
    (tmp_path / "in/sheet.csv").write_text("\n".join(["file,speaker,group", *rows]))
    run = analyze(
        f"{upload(tmp_path / 'in', 's3://study/cohort')}/sheet.csv", "s3://study/cohort-run", stand_ins
    ).path
    speechmarkers.norms(run, out="s3://study/norms.json")
    speechmarkers.train(run, target="group", norms="s3://study/norms.json", out="s3://study/model")
    assert not speechmarkers.rescore(
        run, norms="s3://study/norms.json", model="s3://study/model", progress=False
    ).notes
    assert storage.read_text(f"{run}/predictions.csv").count("\n") == 21


def test_a_speech_model_can_be_a_folder_on_s3(s3, tmp_path, monkeypatch):
    monkeypatch.setenv("SPEECHMARKERS_CACHE", str(tmp_path))
    storage.write("s3://study/tuned/config.json", "{}")
    [model] = resolve(Models(clean="s3://study/tuned")).values()
    assert storage.read(f"{model.path()}/config.json") == b"{}"


def test_a_listing_goes_past_a_thousand_keys(s3):
    s3.client.pipe({f"study/many/{number}.wav": b"x" for number in range(1100)})
    assert len(find_recordings(["s3://study/many"])) == 1100
    with pytest.raises(UsageError, match="s3://study/man: no such file or folder"):
        find_recordings(["s3://study/man"])


@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_credentials_are_named(study, tmp_path, stand_ins, monkeypatch, variable):
    monkeypatch.setenv(variable, "wrong")
    for inputs, out in ((f"{study}/in", tmp_path / "run"), (tmp_path / "in", f"{study}/run")):
        with pytest.raises((UsageError, PermissionError), match="S3 refuses these credentials"):
            analyze(inputs, out, stand_ins)


def test_a_lease_keeps_a_second_job_out_until_it_runs_out(study, stand_ins, monkeypatch):
    monkeypatch.setenv("SPEECHMARKERS_LEASE_SECONDS", "2")
    with open_run(f"{study}/run", create=True):
        time.sleep(2.5)
        with pytest.raises(UsageError, match="another job is working"):
            analyze(f"{study}/in", f"{study}/run", stand_ins)
    with monkeypatch.context() as patch:
        patch.setattr(lease._Lease, "_renew", lambda _: None)
        frozen = lease._Lease(study, f"{study}/run/store/lease")
    time.sleep(2.1)
    assert len(analyze(f"{study}/in", f"{study}/run", stand_ins).ok) == 3
    with pytest.raises(UsageError, match="taken this run over"):
        frozen.check()


def test_a_server_that_drops_out_in_mid_run(study, s3, tmp_path, stand_ins, monkeypatch):
    calm = analyze(f"{study}/in", tmp_path / "calm", stand_ins)
    work, faults = benchmarks.stand_ins._work, [s3.drop_out]
    monkeypatch.setattr(
        benchmarks.stand_ins,
        "_work",
        lambda stage, lengths: faults.pop()() if stage == "tags" and faults else work(stage, lengths),
    )
    monkeypatch.setenv("SPEECHMARKERS_LEASE_SECONDS", "1")
    monkeypatch.setenv("SPEECHMARKERS_S3_PATIENCE", "1")
    with pytest.raises(StorageDown, match="run again to resume"):
        analyze(f"{study}/in", f"{study}/run", stand_ins)
    s3.__enter__()
    assert not storage.Files().stat(f"{study}/run/scores.parquet")

    # A shorter outage is sat out.
    monkeypatch.setenv("SPEECHMARKERS_S3_PATIENCE", "120")
    restart = threading.Thread(target=s3.__enter__)
    faults.append(lambda: (s3.drop_out(), restart.start()))
    resumed = analyze(f"{study}/in", f"{study}/run", stand_ins)
    restart.join()
    assert "clean" not in resumed.stages
    assert_same_tables(resumed.path, calm.path)
