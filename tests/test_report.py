"""What the report's pages say."""

import json
import re

import pytest

import speechmarkers
from speechmarkers import UsageError, report
from speechmarkers.learn.norms import load_norms
from speechmarkers.pages import comparison, wording
from speechmarkers.pages.entries import NOT_LABELS
from speechmarkers.pipeline.tables import COLUMNS
from speechmarkers.scores import SCORES
from tests.cohorts import NAMES, cohort
from tests.report_runs import SPOKEN, by_task, html_of, spoken_run, text_of, typical, words_of


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    study = spoken_run(folder / "study", cohort({"control": 40, "Broca": 20}, prefix="s"))
    speechmarkers.norms(study, folder / "norms.json", where=["group=control"])
    for target in ("group", "aq"):
        speechmarkers.train(study, target, folder / target, folds=3)
    controls = cohort({"control": 25})
    tasks = spoken_run(folder / "tasks", controls, tasks=by_task(controls, "Cat", "Sandwich"))
    speechmarkers.norms(tasks, folder / "tasks.json")
    return folder


def test_a_page_is_of_use_with_no_norms(tmp_path):
    values = {"words": 120.0, "seconds": 80.0, "words_per_second": 1.5, "pauses_per_word": 0.25}
    missing = [{"id": "p000a", "score": "mtld", "reason": "needs 50 words, has 9"}]
    run = spoken_run(tmp_path / "run", typical(**values, pause_length_q50=0.8, mtld=None), missing=missing)
    written = report(run)
    text = text_of(run, "p000a")
    assert written.index == str(run / "report/index.html") and written.index in str(written)
    assert text_of(run, "p000a", "summary").startswith(
        "The participant said 120 words in 1 min 20 s. Speech came at 90 words a minute, pauses included. "
        "There was a pause about every 4 words, typically of 0.8 s. The transcript has 1 filler"
    )
    assert all(score.meaning in text for score in SCORES.values())
    assert "Not measured: needs 50 words, has 9" in text
    assert "Percentile" not in text
    assert text.count("diagnosis") == text_of(run).count("diagnosis") == 1


@pytest.mark.parametrize("format", [1, 2])
def test_the_transcript_marks_pauses_disfluencies_and_what_was_heard(tmp_path, format):
    report(run := spoken_run(tmp_path / "run", typical(), format=format))
    lines = html_of(run, "p000a").partition('id="lines"')[2]
    assert re.findall(r'<span class="(\w+)"[^>]*>([^<]*)', lines.lower()) == [
        ("filler", "uh"),
        ("repetition", "cat"),
        ("pause", "1.5 s"),
        ("unclear", "umbrella"),
        ("unintelligible", "not made out"),
    ]
    assert re.findall("heard “(.*?)”", lines) == ["bendola", "tan tan"]


def test_a_score_is_shown_against_the_norms_range(tmp_path, fitted):
    run = spoken_run(tmp_path / "run", typical(words_per_second=4.0, too_short=True))
    report(run, norms=fitted / "norms.json")
    norm = load_norms(fitted / "norms.json").whole.scores["words_per_second"]
    low, high, z = norm.percentiles[2], norm.percentiles[-3], (norm.mean - 4) / norm.sd
    scores, summary = text_of(run, "p000a", "scores"), text_of(run, "p000a", "summary")
    assert f"4.00 per second {low:.2f} to {high:.1f} <1 −{z:.1f} below the range" in scores
    assert "Norms: study, where group=control; 40 people" in scores
    assert scores.count("Too short a sample to compare") == 3
    assert "Of 42 scores compared with the norms, 1 lies outside" in summary
    assert "about 2, so that number is not unusual. Even so, “Words per second” (below) lies far" in summary
    assert "1 of 42" in text_of(run, section="recordings")


def test_more_flags_than_chance_gives_are_not_called_usual(tmp_path, fitted):
    run = spoken_run(tmp_path / "run", typical(**dict.fromkeys(NAMES[:8], 13.5), perplexity=30.0))
    report(run, norms=fitted / "norms.json")
    summary = text_of(run, "p000a", "summary")
    assert "9 lie outside" in summary and "furthest out: “Perplexity” (above)" in summary
    assert "not unusual" not in summary
    assert [comparison.most_by_chance(count) for count in (1, 20, 45)] == [0, 3, 5]


@pytest.mark.parametrize(
    ("norms", "tasks", "compared"),
    [
        ("norms.json", ["Cat"], []),
        ("tasks.json", [], []),
        ("tasks.json", ["Flood"], []),
        ("tasks.json", ["cat"], ["cat"]),
        ("tasks.json", ["Cat", "Flood"], ["Cat"]),
        ("tasks.json", ["Sandwich", "Cat", "BNT"], ["Cat, Sandwich", "Sandwich", "Cat"]),
    ],
)
def test_no_deviation_is_shown_against_another_tasks_norms(tmp_path, fitted, norms, tasks, compared):
    rows = typical()
    run = spoken_run(tmp_path / "run", rows, tasks=by_task(rows, *tasks) if tasks else None)
    report(run, norms=fitted / norms)
    text = text_of(run, "p000a")
    assert re.findall(r"people; task: ([^.]*)", text) == compared
    assert text.count("Percentile") == len(compared)
    assert ("No score is compared with the norms" in text) == (not compared)


def test_a_human_transcript_is_not_set_against_norms_of_automatic_ones(tmp_path, fitted):
    run = spoken_run(tmp_path / "run", typical(2, transcript_source=["automatic", "human"]))
    report(run, norms=fitted / "norms.json")
    assert "Percentile" in text_of(run, "p000a")
    assert "Percentile" not in text_of(run, "p001a")
    assert "whose transcripts are automatic" in text_of(run, "p001a")


def test_norms_or_a_model_of_other_settings_are_refused_and_nothing_is_written(tmp_path, fitted):
    run = spoken_run(tmp_path / "run", typical(), pause_seconds=0.5)
    for option in ({"norms": fitted / "norms.json"}, {"model": fitted / "group"}):
        with pytest.raises(UsageError, match="pause_seconds"):
            report(run, **option)
    assert not (run / "report").exists()


def test_tasks_stand_side_by_side_and_naming_tests_stay_out_of_the_summary(tmp_path):
    rows = typical()
    tasks = by_task(rows, "Cat", "BNT").assign(words_per_second=[2.5, 0.25], words=[200.0, 15.0])
    words = words_of("p000a", task="Cat") + words_of("p000a", task="BNT", offset=6.0)
    report(run := spoken_run(tmp_path / "run", rows, tasks=tasks, words=words))
    assert "Score Cat BNT Words 200 15 Words per second 2.50 0.250" in text_of(run, "p000a", "tasks")
    assert re.search(r"has 1 filler .* leave out the naming tests \(BNT\)", text_of(run, "p000a", "summary"))
    assert re.search("Cat 0:00 The .* BNT 0:06 The", text_of(run, "p000a", "transcript"))


def test_visits_are_one_persons_on_one_task_in_order(tmp_path):
    rows = typical(2, visits=3, visit=[10.0, 2.0, 1.0] * 2, words_per_second=[3.0, 2.0, 1.0, 7.0, 8.0, 9.0])
    tasks = rows.assign(task=["Cat", "Cat", "Flood", "Cat", "Cat", "Cat"])
    report(run := spoken_run(tmp_path / "run", rows, tasks=tasks))
    visits = text_of(run, "p000a", "visits")
    assert "p000b visit 2 p000a this recording visit 10 Words" in visits
    assert "Words per second 2.00 3.00 Pauses" in visits
    assert 'id="visits"' not in html_of(run, "p000c")


def test_a_speaker_with_many_recordings_has_only_the_nearest_on_each_page(tmp_path):
    report(run := spoken_run(tmp_path / "run", typical(visits=20)))
    assert "the nearest 6 of 20" in text_of(run, "p000j")
    assert set(re.findall(r"p000(\w)", text_of(run, "p000j", "visits"))) == set("ghijkl")


def test_a_prediction_has_its_probabilities_or_interval_or_the_reason_for_none(tmp_path, fitted):
    rows = cohort({"Broca": 2}, seed=1).assign(clipping=[0, 0.5])
    report(run := spoken_run(tmp_path / "run", rows), model=fitted / "group")
    prediction = text_of(run, "p000a", "prediction")
    assert re.search(r"most like aphasia\. Group Probability aphasia (over )?9\d% control", prediction)
    assert "Words per second: towards aphasia" in prediction
    assert re.search("gives no answer.*clipped", text_of(run, "p001a", "prediction"))
    metrics = json.loads((fitted / "group/metrics.json").read_text())
    evaluation = text_of(run, section="model")
    assert f"Accuracy {metrics['accuracy']:.1%}" in evaluation and "right for 66.7%" in evaluation
    assert "{} {} {}".format(metrics["classes"][0], *metrics["confusion"][0]) in evaluation
    report(run, model=fitted / "aq")
    found = re.search(r"estimate is ([\d.]+)\..* here is ([\d.]+) to ([\d.]+)\.", text_of(run, "p000a"))
    assert float(found[2]) < float(found[1]) < float(found[3])
    assert "Mean absolute error" in text_of(run, section="model")


def test_rows_without_scores_say_why(tmp_path, fitted):
    rows = typical(4).astype({"speech_found": object, "too_short": object})
    rows.loc[0, ["status", "error", "duration", "speech_found"]] = [
        "failed",
        "a.wav: it is empty",
        None,
        None,
    ]
    rows.loc[1, ["speech_found", "warning"]] = [False, "No speech was found."]
    rows.loc[2, "other_language"] = "de"
    run = spoken_run(tmp_path / "run", rows)
    report(run, norms=fitted / "norms.json", model=fitted / "group")
    for id, said in [("p000a", "a.wav: it is empty"), ("p001a", "No speech"), ("p002a", "another language")]:
        assert said in text_of(run, id, "summary")
        assert 'id="scores"' not in html_of(run, id)
    quality = text_of(run, section="quality")
    assert "p000a: a.wav: it is empty" in quality and "No speech was found. p001a" in quality


def test_warnings_that_differ_in_a_number_are_listed_together(tmp_path):
    warnings = [f"Speech is only {level} dB above the noise. 5% is clipped." for level in (9, -3)]
    report(run := spoken_run(tmp_path / "run", typical(2, warning=warnings)))
    assert "2 recordings: Speech is only … dB above the noise. p000a (9), p001a (-3)" in text_of(run)


def test_a_transcript_with_no_audio_and_no_times(tmp_path):
    rows = typical(duration=None, seconds=None, words_per_second=None, pauses_per_word=None, words=5.0)
    untimed = [(written, kind, "", None, None, sentence) for written, kind, *_, sentence in SPOKEN]
    run = spoken_run(tmp_path / "run", rows, words=words_of("p000a", untimed), pauses=[], files=["/a.cha"])
    assert not report(run, embed_audio=True).not_embedded
    text = text_of(run, "p000a")
    assert "said 5 words. The transcript has" in text and "The uh cat cat sat." in text
    assert "transcript with no audio" in text and "have no times" in text
    assert "<audio" not in html_of(run, "p000a") and 'data-t="' not in html_of(run, "p000a")


def test_a_voice_that_is_not_chosen_says_how_to_choose_it(tmp_path):
    voices = {"id": ["my talk#1", "my talk#2"], "voice": ["1", "2"], "chosen": False, "speaker": "p"}
    heard = {"first_heard": [1.0, 75.0], "first_words": ["Tell me", "Well I"]}
    report(run := spoken_run(tmp_path / "run", typical(2, **voices, **heard)))
    text = text_of(run, "my talk#2")
    assert "It first speaks at 1:15, saying “Well I …”" in text and "Voice 1 first speaks at 0:01" in text
    assert f"speechmarkers rescore {run} --participant 'my talk=2'" in text
    assert 'id="visits"' not in html_of(run, "my talk#2") and 'id="distributions"' not in html_of(run)


@pytest.mark.parametrize(("file", "said"), [("s3://bucket/a.wav", "is on S3"), ("/a.wma", "can't play .wma")])
def test_audio_that_cannot_be_linked_is_not(tmp_path, file, said):
    report(run := spoken_run(tmp_path / "run", typical(), files=[file]))
    assert said in text_of(run, "p000a") and "--embed-audio" in text_of(run, "p000a")
    assert "<source" not in html_of(run, "p000a")


def test_a_link_to_an_mp3_warns_that_a_click_may_miss(tmp_path):
    report(run := spoken_run(tmp_path / "run", typical(2), files=["/a.MP3", "/b.flac"]))
    assert ["may miss its word" in text_of(run, id) for id in ("p000a", "p001a")] == [True, False]


def test_distributions_are_by_group_and_leave_short_samples_out_of_scores_that_depend_on_length(tmp_path):
    rows = cohort({"control": 5, "Broca": 3})
    rows = rows.assign(
        words_per_second=[1.0, 2, 3, 4, 50, 7, 8, 9], ttr=0.5, too_short=[False] * 5 + [True] * 3
    )
    report(run := spoken_run(tmp_path / "run", rows))
    plots = text_of(run, section="distributions")
    assert re.search(
        r"By group Fluency Words per second per second n \S+ \S+ median aphasia 3 8.00 control 5 3.00", plots
    )
    assert re.search(r"Type–token ratio share n \S+ \S+ median aphasia 0 – control 5 0.500", plots)


def test_no_column_of_ours_is_taken_for_a_label():
    assert set(COLUMNS["recordings"]) == NOT_LABELS


def test_numbers_and_times_read_well():
    values = [0.0, 0.04567, 0.9996, -3.14159, 99.96, 1234.5, None]
    assert [wording.number(value) for value in values] == ["0", "0.046", "1.00", "−3.14", "100", "1234", "–"]
    assert [wording.clock(seconds) for seconds in (59.9, 61, 3725)] == ["0:59", "1:01", "1:02:05"]
    assert [wording.span(seconds) for seconds in (2.34, 59.7, 7300)] == ["2.3 s", "1 min", "2 h 1 min"]
    assert [wording.percent(share) for share in (0.004, 0.5, 0.996)] == ["under 1%", "50%", "over 99%"]
