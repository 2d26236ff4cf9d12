"""A dry run names the failures of the real one, with the same causes."""

import pytest

import speechmarkers
from speechmarkers.jobs import preview
from tests.builders import chat, noise, touch

RTTM = "SPEAKER a 1 {} 2 <NA> <NA> INV <NA> <NA>\nSPEAKER a 1 {} 2 <NA> <NA> PAR <NA> <NA>\n"
FAULTS = {
    "absent": {"file": "gone.wav"},
    "empty": {"file": "empty.wav"},
    "not-sound": {"file": "text.wav"},
    "cut-short": {"file": "cut.wav"},
    "no-such-channel": {"channel": "2"},
    "no-file": {"file": ""},
    "absent-turns": {"turns": "gone.rttm"},
    "bad-rttm": {"turns": "bad.rttm"},
    "bad-textgrid": {"turns": "bad.TextGrid"},
    "bad-chat": {"turns": "bad.cha"},
    "bad-chat-alone": {"file": "bad.cha"},
    "no-such-speaker": {"turns": "good.rttm", "participant_voice": "Anna"},
    "nobody-speaks": {"turns": "good.rttm", "participant_at": "11"},
    "turns-past-the-end": {"turns": "late.rttm"},
    "moment-past-the-end": {"participant_at": "60"},
}
COLUMNS = ["file", "turns", "channel", "participant_voice", "participant_at", "task", "start"]


def study(folder, rows):
    whole = noise(folder / "a.wav").read_bytes()
    (folder / "cut.wav").write_bytes(whole[: len(whole) // 2])
    touch(folder, "empty.wav")
    texts = {
        "text.wav": "Notes on the visit.",
        "good.rttm": RTTM.format(0, 3),
        "late.rttm": RTTM.format(50, 53),
        "partly.rttm": RTTM.format(50, 3),
        "bad.rttm": RTTM.format("soon", 3),
        "bad.TextGrid": "Notes on the visit.",
        "bad.cha": chat("*PAR: the <boy ."),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    lines = [
        ",".join([name, *(({"file": "a.wav"} | row).get(column, "") for column in COLUMNS)])
        for name, row in rows.items()
    ]
    (folder / "sheet.csv").write_text("\n".join([",".join(["id", *COLUMNS]), *lines]))
    return folder / "sheet.csv"


@pytest.mark.parametrize("megabytes", [100, 0])
def test_each_failure_is_predicted_with_its_cause(tmp_path, stand_ins, monkeypatch, megabytes):
    monkeypatch.setattr(preview, "READ_WHOLE_MEGABYTES", megabytes)
    sheet = study(tmp_path, FAULTS | {"good": {"turns": "good.rttm"}})
    plan = speechmarkers.analyze(sheet, config=stand_ins, dry_run=True)
    run = speechmarkers.analyze(sheet, tmp_path / "run", config=stand_ins, progress=False, report=False)
    assert plan.failed == run.failed
    assert (list(plan.failed), plan.ok) == (list(FAULTS), ["good"])
    assert ("headers alone" in str(plan)) == (megabytes == 0)


def test_damage_in_the_middle_of_a_file_is_predicted(tmp_path):
    sound = bytearray(noise(tmp_path / "a.flac").read_bytes())
    sound[len(sound) // 3 : len(sound) // 2] = bytes(len(sound) // 2 - len(sound) // 3)
    (tmp_path / "a.flac").write_bytes(sound)
    assert "damaged" in speechmarkers.analyze(tmp_path, dry_run=True).failed["a"]


def test_a_missing_text_and_a_voice_with_no_turns_file_are_predicted(tmp_path):
    sheet = study(tmp_path, {"named": {"participant_voice": "PAR"}})
    assert "it has no voice 'PAR'" in speechmarkers.analyze(sheet, dry_run=True).failed["named"]
    assert "no `text`" in speechmarkers.analyze(sheet, transcript="human", dry_run=True).failed["named"]


def test_tasks_that_all_start_after_the_end_fail_and_some_get_a_warning(tmp_path, stand_ins):
    noise(tmp_path / "a.wav")
    (sheet := tmp_path / "sheet.csv").write_text(
        "id,file,task,start,end\nall,a.wav,Cat,60,90\nsome,a.wav,Cat,0,9\nsome,a.wav,Flood,60,\n"
    )
    plan = speechmarkers.analyze(sheet, dry_run=True)
    run = speechmarkers.analyze(sheet, tmp_path / "run", config=stand_ins, progress=False, report=False)
    cause = f"{tmp_path}/a.wav: it ends before 60 s, where its first task was said to start"
    assert plan.failed == run.failed == {"all": cause}
    assert plan.warnings == {"some": "The task Flood starts after the recording's end."}


def test_a_text_that_cannot_fit_its_recording_is_predicted(tmp_path, stand_ins):
    noise(tmp_path / "a.wav", 2)
    (sheet := tmp_path / "sheet.csv").write_text("file,text\na.wav," + "water " * 30)
    options = {"transcript": "human", "config": stand_ins}
    run = speechmarkers.analyze(sheet, tmp_path / "run", **options, progress=False, report=False)
    assert "its text has 30 words" in run.failed["a"]
    assert speechmarkers.analyze(sheet, **options, dry_run=True).failed == run.failed


def test_some_turns_past_the_end_get_a_warning(tmp_path):
    plan = speechmarkers.analyze(study(tmp_path, {"a": {"turns": "partly.rttm"}}), dry_run=True)
    assert plan.warnings == {"a": "Turns that start after the recording's end: 1 of 2."}
