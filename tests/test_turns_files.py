"""Turns files as diarisers, aligners, Praat and video calls write them."""

import pytest

from speechmarkers.corpora.turns import read_turns
from speechmarkers.errors import BadRecording
from speechmarkers.languages import ENGLISH
from tests.builders import find_recordings, touch

TURNS = [("INV", 0.5, 2.5), ("PAR", 3.0, 5.0), ("INV", 6.0, 8.0)]


def read(folder, name, content, stem="talk"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    script = read_turns(str(folder / name), stem, ENGLISH)
    return [(one.speaker, one.time.start, one.time.end) for one in script.utterances], script.participant


def rttm(file="talk", names=("INV", "PAR"), tail=" <NA> <NA>"):
    return "".join(
        f"SPEAKER {file} 1 {start} {end - start} <NA> <NA> {names[who == 'PAR']}{tail}\n"
        for who, start, end in TURNS
    )


def textgrid(tiers):
    """In Praat's long form."""
    lines = [
        'File type = "ooTextFile"',
        'Object class = "TextGrid"',
        "xmin = 0",
        "xmax = 9",
        "tiers? <exists>",
    ]
    lines += [f"size = {len(tiers)}", "item []:"]
    for at, (name, intervals) in enumerate(tiers.items(), start=1):
        lines += [f"item [{at}]:", 'class = "IntervalTier"', f'name = "{name}"', "xmin = 0", "xmax = 9"]
        lines.append(f"intervals: size = {len(intervals)}")
        for number, (start, end, label) in enumerate(intervals, start=1):
            lines += [f"intervals [{number}]:", f"xmin = {start}", f"xmax = {end}", f'text = "{label}"']
    return " \n".join(lines)


ASKED, ANSWERED = [(0.5, 2.5, "and?"), (6, 8, "good")], [(3, 5, 'a ""café"", item [2]! 7')]
WORDS = [(0.5, 1, "tell"), (1.2, 2, "me"), (2, 2.5, "more"), (2.5, 6, "<eps>"), (6, 8, "good")]


@pytest.mark.parametrize("tail", [" <NA> <NA>", " <NA>", "", " 0.93 <NA>", " <NA> <NA> checked"])
def test_rttm_speakers_keep_their_spaces(tmp_path, tail):
    turns, participant = read(tmp_path, "a.rttm", rttm(names=("Speaker 1", "Speaker 2"), tail=tail))
    assert turns == [("Speaker 1", 0.5, 2.5), ("Speaker 2", 3, 5), ("Speaker 1", 6, 8)]
    assert participant is None


@pytest.mark.parametrize(
    "file", ["visit 2", "visit_2", "Visit 2.WAV", "C:\\study\\visit 2.wav", "in/visit_2"]
)
def test_an_rttm_file_may_name_a_recording_by_its_path(tmp_path, file):
    content = rttm("visit.wav", ("A", "B")) + rttm(file)
    assert read(tmp_path, "a.rttm", content, "visit 2") == (TURNS, "PAR")


def test_one_recordings_rttm_is_not_laid_on_another(tmp_path):
    touch(tmp_path, "in/talk.wav", "in/other.wav")
    (tmp_path / "a.rttm").write_text(rttm())
    other, talk = find_recordings([tmp_path / "in"], turns=str(tmp_path / "a.rttm"))
    assert talk.problem is None
    assert other.problem.endswith("holds only the turns of talk")


@pytest.mark.parametrize(
    "tiers",
    [
        {"INV": ASKED, "PAR": [(0, "5e-05", ""), *ANSWERED]},
        {"INV - words": WORDS, "INV - phones": WORDS, "PAR - words": ANSWERED, "PAR - phones": ANSWERED},
        {"words@INV": WORDS, "words@PAR": ANSWERED},
        {"INV": ASKED, "PAR": ANSWERED, "words": WORDS, "PAR - words": WORDS},
        {"text": ASKED, "who": [(start, end, who) for who, start, end in TURNS]},
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_textgrids_of_praat_and_of_aligners(tmp_path, tiers, encoding):
    assert read(tmp_path, "a.TextGrid", textgrid(tiers).encode(encoding)) == (TURNS, "PAR")


def test_an_aligners_only_speaker_is_the_participant(tmp_path):
    turns, participant = read(tmp_path, "a.TextGrid", textgrid({"words": WORDS, "phones": WORDS}))
    assert turns == [(participant, 0.5, 2.5), (participant, 6, 8)]


@pytest.mark.parametrize(
    ("name", "head", "cue"),
    [
        ("zoom.vtt", "WEBVTT\r\n\r\n", "1\r\n00:00:{:06.3f} --> 00:00:{:06.3f}\r\n{}: she said: go\r\n\r\n"),
        (
            "teams.vtt",
            "WEBVTT\n\nNOTE x\n\n",
            "a-1\n0:{:.1f} --> 0:{:.1f} align:start\n<v {}>so: yes</v>\n\n",
        ),
        ("call.srt", "", "1\n00:00:{:06.3f} --> 00:00:{:06.3f}\n<i>{}: yes\nand no</i>\n\n"),
    ],
)
def test_captions_give_turns(tmp_path, name, head, cue):
    content = head + "".join(cue.format(start, end, who) for who, start, end in TURNS)
    assert read(tmp_path, name, content) == (TURNS, "PAR")


def test_a_cue_without_a_name_goes_on_with_the_speaker(tmp_path):
    content = "00:01.0 --> 00:02.0\nAnn Lee: so\n\n01:00:03.0 --> 01:00:04.0\nshe said: go\n"
    turns, _ = read(tmp_path, "a.vtt", f"{content}\n00:03.0 --> 00:04.0\nand then\n")
    assert turns == [("Ann Lee", 1, 2), ("Ann Lee", 3, 4), ("Ann Lee", 3603, 3604)]


def test_a_folder_of_turns_may_hold_zooms_captions(tmp_path):
    touch(tmp_path, "a.m4a", "a.transcript.vtt", "b.m4a", "b.srt", "b.rttm")
    found = find_recordings([tmp_path], turns=str(tmp_path))
    assert [one.turns for one in found] == [str(tmp_path / "a.transcript.vtt"), str(tmp_path / "b.rttm")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.TextGrid", b"ooBinaryFile\x08TextGrid\xff", "a binary TextGrid"),
        ("a.TextGrid", textgrid({"INV": ASKED, "PAR": ANSWERED})[:-60], "cut short"),
        ("a.vtt", "WEBVTT\n\n00:01.0 --> 00:02.0\nthe boy\n", "don't say who speaks"),
        ("a.vtt", "WEBVTT\n\n00:03.0 --> 00:02.0\nPAR: the boy\n", "line 3 is not a start and an end"),
        ("a.rttm", rttm() + rttm().replace(" ", ","), "line 4 is not"),
        ("a.rttm", rttm("a/talk.wav") + rttm("b/talk.wav"), "both a/talk.wav and b/talk.wav"),
    ],
)
def test_a_refusal_names_the_true_cause(tmp_path, name, content, cause):
    with pytest.raises(BadRecording, match=cause):
        read(tmp_path, name, content)


@pytest.mark.parametrize("name", ["a.rttm", "a.TextGrid", "a.vtt"])
def test_a_huge_file_is_refused_unread(tmp_path, monkeypatch, name):
    with (tmp_path / name).open("wb") as file:
        file.truncate(3 * 2**30)
    monkeypatch.delattr("speechmarkers.storage.read")
    with pytest.raises(BadRecording, match="larger than the limit of 20 MB"):
        read_turns(str(tmp_path / name), "talk", ENGLISH)
