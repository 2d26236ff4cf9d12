"""A sheet's `text`, with the labels, notes and time stamps that typists add."""

import pytest

import speechmarkers
from speechmarkers.annotate.floor import floor_of, restrict
from speechmarkers.annotate.heard import Hearing
from speechmarkers.config import load_config
from speechmarkers.corpora.typed import spoken_text, typed_lines
from speechmarkers.pipeline import glue, stages
from speechmarkers.records import Survey
from tests.builders import find_recordings, hearing, marked, noise, touch


@pytest.mark.parametrize(
    "text",
    [
        "P: The boy falls. [laughs] (long pause) [inaudible 00:09] Because it tips.",
        "Participant 7 (00:01): The boy ((coughs)) falls. <noise> (Be)cause it *sighs* tips. #00:01:23-4#",
        "00:01 The boy falls.\r\n00:00:04.500 Because {NS} it xxx tips. [SIL]",
        "12:01 Mary Lee: The boy falls.\n12:05 Mary Lee: Because it tips.",
        "Speaker 1  10:03\nThe boy falls.\n\nSpeaker 1  10:07\nBecause it tips.",
        "**P:** The **boy** falls.&nbsp;Because it tips.",
        "*PAR:\tThe boy (I: mhm) falls. Because it tips.",
    ],
)
def test_labels_notes_and_time_stamps_are_no_words(text):
    assert spoken_text(text) == "The boy falls. Because it tips."


@pytest.mark.parametrize(
    "text",
    [
        "10:30 is when I get up. I leave at 07:45.",
        "First: get the bread. Second: butter it. Step 3: eat.",
        "I told the doctor: no. She said: go. Plan B: run. DVD: yes.",
    ],
)
def test_colons_in_speech_stay(text):
    assert typed_lines(text) == [("PAR", text)]


@pytest.mark.parametrize(
    ("text", "asks", "answers"),
    [
        ("I: Tell me. P: A boy. I: And? P: Water", "I", "P"),
        ("INV: Tell me.\nPAR: A\nboy. inv: And?\nPAR: Water", "INV", "PAR"),
        (
            "[Interviewer] Tell me. [Patient] A boy. [Interviewer] And? [Patient] Water",
            "Interviewer",
            "Patient",
        ),
        ("Dr. Lee: Tell me.\nAnn Roe: A boy.\nDr. Lee: And?\nAnn Roe: Water", "Dr. Lee", "Ann Roe"),
        ("Q: Tell me.\nA boy.\nQ: And?\nWater", "Q", "PAR"),
        ("Tell me. P: A boy. SLP: And? P: Water", "SLP", "P"),
    ],
)
def test_each_line_is_its_speakers(text, asks, answers):
    assert typed_lines(text) == [(asks, "Tell me."), (answers, "A boy."), (asks, "And?"), (answers, "Water")]


def test_a_label_needs_no_full_stop_before_it():
    assert typed_lines("PAR: the boy INV: mhm PAR: falls") == [
        ("PAR", "the boy"),
        ("INV", "mhm"),
        ("PAR", "falls"),
    ]


def test_the_interviewers_lines_give_turns_and_no_words():
    text = "I: What is this? P: A boy. [laughs] I: And this? P: Some water."
    heard = hearing("what is this 0.6 a uh~0.4 boy 0.6 and this 0.8 some water")
    evidence, config = ([heard.sound.activity], [heard.emissions]), load_config(None)
    script = glue.typed_turns(config, text, Survey(len(heard.sound) / 100, [1], None, 0, []), *evidence)
    floor = floor_of(script, script.participant, config.spoken)
    (placed,) = glue.placed_text(config, text, script.participant, *evidence, floor)
    assert marked(placed) == "a uh:filler boy some water"
    transcript = glue.Transcriber(config).by_the_clock([placed], (), floor)
    assert [one.latency for one in transcript.sentences] == pytest.approx([0.6, 0.8], abs=0.06)


def test_a_channel_holds_only_the_participants_lines(tmp_path):
    touch(tmp_path, "a.wav")
    (tmp_path / "sheet.csv").write_text("file,channel,text\na.wav,2,I: Tell me. P: A boy.\n")
    assert find_recordings([tmp_path / "sheet.csv"], human=True)[0].text == "A boy."


def test_labels_choose_the_participant_or_give_each_speaker_a_row(tmp_path, stand_ins, monkeypatch):
    heard = hearing("go on 0.6 a boy")
    monkeypatch.setattr(stages, "Voice", lambda: lambda _: heard.sound.activity)
    monkeypatch.setattr(stages, "Acoustic", lambda *_: lambda spans: [heard.emissions for _ in spans])
    monkeypatch.setattr(glue, "Hearing", Hearing)
    monkeypatch.setattr(glue, "restrict", restrict)
    noise(tmp_path / "a.wav", len(heard.sound) / 100)
    rows = [
        "roles,a.wav,I: Go on. P: A boy.",
        "names,a.wav,Ann: Go on. Bob: A boy.",
        "asks,a.wav,INV: Go on.",
    ]
    (sheet := tmp_path / "sheet.csv").write_text("\n".join(["id,file,text", *rows, "mute,a.wav,[no answer]"]))
    options = {"transcript": "human", "config": stand_ins}
    run = speechmarkers.analyze(sheet, tmp_path / "run", **options, progress=False, report=False)
    texts = run.table("recordings").set_index("id")["clean_text"]
    assert run.ok == ["roles", "names#Ann", "names#Bob", "mute"]
    assert list(texts[run.ok].fillna("")) == ["A boy.", "Go on.", "A boy.", ""]
    assert "only the interviewer's" in run.failed["asks"]
    assert speechmarkers.analyze(sheet, **options, dry_run=True).failed == run.failed
