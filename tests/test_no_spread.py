"""A score in which the controls don't differ, such as fillers where none of them has any."""

import math

import numpy as np
import pytest

import speechmarkers
from speechmarkers.learn.features import Controls, fit_features
from speechmarkers.learn.norms import load_norms
from tests.cohorts import cohort
from tests.report_runs import by_task, spoken_run, text_of, typical

FILLERS, RATIO = "fillers_per_word", "productive_time_ratio"


@pytest.fixture(scope="module")
def norms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("norms")
    controls = cohort({"control": 30}).assign(**{FILLERS: 0.0, RATIO: 1.1})
    study = spoken_run(folder / "study", controls, tasks=by_task(controls, "Cat", "Flood"))
    speechmarkers.norms(study, folder / "norms.json", adjust=["age"])
    return folder / "norms.json"


@pytest.mark.parametrize("labels", [{}, {"age": 71}])
@pytest.mark.parametrize(
    ("name", "value", "z", "shared"),
    [(FILLERS, 0.3, math.inf, 0), (FILLERS, 0, 0, 0), (RATIO, 1.1, 0, 1.1), (RATIO, 1, -math.inf, 1.1)],
)
def test_any_other_value_is_outside_the_range(norms, labels, name, value, z, shared):
    found = load_norms(norms).compare({name: value}, task=None, short=False, labels=labels)[name]
    assert (found.z, found.low, found.high) == (z, shared, shared)


def test_the_report_flags_fillers_that_no_control_has(tmp_path, norms):
    rows = typical(2, **{FILLERS: [0.3, 0.0], RATIO: 1.1})
    run = spoken_run(tmp_path / "run", rows, tasks=by_task(rows, "Cat", "Flood"))
    speechmarkers.report(run, norms=norms)
    scores = text_of(run, "p000a", "scores")
    assert "0.300 per word 0 to 0 >99 beyond all above the range" in scores
    assert "No norms" not in scores
    assert "all alike in “Fillers per word” (above)" in text_of(run, "p000a", "summary")
    assert "0.300 ▲ beyond all" in text_of(run, "p000a", "tasks")
    assert "none lies outside" in text_of(run, "p001a", "summary")
    assert " 1 of " in text_of(run, section="recordings")


@pytest.mark.parametrize(("style", "order"), [("signed", [0, 0, 1, 2]), ("paper", [1, 1, 0, 0])])
def test_a_models_feature_tells_the_patients_from_such_controls(style, order):
    values, design = np.array([[0.0]] * 10 + [[0.1], [0.3]]), np.ones((12, 1))
    yardstick = Controls(values[:10], design[:10], np.arange(10)).without(np.array([]))
    feature = fit_features(style, yardstick, values, design, np.ones(12)).of(values, design)[-4:, 0]
    assert np.isfinite(feature).all()
    assert np.unique(feature, return_inverse=True)[1].tolist() == order
