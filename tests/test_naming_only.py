"""A recording whose only task is a naming test, from its file to the report and the study."""

import speechmarkers
from speechmarkers.finished import Finished
from speechmarkers.learn.study import Study
from speechmarkers.scores.analysis import ONLY_NAMING
from tests.builders import chat


def test_it_has_task_scores_and_stays_out_of_models_of_discourse(tmp_path, stand_ins):
    (tmp_path / "a.cha").write_text(
        chat("@G: BNT\n*INV: this ?\n*PAR: bed .\n*INV: and this ?\n*PAR: tree .")
    )
    run = speechmarkers.analyze(tmp_path / "a.cha", tmp_path / "run", config=stand_ins, progress=False)
    assert run.table("recordings").speech_found.tolist() == [True]
    assert run.table("task_scores").words.tolist() == [2]
    assert Study(Finished(run.path)).rows["Declined"].tolist() == [ONLY_NAMING]
    pages = " ".join(page.read_text() for page in (tmp_path / "run/report").rglob("*.html"))
    assert "it is scored task by task" in pages and "No speech was found" not in pages
