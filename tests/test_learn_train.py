import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.svm import LinearSVC

from speechmarkers import UsageError, norms, predict, replicate, train
from speechmarkers.learn.folds import by_person, by_site
from speechmarkers.learn.model import load_model
from speechmarkers.learn.study import PAPER
from tests.cohorts import NAMES, cohort, shuffled, write_run

pytestmark = pytest.mark.usefixtures("few_resamples")
FOUR = {"control": 24, "Anomic": 8, "Broca": 8, "Wernicke": 8}


@pytest.fixture
def few_resamples(monkeypatch):
    monkeypatch.setattr("speechmarkers.learn.metrics.RESAMPLES", 100)


@pytest.fixture
def learn(tmp_path):
    def learnt(rows, target="group", method="default", **options):
        result = train(write_run(tmp_path / "run", rows, method=method), target, tmp_path / "m", **options)
        return result, pd.read_csv(tmp_path / "m" / "predictions.csv", index_col="id")

    return learnt


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 2)), min_size=1), st.sampled_from([None, 2, 5]))
def test_nobody_straddles_a_fold(visits, count):
    person, other = np.array(visits).T
    for folds in (by_person(person, other, count), list(by_site(person, other).values())):
        assert sorted(np.concatenate(folds)) == list(range(len(person)))
        assert sum(len(set(person[fold])) for fold in folds) == len(set(person))


def test_visits_share_a_fold_under_any_spelling(learn):
    rows = cohort({"control": 6, "Broca": 6}, visits=2)
    result, held_out = learn(
        rows.assign(speaker=rows.speaker.where(rows.visit == 1, rows.speaker.str.replace("p0", "P-")))
    )
    assert held_out.groupby(held_out.index.str[:-1]).fold.nunique().eq(1).all()
    assert (held_out.fold.nunique(), result.metrics["validation"]) == (12, "leaving one person out")
    assert "taken for one person" in str(result)


def test_shuffled_labels_are_at_chance_though_visits_are_near_copies(learn):
    honest, leaky = [], []
    for seed in range(4):
        rows = shuffled(cohort({"control": 25, "Broca": 25}, visits=3, drift=0.01, seed=seed), seed)
        honest.append(learn(rows, folds=10)[0].metrics["accuracy"])
        leaky.append(learn(rows.assign(speaker=rows.id), folds=5)[0].metrics["accuracy"])
    assert np.mean(honest) == pytest.approx(0.5, abs=0.1)
    assert np.mean(leaky) > 0.75


@pytest.mark.parametrize("target", ["subtype", "age"])
@pytest.mark.parametrize("source", ["controls", "file", "training"])
def test_a_held_out_person_has_no_part_in_their_model(learn, tmp_path, source, target):
    """Were their second visit in the norms, scaling, tuning or calibration, the first's answer would move."""
    rows = cohort({"control": 28 if source != "training" else 9, "Broca": 9}, visits=2, effect=0.4)
    answers = []
    for shift in (0, 30):
        rows.loc[1, NAMES[:20]] += shift
        file = (
            source == "file"
            and norms(write_run(tmp_path / "run", rows), tmp_path / "n", where="group=control").path
        )
        result, held_out = learn(rows, target, folds=5, norms=file or None)
        answers.append(held_out.select_dtypes(float))
    assert {"file": "again in each fold"}.get(source, source) in result.metrics["norms"]
    assert answers[0].loc["p000a"].equals(answers[1].loc["p000a"])
    assert not answers[0].loc["p005a":].equals(answers[1].loc["p005a":])


def test_the_published_classifier_and_its_metrics_are_scikit_learns(learn, tmp_path):
    healthy, rows = cohort({"control": 30}, seed=1), cohort(FOUR, seed=2)
    file = norms(write_run(tmp_path / "europarl", healthy), tmp_path / "n.json").path
    result, held_out = learn(rows, "subtype", norms=file, features="paper", scores="paper")
    features = np.minimum(1, healthy[PAPER].std() / (rows[PAPER] - healthy[PAPER].mean()).abs())
    said = cross_val_predict(LinearSVC(C=0.1, max_iter=50_000), features, rows.subtype, cv=LeaveOneOut())
    assert len(PAPER) == 34 and list(held_out.label) == list(said)
    expected = {
        "accuracy": reference.accuracy_score(rows.subtype, said),
        "balanced_accuracy": reference.balanced_accuracy_score(rows.subtype, said),
        "weighted_f1": reference.f1_score(rows.subtype, said, average="weighted"),
        "macro_f1": reference.f1_score(rows.subtype, said, average="macro"),
        "majority_baseline": 0.5,
    }
    found = json.loads((tmp_path / "m" / "metrics.json").read_text())
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["confusion"] == reference.confusion_matrix(rows.subtype, said, labels=list(FOUR)).tolist()
    assert found["intervals"]["accuracy"][0] < found["accuracy"] < found["intervals"]["accuracy"][1]
    assert found == result.metrics


def test_only_signed_features_tell_too_fast_from_too_slow(learn):
    rows = cohort({"control": 30, "Broca": 15, "Wernicke": 15}, effect=0)
    for name in NAMES[:4]:
        rows[name] += rows.subtype.map({"control": 0, "Broca": -5, "Wernicke": 5})
    found = {
        style: learn(rows, "subtype", classes="broca,Wernicke", features=style, folds=5)[0].metrics
        for style in ("signed", "paper")
    }
    assert found["signed"]["accuracy"] == 1 and found["paper"]["accuracy"] < 0.75
    assert found["signed"]["intervals"]["accuracy"] == pytest.approx([0.884, 1], abs=1e-3)


def test_totals_and_a_short_samples_length_scores_teach_nothing_but_a_null_does(learn, tmp_path):
    rows = cohort({"control": 20, "Broca": 20}, effect=0).assign(
        too_short=True, **dict.fromkeys(NAMES[:-2], 1.0)
    )
    ill = rows.group == "aphasia"
    rows.loc[ill, ["words", "seconds", "ttr"]] = 5
    assert learn(rows, folds=4)[0].metrics["accuracy"] == 0.5
    assert "not clearly better than guessing" in load_model(tmp_path / "m").note
    assert learn(rows.assign(mtld=rows.mtld.mask(ill)), folds=4)[0].metrics["accuracy"] == 1
    assert not {"words", "seconds"} & set(load_model(tmp_path / "m").scores)


def test_metrics_count_the_declined_and_the_short_and_each_person_once(learn):
    rows = cohort({"control": 10, "Broca": 10}, effect=3)
    rows.loc[0, "speech_to_noise"], rows.loc[1, "status"], rows.loc[2, "chosen"] = 4, "failed", False
    rows.loc[16:, ["too_short", "untranscribed"]] = True, 0.9
    again = cohort({"Broca": 1}, visits=9, effect=0, seed=5).assign(speaker="p010", id=list("abcdefghi"))
    result, held_out = learn(pd.concat([rows, again]))
    right = (held_out.label == held_out.truth).groupby(held_out.speaker).mean()
    assert (result.metrics["declined"], result.metrics["people"], len(right)) == (2, 17, 19)
    assert result.metrics["accuracy_counting_declined"] == pytest.approx(right.mean())
    assert result.metrics["accuracy"] == pytest.approx(right.sum() / 17)
    assert (result.metrics["short"]["people"], result.metrics["short"]["accuracy"]) == (4, 1)
    assert "noise" in held_out.declined["p000a"] and "p002a" not in held_out.index


def test_the_quotient_is_found_within_its_range_and_interval(learn):
    result, held_out = learn(cohort({"control": 22, "Broca": 150}, effect=2), "aq", folds=5)
    found = result.metrics
    assert found["pearson"] == pytest.approx(held_out.truth.corr(held_out.value)) and found["pearson"] > 0.85
    assert found["mae"] == pytest.approx((held_out.truth - held_out.value).abs().mean())
    assert found["coverage"] == pytest.approx(0.9, abs=0.07) and held_out.high.max() == 100
    assert found["left_out"] == {"no aq": 22} and "22 controls" in found["norms"]


def test_probabilities_hold_for_new_people(learn, tmp_path):
    learn(cohort({"control": 150, "Broca": 50, "Anomic": 50}, effect=0.5), "subtype", folds=2)
    new = cohort({"control": 900, "Broca": 300, "Anomic": 300}, effect=0.5, seed=1)
    said = pd.DataFrame(predict(write_run(tmp_path / "new", new), tmp_path / "m").predictions)
    sure, right = said.probabilities.map(lambda one: max(one.values())), said.label == new.subtype
    assert (sure - right).groupby(sure > sure.median()).mean().abs().max() < 0.06


def test_any_label_can_come_from_a_sheet(learn, tmp_path):
    rows, sheet = cohort({"control": 6, "Broca": 6}, effect=3), tmp_path / "labels.csv"
    labels = pd.DataFrame({"ID": rows.id.str.upper(), "Speaker": rows.speaker, "Ill": [0] * 6 + [1] * 6})
    sheet.write_text(labels.to_csv(index=False) + "nobody,x,1\n")
    result, _ = learn(rows.assign(speaker=None), "Ill", labels=sheet)
    assert result.metrics["classes"] == ["0", "1"] and result.metrics["accuracy"] > 0.8
    assert "match no recording" in str(result)
    sheet.write_text("id,ill\nnobody,1\n")
    with pytest.raises(UsageError, match="no `id` in it is one of the run's, such as 'p000a'"):
        learn(rows, "ill", labels=sheet)


def test_rare_and_non_diagnoses_are_left_out_and_counted(learn, tmp_path):
    found = learn(cohort(FOUR | {"Conduction": 1, "NotAphasicByWAB": 4}), "subtype", folds=2)[0].metrics
    assert found["classes"] == list(FOUR) and sorted(found["left_out"].values()) == [1, 4]
    assert "can't name any other type" in load_model(tmp_path / "m").note


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"speaker": None}, {}, "who is who"),
        ({"group": "control"}, {}, "needs two classes"),
        ({"group": None}, {}, "has no value"),
        ({"aq": 50.0}, {"target": "aq"}, "needs two classes"),
        ({"aq": [*map(str, range(11)), "n.d."]}, {"target": "aq"}, "some cell holds text"),
        ({"group": ["a"] * 11 + ["b"]}, {}, r"each with 3 people; it has a \(11\), b \(1\)"),
        ({"transcript_source": ["human", "corrected"] * 6}, {}, "6 automatic"),
        ({}, {"target": "aq"}, "known for 6 people"),
        ({}, {"target": "nothing"}, "no column `nothing`"),
        ({}, {"classes": "control,Broca"}, "no class 'Broca'"),
        ({}, {"folds": 1}, "2 or more"),
        ({}, {"features": "unsigned"}, "wrong option"),
        ({}, {"adjust": "age"}, "a fold would have 5 controls"),
    ],
)
def test_what_is_refused(learn, tmp_path, change, options, message):
    with pytest.raises(UsageError, match=message):
        learn(cohort({"control": 6, "Broca": 6}).assign(**change), **options)
    assert not (tmp_path / "m").exists()


def test_leaks_through_the_norms_or_a_copied_recording_are_noticed(learn, tmp_path):
    rows = cohort({"control": 25, "Broca": 5})
    file = norms(write_run(tmp_path / "all", rows), tmp_path / "n.json", where="group=control").path
    with pytest.raises(UsageError, match="fitted on 5 of the people to be tested"):
        learn(rows[20:], norms=file)
    file = norms(tmp_path / "all", tmp_path / "n.json", where="group=control", adjust="age").path
    with pytest.raises(UsageError, match="would give the target away"):
        learn(rows, "age", norms=file)
    copied = pd.concat([rows[20:], rows[-1:].assign(id="copy", speaker="another")])
    assert "copy and p029a have the same scores" in str(learn(copied, folds=2)[0])
    with pytest.raises(UsageError, match="a folder of its own"):
        train(tmp_path / "run", "group", tmp_path / "run")


def test_replicate_writes_four_tables_from_first_visits(tmp_path):
    rows = cohort(FOUR | {"Conduction": 3, "NotAphasicByWAB": 2}, visits=2, effect=2)
    rows.loc[rows.subtype == "Wernicke", "site"] = "only"
    healthy = write_run(tmp_path / "europarl", cohort({"control": 30}, seed=1), method="paper")
    file, out = norms(healthy, tmp_path / "n.json").path, tmp_path / "out"
    with pytest.raises(UsageError, match="--method paper"):
        replicate(write_run(tmp_path / "run", rows), file, out)
    found = replicate(write_run(tmp_path / "run", rows, method="paper"), file, out).results
    assert [found[name]["recordings"] for name in ("aphasia", "subtypes", "syntax", "quotient")] == [
        51,
        48,
        48,
        29,
    ]
    assert found["fluency"]["weighted_f1"] > found["coherence"]["weighted_f1"]
    assert found["subtypes"]["by_site"]["f1_Wernicke"] == 0 < found["subtypes"]["f1_Wernicke"]
    tables = {file.stem: pd.read_csv(file, index_col="figure") for file in out.glob("*.csv")}
    assert tables["aphasia"].ours["accuracy"] == pytest.approx(100 * found["aphasia"]["accuracy"], abs=1e-3)
    assert list(tables["categories"].published) == [81.6, 77.4, 76.5, 69.1, 63.9]
    assert (tables["subtypes"].published["weighted_f1"], tables["quotient"].published["mae"]) == (90.6, 8.19)
    assert "The 2 who are not aphasic by the WAB" in (out / "replication.md").read_text()
