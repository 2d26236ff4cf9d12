"""CHAT as people type and paste it."""

import pytest

from speechmarkers.corpora.chat import MAX_MEGABYTES, read_chat, read_chat_text
from speechmarkers.errors import BadRecording
from speechmarkers.languages import ENGLISH
from speechmarkers.records import Interval
from tests.builders import chat
from tests.test_chat import said


@pytest.mark.parametrize(
    "bullet", [" 3325_5336", "3325_5336", " ␕3325_5336␕", " \x153325_5336", " [+ gram] 3325_5336"]
)
def test_a_bullet_that_lost_its_marks_is_still_a_bullet(bullet):
    [utterance] = read_chat(chat(f"*PAR: is it 9_11 ?{bullet}"), ENGLISH).utterances
    assert utterance.time == Interval(3.325, 5.336)
    assert [token.written for token in utterance.tokens] == ["Is", "it", "nine", "eleven?"]


def test_word_bullets_that_lost_their_marks():
    [utterance] = read_chat(chat("*PAR: a b . 0_900\n%wor: a 0_300 b 700_900 ."), ENGLISH).utterances
    assert [token.time for token in utterance.tokens] == [Interval(0, 0.3), Interval(0.7, 0.9)]


@pytest.mark.parametrize(
    ("line", "tokens"),
    [
        ("a hos-pi-tal he-li-cop-ter .", "a hospital helicopter"),
        ("a steth-o-scope , but-ter-fly or hos-ti-pal .", "a stethoscope butterfly or hostipal"),
        ("my mother-in-law is twenty-one .", "my mother in law is twenty one"),
        ("uh-huh I re-read it .", "uhhuh i reread it"),
        ("it was so-so , bye-bye now .", "it was so so bye bye now"),
        ("b-b-boy w-we th- the .", "b:fragment b:fragment boy w:fragment we th:fragment the"),
        ("I-I-I did .", "i:repetition i:repetition i did"),
        (
            "the ↫b-b↫boy ≠is dry^ing ↫di↫dishes .",
            "the b:fragment b:fragment boy is drying di:fragment dishes",
        ),
        ("like↫ike-ike↫ m:e .", "ike:fragment ike:fragment like me"),
        ("I I &-uh I lost my my keys .", "i:repetition i:repetition uh:filler i lost my:repetition my keys"),
        ("we went we went home .", "we:repetition went:repetition we went home"),
        ("the the the they left .", "the:repetition the:repetition the they left"),
        ("he had had enough in 2020 .", "he had had enough in twenty twenty"),
        ("tan tan tan .", "tan tan tan"),
        ("a [/] a big big dog bit the the cat .", "a:repetition a big big dog bit the:repetition the cat"),
    ],
)
def test_hyphens_stutter_codes_and_uncoded_repetitions(line, tokens):
    assert said(line) == tokens


def test_in_an_exported_file_only_coded_repetitions_count():
    text = chat("*PAR: no no I did .").replace("|site|", "|speechmarkers|")
    assert {token.kind for token in read_chat(text, ENGLISH).utterances[0].tokens} == {"word"}


@pytest.mark.parametrize(
    ("speakers", "chosen"),
    [
        ("PWA Other, INV Other", "PWA"),
        ("JOE Adult, SUE Investigator", "JOE"),
        ("PAR Participant, INV Participant", "PAR"),
        ("PAR Participant, PAR2 Participant, INV Investigator", None),
        ("JOE Adult, ANN Adult, INV Investigator", None),
    ],
)
def test_the_participant_is_known_by_role_or_by_code(speakers, chosen):
    assert read_chat(f"@Begin\n@Participants:\t{speakers}\n@End", ENGLISH).participant == chosen


def test_a_huge_file_is_refused_unread(tmp_path):
    with (file := tmp_path / "a.cha").open("wb") as huge:
        huge.write(b"\xff")  # Reading it would give another error.
        huge.truncate(MAX_MEGABYTES * 2**20 + 1)
    with pytest.raises(BadRecording, match="larger than the limit of 20 MB"):
        read_chat_text(str(file))
