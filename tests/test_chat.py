"""CHAT, RTTM and TextGrid files, read as scripts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid

from benchmarks.sources import DATA
from speechmarkers.corpora.chat import read_chat
from speechmarkers.corpora.turns import read_turns
from speechmarkers.errors import BadRecording
from speechmarkers.languages import ENGLISH
from speechmarkers.records import Interval, Kind
from tests.builders import chat


def said(line):
    [utterance] = read_chat(chat(f"*PAR: {line}"), ENGLISH).utterances
    return " ".join(one.text + f":{one.kind}" * (one.kind is not Kind.WORD) for one in utterance.tokens)


@pytest.mark.parametrize(
    ("line", "tokens"),
    [
        ("the dog [: cat] [* s:r] ran .", "the dog ran"),
        ("a kɛstɰə˞@u [: giftware] [* n:k] .", "a kɛstɰə"),
        ("<in the> [/] in the house .", "in:repetition the:repetition in the house"),
        ("he [//] she <is a> [///] went .", "he:other she is:other a:other went"),
        ("no [x 3] .", "no:repetition no:repetition no"),
        (
            "&-uh &+ta table um &~gaga &uh &fr .",
            "uh:filler ta:fragment table um:filler gaga:other uh:filler fr:fragment",
        ),
        ("xxx and yyy .", ":unintelligible and :unintelligible"),
        ("I &*INV:mhm went &=laughs (..) 0to town [% far] +... [+ gram]", "i :None went town"),
        ("+< (be)cause ice+cream , U_S b@l we:ll ⌈ so ⌉ ?", "because ice cream u s b well so"),
        ("Mary 's here is n't she .", "mary's here isn't she"),
        ("in 1998 .", "in nineteen ninety eight"),
    ],
)
def test_the_codes_are_understood(line, tokens):
    assert said(line) == tokens


def test_an_utterance_is_written_as_a_sentence():
    [utterance] = read_chat(chat("*PAR: &-um well , is it &+r ? •10_900•"), ENGLISH).utterances
    assert [token.written for token in utterance.tokens] == ["um", "Well,", "is", "it?", "r"]
    assert utterance.time == Interval(0.01, 0.9)


BODY = """
@G: Cat
*INV: tell me . •0_900•
*PAR: one •1000_1500• two . •1600_2000•
%mor: n|wrong
*PAR: sorry . [+ exc] •2000_2500•
@G: BNT
*PAR: bed . •3000_3500•
%wor: bed •3100_3400• .
"""


def test_gems_bullets_and_labels():
    script = read_chat(chat(BODY), ENGLISH)
    assert (script.participant, script.gems) == ("PAR", ["Cat", "BNT"])
    assert script.labels["PAR"] == {"age": 43.5, "sex": "male", "subtype": "Broca", "aq": 73.9}
    assert [(one.gem, one.left_out) for one in script.utterances] == [
        (0, False),
        (0, False),
        (0, True),
        (1, False),
    ]
    assert script.utterances[1].time == Interval(1, 2)
    assert script.utterances[3].tokens[0].time == Interval(3.1, 3.4)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\t", "  "),
        lambda text: text.replace("\x15", "•"),
        lambda text: text.replace("tell me", "tell\n\tme").replace("\n*", " \n\n*"),
        lambda text: text.replace("*PAR", "*par").removesuffix("@End\n"),
    ],
)
def test_a_file_as_editors_save_it_reads_as_the_clean_one(tmp_path, saved):
    (tmp_path / "a.cha").write_bytes(saved(chat(BODY)).encode())
    assert read_turns(str(tmp_path / "a.cha"), "", ENGLISH) == read_chat(chat(BODY), ENGLISH)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (chat("*PAR: <a b [/] a ."), "line 7: a `<` has no partner"),
        (chat("*PAR: a [: b ."), "line 7: a `\\[` has no partner"),
        (chat("*PRA: a ."), "line 7: the speaker PRA"),
        (chat("*PAR: a .\nPAR: b ."), "line 8: an utterance must start"),
        ("Dear colleague,", "not a CHAT transcript"),
        ("", "the transcript is empty"),
        (chat("*PAR: café .").encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_broken_file_is_refused_with_its_name_and_cause(tmp_path, content, cause):
    (tmp_path / "a.cha").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(BadRecording, match=f"a.cha: {cause}"):
        read_turns(str(tmp_path / "a.cha"), "", ENGLISH)


@given(
    st.lists(
        st.sampled_from(
            "a 0 7 $ é < > [ ] [/] [x 2] &- &+ &* @ ' , . xxx •1_2• ( ) _ + n't".split() + [" "] * 9
        )
    )
)
def test_any_line_is_read_or_refused(items):
    try:
        [utterance] = read_chat(chat("*PAR: " + "".join(items) + " ."), ENGLISH).utterances
    except BadRecording as error:
        assert "has no partner" in str(error)
    else:
        assert all(bool(token.text) == bool(token.written) for token in utterance.tokens)


def test_every_valid_file_is_read_and_no_invalid_one_crashes(real_speech):
    good = [*DATA.glob("chat_testchat/good/*.cha"), *DATA.glob("chat_cabnc/*.cha")]
    assert len(good) == 381
    for file in good:
        lines = sum(line.startswith("*") for line in file.read_text(encoding="utf-8").split("\n"))
        assert len(read_turns(str(file), "", ENGLISH).utterances) == lines, file
    for file in DATA.glob("chat_testchat/bad/*.cha"):
        try:
            read_turns(str(file), "", ENGLISH)
        except BadRecording as error:
            assert str(error).startswith(f"{file.name}: line")


def turns(file, stem=""):
    script = read_turns(str(file), stem, ENGLISH)
    return script.participant, [(one.speaker, one.time.start, one.time.end) for one in script.utterances]


def test_an_rttm_file_may_cover_several_recordings(tmp_path):
    lines = ["a 1 2 1.5 <NA> <NA> B", "a 1 0 1 <NA> <NA> clinician", "my b 1 4 1 <NA> <NA> C"]
    (file := tmp_path / "all.rttm").write_text("".join(f"SPEAKER {line} <NA> <NA>\n" for line in lines))
    assert turns(file, "A") == ("B", [("clinician", 0, 1), ("B", 2, 3.5)])
    assert turns(file, "my b") == ("C", [("C", 4, 5)])
    with pytest.raises(BadRecording, match="none named c"):
        turns(file, "c")
    file.write_text("SPEAKER a 1 soon 1 <NA> <NA> B")
    with pytest.raises(BadRecording, match=r"all\.rttm: line 1"):
        turns(file)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "tiers",
    [
        {"INV": [(0, 1, "how are you")], "PAR": [(2, 3, "très bien")], "words": [(0, 1, "how")]},
        {"speaker": [(0, 1, "INV"), (1, 2, "sil"), (2, 3, "PAR ")], "text": [(0, 1, "how")]},
    ],
)
def test_a_textgrid_has_a_tier_for_each_speaker_or_one_for_all(tmp_path, tiers, encoding):
    grid = textgrid.Textgrid()
    for name, entries in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, entries, 0, 4))
    grid.save(str(file := tmp_path / "a.TextGrid"), "long_textgrid", True)
    file.write_text(file.read_text(encoding="utf-8"), encoding=encoding)
    assert turns(file) == ("PAR", [("INV", 0, 1), ("PAR", 2, 3)])
    file.write_text("no grid")
    with pytest.raises(BadRecording, match="not a TextGrid"):
        turns(file)
