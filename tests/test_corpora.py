"""The layouts of AphasiaBank and Europarl-ST, as listings."""

import pytest
from openpyxl import Workbook

import speechmarkers
from speechmarkers.corpora.diagnoses import combined, header_labels
from speechmarkers.corpora.ids import file_names
from speechmarkers.errors import UsageError
from tests.builders import chat, europarl, find_recordings, listed, noise, touch


def transcripts(folder, *names, media=""):
    touch(folder, *names)
    for name in names:
        (folder / name).write_text(chat("*PAR: yes .", media))


def test_each_transcript_gets_its_media_person_and_visit(tmp_path):
    a, b, c = "English/Aphasia/Adler/", "English/Protocol/Fridriksson/", "English/Control/Adler/"
    transcripts(
        tmp_path, f"{a}adler01a.cha", f"{a}adler01b.cha", f"{c}adler01.cha", f"{b}68-2.cha", f"{b}69-1.cha"
    )
    transcripts(tmp_path, f"{a}adler02a.cha", media="tape7")
    touch(tmp_path, f"{a}Adler01a.MP4", f"{a}adler01a.wav", f"media/{a}adler01b.mp3", f"media/{a}tape7.mp4")
    touch(tmp_path, f"media/{c}adler01.mp4", f"media/{b}68-2.mp4", "media/English/Protocol/Other/69-1.mp4")
    listing = listed([tmp_path])
    found = {
        one.id: (one.path.removeprefix(f"{tmp_path}/"), one.speaker, one.labels["visit"])
        for one in listing.recordings
    }
    assert found == {
        f"{a}adler01a": (f"{a}adler01a.wav", "adler01", 1),
        f"{a}adler01b": (f"media/{a}adler01b.mp3", "adler01", 2),
        f"{a}adler02a": (f"media/{a}tape7.mp4", "adler02", 1),
        f"{c}adler01": (f"media/{c}adler01.mp4", "control-adler01", 1),
        f"{b}68-2": (f"media/{b}68-2.mp4", "fridriksson-68", 2),
        f"{b}69-1": ("", "fridriksson-69", 1),
    }
    assert "media is missing" in listing.recordings[-1].problem
    assert [path.rpartition("/")[2] for path in listing.skipped] == ["Adler01a.MP4", "69-1.mp4"]
    assert find_recordings([tmp_path], human=True)[-1].problem is None


def test_the_workbook_describes_first_visits(tmp_path):
    site = "English/Aphasia/Kurland/kurland"
    transcripts(tmp_path, f"{site}01a.cha", f"{site}01b.cha", f"{site}02a.cha")
    book = Workbook()
    book.active.append(["Participant ID", "WAB Type"])
    sheet = book.create_sheet("Time 1")
    header = ["Participant ID", "Notes", "Notes", "WAB Type", "WAB\nAQ -- 0-100 "]
    for row in [header, ["Kurland01A", "", "", "anomic", 88.1], ["KURLAND02a", "", "", "U", "U"]]:
        sheet.append(row)
    book.save(tmp_path / "english-results-data.xlsx")
    header = header_labels("43;", "male", "aphasia", "")
    first, second, unknown = (
        combined(header, one.labels) for one in find_recordings([tmp_path / "English"], human=True)
    )
    assert (first["subtype"], first["aq"], first["group"], first["age"]) == ("Anomic", 88.1, "aphasia", 43)
    assert (second["subtype"], second["aq"], unknown["aq"]) == ("aphasia", None, None)


@pytest.mark.parametrize(
    ("cell", "subtype", "group"),
    [
        ("BROCA", "Broca", "aphasia"),
        ("Control", "control", "control"),
        ("notaphasicbywab", "NotAphasicByWAB", None),
    ],
)
def test_subtypes_have_one_spelling(cell, subtype, group):
    labels = combined(header_labels("", "", cell, ""), {})
    assert (labels["subtype"], labels["group"], labels["aq"]) == (subtype, group, None)


def test_europarl_gives_every_speech_once(tmp_path):
    europarl(tmp_path, {"de/train": ["s1", "s2"], "fr/dev": ["s2", "gone"]})
    touch(tmp_path, *(f"v1.1/en/audios/{name}.m4a" for name in ("s1", "s2", "stray")))
    europarl(tmp_path, {"en/test": ["r1"]}, source="de")
    touch(tmp_path, "v1.1/de/audios/r1.m4a")
    listing = listed([tmp_path / "v1.1"])
    assert [(one.id, one.speaker) for one in listing.recordings] == [
        (f"en/audios/{name}", f"of {name}") for name in ("gone", "s1", "s2")
    ]
    assert sorted(listing.skipped.values()) == [
        "a speech in 'de', and the language is 'en'",
        "in no speeches.lst",
    ]
    (tmp_path / "v1.1/en/de/train/speakers.lst").write_text("one\n")
    with pytest.raises(UsageError, match=r"speakers\.lst: 1 lines, but speeches\.lst has 2"):
        listed([tmp_path])


def test_hints_come_from_the_sheet_before_the_options(tmp_path):
    touch(tmp_path, "a.wav", "b.wav", "c.wav", "a.rttm", "turns/c.TextGrid")
    (tmp_path / "sheet.csv").write_text(
        "file,turns,Participant at,participant\na.wav,a.rttm,,p1\nb.wav,,1:05,p2\nc.wav,,,p3\n"
    )
    a, b, c = find_recordings([tmp_path / "sheet.csv"], turns=str(tmp_path / "turns"), participant_at=3)
    assert (a.turns, b.turns, c.turns) == (str(tmp_path / "a.rttm"), None, str(tmp_path / "turns/c.TextGrid"))
    assert (a.participant_at, b.participant_at, b.labels) == (3, 65, {"participant": "p2"})
    with pytest.raises(UsageError, match="for one recording, and 3"):
        listed([tmp_path / "sheet.csv"], turns=str(tmp_path / "turns/c.TextGrid"))


def test_a_dry_run_lists_and_writes_nothing(tmp_path, stand_ins):
    noise(tmp_path / "in/a.wav", 36)
    speechmarkers.analyze(tmp_path / "in", tmp_path / "in/run", config=stand_ins, progress=False)
    speechmarkers.export(tmp_path / "in/run")
    noise(tmp_path / "in/b.mp3", 72)
    touch(tmp_path, "in/empty.wav")
    before = sorted(tmp_path.rglob("*"))
    plan = speechmarkers.analyze(tmp_path / "in", tmp_path / "in/run", config=stand_ins, dry_run=True)
    assert (plan.ok, plan.done, list(plan.failed)) == (["a", "b"], ["a"], ["empty"])
    assert "To do: 0.02 hours" in str(plan)
    assert sorted(tmp_path.rglob("*")) == before


def test_file_names_stay_in_their_folder_and_apart():
    names = file_names(["../x", "/etc/x", "a/b", "A/B", "=1?", "é" * 300, "é" * 301])
    assert len({name.casefold() for name in names.values()}) == len(names)
    assert not any(
        part in ("", ".", "..") or len(part.encode()) > 200
        for name in names.values()
        for part in name.split("/")
    )


def test_a_namesake_in_another_persons_folder_is_not_the_media(tmp_path):
    transcripts(tmp_path, "p1/interview.cha", "transcripts/p3/interview.cha", "CHAT files/only.cha")
    touch(tmp_path, "p2/interview.wav", "audio/p3/interview.wav", "audio/only.wav")
    found = {one.id: one.path.removeprefix(str(tmp_path)) for one in find_recordings([tmp_path])}
    assert found == {
        "CHAT files/only": "/audio/only.wav",
        "p1/interview": "",
        "p2/interview": "/p2/interview.wav",
        "transcripts/p3/interview": "/audio/p3/interview.wav",
    }
