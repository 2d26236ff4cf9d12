"""Which of the report's files are read, written and removed."""

import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import speechmarkers
from speechmarkers import UsageError, report, storage
from speechmarkers.cli.app import app
from tests.cohorts import cohort
from tests.report_runs import SPOKEN, html_of, spoken_run, text_of, typical, words_of, write_sound


def stamps(run):
    return {Path(file).name: stat for file, stat in storage.listing(str(run / "report"), deep=True).items()}


@pytest.mark.parametrize("format", [1, 2])
def test_only_pages_that_would_change_are_written(tmp_path, format):
    rows = typical(3)
    run = spoken_run(tmp_path / "run", rows, format=format)
    assert report(run).written == 4
    before = stamps(run)
    assert report(run).written == 0 and stamps(run) == before
    rows.loc[1, "words"] = 7.0
    report(spoken_run(run, rows, format=format))
    changed = {name for name, stat in stamps(run).items() if stat != before[name]}
    assert changed == {"p001a.html", "index.html", "manifest.json"}
    (run / "report/recordings/p000a.html").unlink()
    (run / "report/recordings/p002a.html").write_text("cut")
    assert report(run).written == 2
    (run / "report/manifest.json").write_text('{"format": 1, "pages": 3')
    assert report(run).written == 4


def test_other_norms_at_the_same_place_are_shown(tmp_path):
    run, norms = spoken_run(tmp_path / "run", typical()), tmp_path / "norms.json"
    for people in (40, 25):
        speechmarkers.norms(spoken_run(tmp_path / str(people), cohort({"control": people})), norms)
        report(run, norms=norms)
        assert f"{people} people" in text_of(run)
    report(run)
    assert "Norms" not in text_of(run)


def test_a_call_that_dies_leaves_no_page_passing_for_what_it_is_not(tmp_path, monkeypatch):
    report(run := spoken_run(tmp_path / "run", typical(words=111.0)))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("speechmarkers.pages.folder.Folder.finish", lambda *_: 1 / 0)
        report(spoken_run(run, typical(words=222.0)))
    report(spoken_run(run, typical(words=111.0)))
    assert "said 111 words" in text_of(run, "p000a")


def test_a_recording_that_is_gone_leaves_no_trace(tmp_path):
    rows = typical(3, id=["a", "b", "zelda/one"], speaker="p")
    report(run := spoken_run(tmp_path / "run", rows))
    assert "zelda" in html_of(run, "a")
    (run / "report/manifest.json").unlink()
    (run / "report/recordings/a.pdf").write_text("the user's own")
    assert report(spoken_run(run, rows[:2])).removed == 1
    for path in (run / "report").rglob("*"):
        assert "zelda" not in path.name + (path.read_text("utf-8") if path.is_file() else "")
    assert (run / "report/recordings/a.pdf").exists()


def test_audio_is_embedded_only_on_request_once_and_again_when_it_failed(tmp_path, capsys):
    run, sound = spoken_run(tmp_path / "run", typical(duration=6.0)), tmp_path / "sound.wav"
    assert app(["report", str(run), "--embed-audio"], result_action="return_value") == 1
    assert f"Not embedded: {sound}: no such file" in capsys.readouterr().out
    assert "could not be put in the page" in text_of(run, "p000a")
    write_sound(sound)
    assert app(["report", str(run), "--embed-audio"], result_action="return_value") == 0
    assert "data:audio/webm" in html_of(run, "p000a")
    assert report(run, embed_audio=True).written == 0
    report(run)
    assert "data:audio" not in html_of(run, "p000a")
    spoken_run(run, typical(duration=60.0))
    assert "length has changed" in report(run, embed_audio=True).not_embedded["p000a"]


def test_a_run_and_its_audio_on_s3(tmp_path, s3):
    run, sound = "s3://study/reported", "s3://study/sounds/a #1.wav"
    storage.write(sound, write_sound(tmp_path / "a.wav").read_bytes())

    def upload(rows):
        for file in spoken_run(tmp_path / "run", rows, files=[sound] * len(rows)).iterdir():
            storage.write(f"{run}/{file.name}", file.read_bytes())

    upload(rows := typical(2, id=["a [1]", "b"], duration=6.0))
    assert report(run).index == f"{run}/report/index.html"
    assert report(run).written == 0
    upload(rows[:1])
    assert report(run, embed_audio=True).removed == 1
    (page,) = storage.listing(f"{run}/report/recordings")
    assert b"data:audio/webm" in storage.read(page)
    assert report(run, embed_audio=True).written == 0


def test_tables_that_do_not_match_are_refused_rather_than_shown_without_their_words(tmp_path):
    run = spoken_run(tmp_path / "run", typical(2), words=words_of("p001a") + words_of("p000a"))
    with pytest.raises(UsageError, match=r"words\.parquet: it doesn't match"):
        report(run)
    with pytest.raises(UsageError, match="not a run"):
        report(tmp_path)


def test_a_run_of_no_recordings(tmp_path):
    report(run := spoken_run(tmp_path / "run", typical()[:0]))
    assert "The study has 0 recordings" in text_of(run)


def test_words_are_streamed_and_a_recording_may_span_batches(tmp_path, monkeypatch):
    run = spoken_run(tmp_path / "run", typical(3))
    monkeypatch.setattr("speechmarkers.pages.entries._ROWS", 3)
    monkeypatch.setattr(pq.ParquetFile, "read", None)
    report(run)
    assert all(html_of(run, f"p00{n}a").count('data-t="') == len(SPOKEN) + 2 for n in range(3))


def test_a_plain_report_imports_nothing_heavy(tmp_path):
    run = spoken_run(tmp_path / "run", typical(3))
    code = f"import sys, speechmarkers; speechmarkers.report({str(run)!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not set(loaded.split()) & {"pandas", "sklearn", "scipy", "av", "torch", "ray"}
