import json

import numpy as np
import pandas as pd
import pytest

from speechmarkers import UsageError, norms
from speechmarkers.config import Config
from speechmarkers.finished import Finished
from speechmarkers.learn.fingerprint import MEASURING
from speechmarkers.learn.norms import load_norms
from speechmarkers.learn.study import person_key
from tests.cohorts import cohort, write_run

RATE = "words_per_second"


@pytest.fixture
def fit(tmp_path):
    def fitted(rows, *, where=None, adjust=None, **run):
        result = norms(
            write_run(tmp_path / "run", rows, **run), tmp_path / "n.json", where=where, adjust=adjust
        )
        return load_norms(result.path)

    return fitted


def place(found, value, name=RATE, task=None, short=False, **labels):
    return found.compare({name: value}, task=task, short=short, labels=labels).get(name)


def test_mean_spread_and_percentiles_are_those_of_the_rows_picked(fit):
    rows = cohort({"control": 39, "Broca": 10})
    rows.loc[:38, RATE] = np.arange(1.0, 40)
    found = fit(rows, where="Group=Control")
    assert (found.people, found.source) == (39, "run, where Group=Control")
    assert place(found, 10) == pytest.approx((-10 / np.arange(39).std(ddof=1), 25, 1, 20, 39))
    assert not {"words", "seconds"} & set(found.whole.scores)


def test_the_range_of_twenty_people_is_wider_than_their_extremes(fit):
    rows = cohort({"control": 20})
    deviation = place(fit(rows), 10)
    assert deviation.low < rows[RATE].min() and deviation.high > rows[RATE].max()


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_talkative_speaker_weighs_as_one(fit, method):
    rows = cohort({"control": 20}).assign(**{RATE: [30.0] + [10.0] * 19})
    again = pd.concat([rows[:1]] * 200).assign(id=[f"speech{number}" for number in range(200)])
    found = fit(pd.concat([rows, again]), method=method)
    assert (found.people, found.whole.scores[RATE].mean) == (20, pytest.approx(11))
    assert place(found, 10).median == 10


def test_the_papers_norms_are_over_chunks(fit):
    rows = cohort({"control": 20}).assign(**{RATE: 10.0})
    chunks = pd.concat([rows.assign(**{RATE: 8.0}), rows.assign(**{RATE: 12.0})]).sort_values("id")
    assert fit(rows, chunks=chunks, method="paper").whole.scores[RATE].sd == pytest.approx(
        2 * (20 / 19) ** 0.5
    )
    assert fit(rows, chunks=chunks).whole.scores[RATE].sd == 0


def test_twenty_people_are_needed_however_they_are_spelt(fit):
    rows = cohort({"control": 19}, visits=2)
    rows.loc[1, "speaker"] = "P-0"
    with pytest.raises(UsageError, match="need 20 people or more, and there are 19"):
        fit(rows)
    assert person_key("1-11") != person_key("11-1")


def test_bad_recordings_and_unpicked_voices_stay_out(fit):
    rows = cohort({"control": 24})
    rows.loc[0, "chosen"], rows.loc[1, "clipping"], rows.loc[2, "status"] = False, 0.3, "failed"
    assert fit(rows).whole.scores[RATE].mean == pytest.approx(rows[RATE][3:].mean())


def test_a_short_sample_has_no_scores_that_depend_on_length(fit):
    rows = cohort({"control": 22})
    rows.loc[0, ["too_short", "ttr"]] = True, 99
    found = fit(rows)
    assert found.whole.scores["ttr"].mean == pytest.approx(rows.ttr[1:].mean())
    assert place(found, 99, "ttr", short=True) is None
    assert place(found, 99, "ttr") and place(found, 99, short=True)
    assert place(found, None) is None


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_task_has_its_own_norms_or_none(fit, method):
    rows = cohort({"control": 25})
    tasks = pd.concat([rows.assign(task="Cat", **{RATE: rows[RATE] + 5}), rows[:19].assign(task="Window")])
    found = fit(rows, tasks=tasks, chunks=tasks, method=method)
    assert place(found, rows[RATE].mean() + 5, task="cat").z == pytest.approx(0, abs=1e-9)
    assert found.compare({RATE: 10}, task="Window", short=False, labels={}) is None
    assert found.task == "Cat, Window"


def test_a_score_that_is_mostly_zero_does_not_flag_zero(fit):
    deviation = place(fit(cohort({"control": 30}).assign(**{RATE: [0.0] * 27 + [0.1] * 3})), 0)
    assert deviation.low == 0 and 35 < deviation.percentile < 55


def test_age_and_sex_move_what_is_expected(fit):
    rows = cohort({"control": 200})
    rows[RATE] += 10 - 0.1 * rows.age + 3 * (rows.sex == "male")
    found = fit(rows, adjust="age,sex")
    assert place(found, 0, age=80, sex="F").median == pytest.approx(12, abs=0.4)
    assert place(found, 0, age=40, sex="male").median == pytest.approx(19, abs=0.4)
    assert place(found, 0, age=105, sex="m") == place(found, 0, age=rows.age.max(), sex="m")
    assert place(found, 0, age=None, sex="m").z == pytest.approx(-rows[RATE].mean() / rows[RATE].std())


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"where": "group"}, "write COLUMN=VALUE"),
        ({}, {"where": "grop=control"}, "no column `grop`"),
        ({}, {"where": "group=healthy"}, "it holds control"),
        ({}, {"adjust": "height"}, "takes age and sex"),
        ({"sex": "male"}, {"adjust": "sex"}, "5 people of each"),
        ({"age": [50, 60] + [None] * 22}, {"adjust": "age"}, "only 2 people have age"),
        ({"transcript_source": ["human", "automatic"] * 12}, {}, "12 human"),
    ],
)
def test_what_is_refused(fit, tmp_path, change, options, message):
    with pytest.raises(UsageError, match=message):
        fit(cohort({"control": 24}).assign(**change), **options)
    assert not (tmp_path / "n.json").exists()


def test_scores_made_another_way_are_refused(fit, tmp_path):
    rows = cohort({"control": 20})
    found = fit(rows.assign(transcript_source=["automatic", "corrected"] * 10))
    found.check(Finished(write_run(tmp_path / "same", rows, device="cuda", format=1)))
    others = {
        "pause_seconds is 0.5": write_run(tmp_path / "a", rows, pause_seconds=0.5),
        "clean model is openai/whisper-small@2": write_run(tmp_path / "b", rows, revision="2"),
        "transcripts are human": write_run(tmp_path / "c", rows.assign(transcript_source="human")),
        "score mtld is 2": write_run(tmp_path / "d", rows),
    }
    about = tmp_path / "d" / "run.json"
    about.write_text(about.read_text().replace('"mtld": 1', '"mtld": 2'))
    for message, run in others.items():
        with pytest.raises(UsageError, match=message):
            found.check(Finished(run))
    assert found.compare({RATE: 1}, task=None, short=False, labels={"transcript_source": "human"}) is None


def test_only_a_norms_file_is_opened_or_overwritten(fit, tmp_path):
    fit(cohort({"control": 20}))
    file, about = tmp_path / "n.json", (tmp_path / "run" / "run.json").read_text()
    with pytest.raises(UsageError, match="not overwritten"):
        norms(tmp_path / "run", tmp_path / "run" / "run.json")
    assert (tmp_path / "run" / "run.json").read_text() == about
    assert "p001" not in file.read_text()
    for content, message in [(json.dumps({"kind": "norms", "format": 2}), "later release"), ("{", "damaged")]:
        file.write_text(content)
        with pytest.raises(UsageError, match=message):
            load_norms(file)


def test_every_setting_is_in_the_fingerprint_or_known_not_to_change_a_score():
    harmless = {"preset", "models", "check_language", "device", "precision", "threads", "pools"}
    harmless |= {"transcriber", "ngram_weight", "word_bonus", "corrector"}
    assert set(Config.__struct_fields__) - harmless == set(MEASURING)
