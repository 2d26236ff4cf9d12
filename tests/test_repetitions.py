"""Stumbles and recurring utterances."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechmarkers.annotate.repetitions import mark_repetitions
from speechmarkers.languages import ENGLISH
from speechmarkers.records import Kind
from speechmarkers.scores import SCORES
from tests.builders import aligned, marked, sample, words

SENTENCE = "Yesterday I went to the shop with my sister and bought some bread".split()


def counts(text):
    kinds = [word.kind for word in mark_repetitions(words(text), ENGLISH)]
    return kinds.count(Kind.WORD), kinds.count(Kind.REPETITION)


@pytest.mark.parametrize("copies", [2, 4, 5, 6, 12, 40])
def test_a_word_that_goes_on_into_a_sentence_is_repeated_however_often_it_comes(copies):
    found = aligned("I, " * (copies - 1) + "I went to the shop.", "i 0.1 " * copies + "went to the shop")
    assert marked(found) == "i:repetition " * (copies - 1) + "i went to the shop"


@given(start=st.integers(0, len(SENTENCE) - 1), size=st.integers(1, 6), copies=st.integers(1, 30))
def test_another_copy_raises_repetitions_per_word_and_lowers_the_rate(start, size, copies):
    if start + size >= len(SENTENCE):
        size = min(size, len(SENTENCE) - start, 4)

    def scored(times):
        said = SENTENCE[:start] + SENTENCE[start : start + size] * times + SENTENCE[start + size :]
        spoken = sample(mark_repetitions(words(" ".join(said) + "."), ENGLISH))
        assert spoken.texts == [word.lower() for word in SENTENCE]
        return SCORES["repetitions_per_word"].formula(spoken), SCORES["words_per_second"].formula(spoken)

    (fewer, faster), (more, slower) = scored(copies), scored(copies + 1)
    assert more > fewer
    assert slower < faster


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tan tan.", (2, 0)),
        ("tan " * 120, (120, 0)),
        ("Tan, " * 30 + "ten, " + "tan, " * 30 + "yeah.", (62, 0)),
        ("Well, " + "tan " * 9 + "tan. I went home.", (14, 0)),
        ("I want to go home. " + "Come back home. " * 6, (23, 0)),
        ("tan " * 30 + "and " + "tan " * 30, (61, 0)),
        ("tan " * 30 + "time " * 30, (60, 0)),
        ("Mary Mary went went went home home.", (3, 4)),
        ("Hope the, " * 6, (12, 0)),
        ("And the, " * 5 + "and the...", (2, 10)),
        ("Mary, " * 7 + "Mary left.", (2, 7)),
    ],
)
def test_only_a_phrase_that_is_no_part_of_a_sentence_is_a_recurring_utterance(text, expected):
    assert counts(text) == expected


def test_a_recurring_word_may_be_written_and_heard_in_several_ways():
    said = words("fatum, " * 9 + "fatem, " + "fatm, " * 9)
    heard = ["fat"] * 9 + ["ot"] + ["that"] * 9
    found = mark_repetitions(
        [replace(one, heard=text) for one, text in zip(said, heard, strict=True)], ENGLISH
    )
    assert {word.kind for word in found} == {Kind.WORD}
