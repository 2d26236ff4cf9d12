from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechmarkers.annotate.align import align
from speechmarkers.annotate.normalise import normalise
from speechmarkers.annotate.pairing import pair
from speechmarkers.languages import DUTCH, ENGLISH
from speechmarkers.records import Kind, Passage
from speechmarkers.scores import SCORES
from tests.builders import aligned, hearing, marked, sample

VOCABULARY = st.sampled_from(
    [
        "a",
        "the",
        "cat",
        "cats",
        "sat",
        "on",
        "mat",
        "uh",
        "um",
        "table",
        "ta",
        "we",
        "went",
        "home",
        "tan",
        "zebra",
        "don't",
    ]
)


@pytest.mark.parametrize(
    ("clean", "heard", "expected"),
    [
        ("The cat sat.", "the cat sat", "the cat sat"),
        ("The cat sat.", "the uh~0.4 cat sat", "the uh:filler cat sat"),
        ("The, uh, cat sat.", "the uh~0.4 cat sat", "the uh:filler cat sat"),
        ("The cat sat.", "the 0.5 am~0.5 0.5 cat sat", "the am:filler cat sat"),
        ("And and and walked.", "mer ather ote walked", "and:repetition and:repetition and walked"),
        ("The cat sat.", "the 0.3 ol~1.2 cat sat", "the ol:other cat sat"),
        ("I went home.", "i~0.3 0.2 i~0.3 0.2 i went home", "i:repetition i:repetition i went home"),
        ("The cat sat.", "the 0.5 ~0.4 0.5 cat sat", "the :filler cat sat"),
        ("The cat sat.", "the the cat sat", "the:repetition the cat sat"),
        ("The, the cat sat.", "the the cat sat", "the:repetition the cat sat"),
        ("The cat sat.", "the uh~0.4 the cat sat", "the:repetition uh:filler the cat sat"),
        ("We went home.", "we went we went home", "we:repetition went:repetition we went home"),
        ("We went, we went home.", "we went we went home", "we:repetition went:repetition we went home"),
        ("On the table.", "on the ta 0.1 table", "on the ta:fragment table"),
        ("On the ta- table.", "on the ta 0.1 table", "on the ta:fragment table"),
        ("The cat sat.", "the cat dog sat", "the cat dog:other sat"),
        ("He had had enough.", "he had had enough", "he had had enough"),
        ("I saw it. It was big.", "i saw it it was big", "i saw it it was big"),
        ("Today we went away.", "to day we went a way", "today we went away"),
    ],
)
def test_each_word_gets_its_kind_whether_or_not_whisper_wrote_it(clean, heard, expected):
    assert marked(aligned(clean, heard)) == expected


@pytest.mark.parametrize(
    ("clean", "heard"),
    [
        ("The, the cat sat.", "the the cat sat"),
        ("The cat sat.", "the the cat sat"),
        ("Um, the cat, uh, sat.", "um~0.3 the cat uh~0.3 sat"),
        ("The cat sat, uh.", "the cat sat uh~0.3"),
    ],
)
def test_disfluencies_leave_the_clean_sentence_whole(clean, heard):
    [line] = sample(aligned(clean, heard).words).lines
    assert line.sentence.text == "The cat sat."


def test_jargon_keeps_what_was_heard():
    found = aligned("The table is here.", "the tabo iz here").words
    assert [(word.text, word.heard) for word in found][1:3] == [("table", "tabo "), ("is", "iz ")]


@pytest.mark.parametrize("written", [1, 2, 6, 40])
def test_a_phrase_said_six_times_stands_six_times_however_often_whisper_wrote_it(written):
    found = aligned("Come back home. " * written, "come back home 0.4 " * 6)
    assert marked(found) == " ".join(["come back home"] * 6)
    assert found.dropped == max(written - 6, 0) * 3


@pytest.mark.parametrize(
    ("clean", "dropped"),
    [
        ("We went home. Thanks for watching!", 3),
        ("We went home" + ", we went home" * 20 + ".", 60),
        ("Please subscribe. We went home.", 2),
        ("We all went back home.", 2),
    ],
)
def test_words_with_no_speech_under_them_are_dropped_and_counted(clean, dropped):
    found = aligned(clean, "2 we went home 3")
    assert (marked(found), found.dropped) == ("we went home", dropped)


@pytest.mark.parametrize("written", [1, 2, 3, 4, 5, 6, 20])
def test_a_long_phrase_said_six_times_stands_six_times_though_a_word_is_misheard(written):
    found = aligned("He hoped there would be stew. " * written, "he hoped there would be stoop 0.4 " * 6)
    assert marked(found) == " ".join(["he hoped there would be stew"] * 6)


def test_the_start_of_one_copy_too_many_does_not_join_the_last_word():
    found = aligned("Hope to the, " * 6 + "hope", "pope their 0.4 " * 6)
    assert [word.text for word in found.words].count("hope") == 6


def test_a_loop_does_not_pass_for_the_speech_that_it_replaced():
    found = aligned("We went home" + " so far" * 30, "we went home and the children played in their garden")
    assert [word.text for word in found.words if word.kind is Kind.WORD] == ["we", "went", "home"]


def test_skipped_speech_is_unintelligible_time_and_neither_a_pause_nor_an_error():
    scored = sample(aligned("We went home.", "we went blick frob snarl grunt plim home").words)
    assert len(scored.of_kind(Kind.UNINTELLIGIBLE)) == 5
    assert scored.pauses == []
    assert SCORES["acoustic_cer"].formula(scored) == 0


@pytest.mark.parametrize(
    "heard",
    [
        "in nineteen ninety eight i paid twenty five dollars and fifty cents third time",
        "in one thousand nine hundred and ninety eight i paid twenty five dollars fifty third time",
        "in nineteen ninety eight i paid twenty five fifty third time",
    ],
)
def test_numbers_are_read_as_they_were_said(heard):
    found = aligned("In 1998 I paid $25.50, 3rd time.", heard)
    assert marked(found) == heard
    assert SCORES["acoustic_wer"].formula(sample(found.words)) == 0


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (ENGLISH, "Mr. O’Neil's café—at 7:05, 50%!", "mister o'neil's cafe at seven oh five fifty percent"),
        (
            ENGLISH,
            "£1,200 in the 1960s; 3.14",
            "one thousand two hundred pounds in the nineteen sixties three point one four",
        ),
        (ENGLISH, "$2 million, U.S. COVID-19 & B12", "two million dollars u s covid nineteen and b twelve"),
        (ENGLISH, "♪ ... -- ", ""),
        (DUTCH, "De 3e keer één 2,5 en 1.000", "de derde keer een twee komma vijf en duizend"),
    ],
)
def test_normalising(language, text, expected):
    assert normalise(text, language) == expected


def test_a_held_vowel_is_no_pause_except_by_the_papers_method():
    clean, heard = "No way home.", "no~1.2 way 1 home"
    [pause] = sample(aligned(clean, heard).words).pauses
    assert pause.seconds == pytest.approx(1, abs=0.04)
    assert len(sample(aligned(clean, heard, by_blanks=True).words).pauses) == 2


def test_a_mumble_with_neither_letters_nor_voice_is_no_pause():
    evidence = hearing("we went 0.1 ~2 0.1 home")
    evidence.sound.activity.periodicity[104:304] = 0
    found = align(evidence, [Passage(0, len(evidence.sound), "We went home.")], ENGLISH)
    assert marked(found) == "we went :unintelligible home"
    assert sample(found.words).pauses == []


def test_the_same_answer_to_two_questions_is_no_repetition():
    evidence = hearing("yes 3 yes")
    evidence.sound.activity.other[120:320] = True
    assert marked(align(evidence, [Passage(0, len(evidence.sound), "Yes. Yes.")], ENGLISH)) == "yes yes"


def test_a_pause_inside_a_word_is_a_pause():
    [pause] = sample(aligned("It lasts forever now.", "it lasts for 2 ever now").words).pauses
    assert pause.seconds == pytest.approx(2, abs=0.04)


@given(
    st.lists(VOCABULARY | st.sampled_from(["1998", "Éa,", "日本."]), max_size=40),
    st.lists(VOCABULARY | st.sampled_from(["0.1", "0.6", "uh~0.5", "~0.3"]), max_size=25),
    st.booleans(),
)
def test_whatever_the_transcripts_times_are_in_order_and_nothing_heard_is_lost(clean, heard, by_blanks):
    heard = ["yesterday", *heard]
    found = aligned(" ".join(clean), " ".join(heard), by_blanks=by_blanks).words
    assert all(word.start < word.end for word in found)
    assert all(one.end <= other.start for one, other in pairwise(found))
    letters = "".join(item.partition("~")[0] for item in heard if not item[0].isdigit())
    assert "".join(word.heard for word in found).replace(" ", "") == letters


@given(st.lists(VOCABULARY, max_size=20), st.lists(VOCABULARY, max_size=20))
def test_pairing_takes_every_word_once_and_in_order(clean, heard):
    pairs = pair(clean, heard, [False] * len(heard), [False] * len(clean))
    assert [at for found in pairs for at in found.clean] == list(range(len(clean)))
    assert [at for found in pairs for at in found.heard] == list(range(len(heard)))
    same = pair(clean, clean, [False] * len(clean), [False] * len(clean))
    assert [found.likeness for found in same] == [1] * len(clean)


def test_a_sentence_that_only_whisper_can_make_out_is_kept_but_a_stock_phrase_is_not():
    assert marked(aligned("We all went down to the sea.", "~2.2", blank=-14)) == "we all went down to the sea"
    assert not any(word.written for word in aligned("Thank you.", "~2.2", blank=-14).words)
