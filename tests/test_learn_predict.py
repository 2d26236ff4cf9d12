import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from speechmarkers import UsageError, norms, predict, train
from speechmarkers.cli import main
from speechmarkers.jobs import fitted as fitted_jobs
from speechmarkers.jobs.fitted import latest, refit
from speechmarkers.learn.model import load_model
from speechmarkers.learn.norms import load_norms
from tests.cohorts import NAMES, cohort, write_run

ROWS = cohort({"control": 21, "Broca": 12}, effect=2)
ROWS.loc[0, ["id", "speaker"]] = "=SUM(A1)", "@first"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    run = write_run(tmp_path_factory.mktemp("fitted"), ROWS)
    norms(run, f"{run}/norms.json", where="group=control")
    for target in ("group", "aq"):
        train(run, target, f"{run}/{target}", norms=f"{run}/norms.json", folds=2)
    return run


@pytest.fixture
def run(fitted, tmp_path):
    return str(shutil.copytree(fitted, tmp_path / "run"))


def forget(run, speaker, ids):
    return fitted_jobs.forget(run, speaker, ids, lambda id, whose: id in ids or whose == speaker)


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def test_a_bad_recording_is_declined_and_severe_speech_is_not(fitted, tmp_path):
    rows = cohort({"Broca": 10}, effect=2, seed=1)
    faults = {"status": "failed", "chosen": False, "speech_found": False, "other_language": "de"}
    faults |= {"speech_to_noise": 5, "clipping": 0.2, "transcript_source": "human"}
    for at, (column, value) in enumerate(faults.items()):
        rows.loc[at, column] = value
    rows.loc[7, ["too_short", "untranscribed", *NAMES[20:]]] = True, 1.0, *[np.nan] * len(NAMES[20:])
    rows.loc[8, "transcript_source"] = "corrected"
    found = predict(write_run(tmp_path, rows), f"{fitted}/group").predictions
    assert len({one.declined for one in found[:7]} - {None}) == 7 and not any(one.label for one in found[:7])
    assert [one.label for one in found[7:]] == ["aphasia"] * 3
    assert "short" in found[7].note and "missing here" in found[7].note and found[9].note is None
    assert sum(found[9].probabilities.values()) == pytest.approx(1)
    assert found[9].drivers[0][0] in ("words_per_second", "pauses_per_word", "sentence_length")


def test_a_quotient_has_an_interval_and_drivers_in_its_own_unit(run):
    model = load_model(f"{run}/aq/model.json")
    found = predict(run, f"{run}/aq").predictions[-1]
    assert found.low < found.value < found.high and "trained on this person" in found.note
    values, design = ROWS[model.scores].to_numpy()[21:], np.ones((12, 1))
    margins = model.machine.margins(values, design)[:, 0]
    assert model.machine.contributions(values, design).sum(axis=1) == pytest.approx(margins - margins.mean())


def test_a_model_refuses_other_scores(fitted, tmp_path):
    with pytest.raises(UsageError, match="method is paper in the run, not default"):
        predict(write_run(tmp_path, ROWS, method="paper"), f"{fitted}/group")
    assert not list(tmp_path.glob("predictions*"))


def test_earlier_predictions_are_kept_and_changes_told(run):
    assert predict(run, f"{run}/group").changed == predict(run, f"{run}/group").changed == {}
    assert not Path(run, "predictions").exists()
    assert pd.read_csv(f"{run}/predictions.csv").id[0] == "'=SUM(A1)"
    first = pd.read_parquet(f"{run}/predictions.parquet")
    assert predict(run, f"{run}/aq").changed == {}
    rows = ROWS.copy()
    rows.loc[1, NAMES] = rows.loc[30, NAMES]
    result = predict(write_run(run, rows), f"{run}/group")
    assert result.changed == {"p001a": "was control, is now aphasia"}
    assert "p001a: was control, is now aphasia" in str(result)
    earlier = sorted(Path(run, "predictions").iterdir())
    assert len(earlier) == 2 and pd.read_parquet(earlier[0]).equals(first)


def test_only_what_changed_is_fitted_again_and_beside_the_old(run, monkeypatch):
    assert refit(run) == {}
    with monkeypatch.context() as patch:
        patch.delattr("speechmarkers.finished.Finished.table")
        assert refit(run) == {}
    rows, before = ROWS.copy(), contents(f"{run}/aq")
    rows.loc[30, "aq"] = 12
    assert refit(write_run(run, rows)) == {f"{run}/aq": f"{run}/aq.v2"}
    assert refit(write_run(run, rows, revision="2")) == {
        f"{run}/norms.json": f"{run}/norms.v2.json",
        f"{run}/aq.v2": f"{run}/aq.v3",
        f"{run}/group": f"{run}/group.v2",
    }
    assert contents(f"{run}/aq") == before and refit(run) == {}
    assert latest(run, f"{run}/aq") == f"{run}/aq.v3"
    assert predict(run, latest(run, f"{run}/aq")).predictions[-1].value


def test_a_model_follows_another_runs_norms(run, tmp_path):
    study = write_run(tmp_path / "study", cohort({"control": 5, "Broca": 5}, seed=3))
    train(study, "group", tmp_path / "m", norms=f"{run}/norms.json", folds=2)
    assert refit(study) == {}
    refit(write_run(run, ROWS.assign(mtld=ROWS.mtld + 1)))
    assert latest(study, f"{run}/norms.json") == f"{run}/norms.v2.json"
    assert refit(study) == {str(tmp_path / "m"): str(tmp_path / "m.v2")}


def test_someone_erased_leaves_no_prediction_and_no_usable_fit(run, fitted):
    for target in ("aq", "group"):
        predict(run, f"{run}/{target}")
    original = contents(fitted)
    assert sorted(forget(run, "@first", ["=SUM(A1)"]).stale) == [
        f"{run}/aq",
        f"{run}/group",
        f"{run}/norms.json",
    ]
    assert contents(fitted) == original
    for file in ("predictions.parquet", "predictions/00001.parquet"):
        assert list(pd.read_parquet(f"{run}/{file}").id) == list(ROWS.id[1:])
    for file in ("predictions.csv", "group/predictions.csv"):
        assert list(pd.read_csv(f"{run}/{file}").id) == list(ROWS.id[1:])
    for load, name in ((load_norms, "norms.json"), (load_model, "aq")):
        with pytest.raises(UsageError, match="stale, since it was fitted on someone who has been erased"):
            load(f"{run}/{name}")
    assert len(refit(write_run(run, ROWS[1:]))) == 3
    assert load_norms(latest(run, f"{run}/norms.json")).people == 20


def test_what_was_not_fitted_on_them_stays_and_what_cannot_be_refitted_is_told(run, caplog):
    assert sorted(forget(run, "p030", ["p030a"]).stale) == [f"{run}/aq", f"{run}/group"]
    assert load_norms(f"{run}/norms.json").people == 21
    shutil.rmtree(f"{run}/aq")
    assert refit(write_run(run, ROWS[5:30])) == {}
    assert "norms.json could not be fitted again" in caplog.text and "/aq" not in caplog.text
    forgotten = forget(run, "p031", [])
    assert forgotten.stale == [f"{run}/group"]
    assert (forgotten.unfound, forgotten.left) == ([f"{run}/aq"], {})


@pytest.mark.filterwarnings("ignore:Cyclopts application invoked without tokens")
def test_the_commands(run, monkeypatch, capsys):
    calls = {
        f"norms {run} --out {run}/n.json --where group=control --where visit=1 --adjust age": (
            0,
            "21 people",
        ),
        f"train {run} --target subtype --out {run}/m --classes control,Broca --folds 2": (0, "accuracy"),
        f"predict {run} --model {run}/m": (0, "33 predicted, 0 declined"),
        f"predict {run} --model {run}": (2, "model.json: no such file"),
        f"replicate {run} --norms {run}/n.json --out {run}/tables": (2, "--method paper"),
    }
    for call, (status, text) in calls.items():
        monkeypatch.setattr(sys, "argv", ["speechmarkers", *call.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        assert (ended.value.code or 0, text in "".join(capsys.readouterr())) == (status, True)
