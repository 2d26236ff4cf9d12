"""Silence in place of an answer counts in a rate, with audio and in a transcript."""

import pytest

from speechmarkers.annotate.transcript import build_transcript
from speechmarkers.config import load_config
from speechmarkers.records import Interval, Task, Word
from speechmarkers.scores.analysis import analyse
from tests.test_turns import unheard

ANSWER = "*PAR: a b c d e f . •61000_63000•"


def heard(said, others, tasks=()):
    """The scores of words of half a second each, from the times at which each text starts."""
    words = [
        Word(text, start + at / 2, start + (at + 1) / 2, written=text, frequency=1e-3)
        for start, texts in said.items()
        for at, text in enumerate(texts.split())
    ]
    transcript = build_transcript(words, [Interval(*other) for other in others], tasks, 200)
    return analyse(load_config(), None, [], transcript).whole


@pytest.mark.parametrize(("start", "seconds"), [(3, 3), (5, 3), (17, 15), (300, 30)])
def test_a_late_answer_is_slower_than_a_prompt_one(start, seconds):
    written = unheard(f"*INV: go on . •0_2000•\n*PAR: a b c d e f . •{start}000_{start + 3}000•").whole
    for scores in (written, heard({start: "a b c d e f"}, [(0, 2)])):
        assert scores.values["seconds"] == seconds
        assert scores.values["words_per_second"] == 6 / seconds


def test_the_wait_is_no_pause_and_no_time_in_a_turn():
    values = heard({17: "a b c d e f"}, [(0, 2)]).values
    assert (values["pauses_per_word"], values["time_spoken_ratio"]) == (0, 1)


def test_questions_that_get_no_answer_count_before_and_after_the_only_answer():
    found = unheard(
        f"*INV: why ? •45000_47000•\n*INV: who ? •60000_61000•\n{ANSWER}\n"
        "*INV: and ? •64000_65000•\n*INV: never mind . •73000_74000•"
    )
    assert found.whole.values["seconds"] == 10 + 2 + 5


def test_the_silence_after_a_filler_counts_but_not_that_after_an_answer():
    body = "*INV: go on . •40000_41000•\n*PAR: {} . •42000_43000•\n*INV: who ? •60000_61000•\n" + ANSWER
    assert unheard(body.format("&-um")).whole.values["seconds"] == 1 + 14 + 2
    assert unheard(body.format("no")).whole.values["seconds"] == 1 + 2


def test_silences_that_may_be_failures_leave_no_rate_if_they_outlast_the_answers():
    said = {61: "a b c d e f"}
    assert "may be failures to answer" in heard(said, [(40, 42), (59, 61)]).missing["words_per_second"]
    assert heard(said, [(52, 54), (59, 61)]).values["words_per_second"] == 2


@pytest.mark.parametrize("between", ["@G: Cat", "*PAR: www .", "*PAR: no . [+ exc]", "*INV: and this ?"])
def test_a_gap_that_holds_a_new_task_or_untimed_speech_is_no_wait(between):
    assert unheard(f"*INV: why ? •0_2000•\n{between}\n{ANSWER}").whole.values["seconds"] == 2


def test_a_wait_does_not_cross_a_tasks_start():
    assert heard({17: "a b c d e f"}, [(0, 2)], [Task("Cat", 10, 30)]).values["seconds"] == 3


def test_the_papers_method_knows_no_waits():
    assert unheard(f"*INV: why ? •0_2000•\n{ANSWER}", method="paper").whole.values["words_per_second"] == 3


def test_one_word_answers_have_no_rate_with_a_filler_before_them_either():
    body = "".join(
        f"*INV: why ? •{at}000_{at}900•\n*PAR: &-uh no . •{at + 2}000_{at + 2}600•\n"
        for at in range(5, 50, 5)
    )
    assert "mostly single words" in unheard(body).whole.missing["words_per_second"]
