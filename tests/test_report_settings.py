"""The report describes the run's own settings."""

import pytest

from speechmarkers import report
from tests.report_runs import html_of, spoken_run, typical


@pytest.mark.parametrize(("seconds", "shown"), [(0.25, "250 ms"), (1.5, "1.5 s")])
def test_the_pages_give_the_runs_shortest_pause(tmp_path, seconds, shown):
    report(run := spoken_run(tmp_path / "run", typical(2), pause_seconds=seconds))
    for page in (html_of(run), html_of(run, "p000a")):
        assert f"A pause is a silence of more than {shown} " in page
        assert "300 ms" not in page
