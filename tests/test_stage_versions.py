"""A stage whose output changes must get a new version, or runs would mix its old and new results."""

import json

from speechmarkers.config import load_config
from speechmarkers.pipeline.routes import stages
from speechmarkers.records import Passage
from tools.record_stage_outputs import RECORD, faults, outputs, summary

RECORDED = json.loads(RECORD.read_text())


def test_no_stage_has_changed_its_output_and_kept_its_version():
    found = outputs()
    assert list(faults(RECORDED, found)) == []
    now, then = ({name: entry["version"] for name, entry in one.items()} for one in (found, RECORDED))
    assert now == then, "run `python -m tools.record_stage_outputs`"


def test_the_sample_goes_through_every_stage_of_analyze():
    assert set(stages(load_config())) <= {name.partition(": ")[2] for name in RECORDED}


def clean(version, text, end=100, acoustic="1"):
    made = summary([Passage(0, end, text)])
    return {"clean": {"version": version, "earlier": {"acoustic": acoustic}, "made": made}}


def test_a_changed_text_or_number_needs_a_higher_version_of_the_stage_or_of_an_earlier_one():
    before = clean("2", "We went.")
    assert "output changed (text text)" in next(faults(before, clean("2", "We want.")))
    assert "output changed (end)" in next(faults(before, clean("2", "We went.", end=101)))
    assert "version went down" in next(faults(before, clean("1", "We want.")))
    for fine in (before, clean("3", "We want."), clean("2", "We want.", acoustic="2")):
        assert list(faults(before, fine)) == []
