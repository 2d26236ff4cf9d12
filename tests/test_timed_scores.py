"""Rates and pause scores rest on enough observed speech, or are null with the reason."""

import pytest

from speechmarkers.records import Interval, Task
from speechmarkers.scores.analysis import ONLY_NAMING, measure
from tests.builders import sample, words
from tests.test_scores import CONFIG, analysed
from tests.test_turns import unheard

RATES = ("words_per_second", "phonemes_per_second", "articulation_rate", "time_spoken_ratio")
# Pauses after a, d and f. The gap after b holds an untimed fragment.
PARTLY_TIMED = """
    *PAR: a b &+k c d . •0_6000•
    %wor: a •0_500• b •1000_1500• {} c •5000_5500• d •5500_6000• .
    *PAR: e f g . •7000_10500•
    %wor: e •7000_7500• f •7500_8000• g •10000_10500• .
"""


@pytest.mark.parametrize("fragment", ["&+k", ""])
def test_every_gap_between_timed_words_counts_but_not_one_that_holds_an_untimed_sound(fragment):
    found = unheard(PARTLY_TIMED.format(fragment))
    assert found.pauses == [Interval(0.5, 1), Interval(6, 7), Interval(8, 10)]
    values = found.whole.values
    assert (values["words"], values["seconds"]) == (7, 10.5)
    assert (values["pauses_per_word"], values["run_length"]) == (3 / 6, 6 / 4)
    assert values["time_spoken_ratio"] == pytest.approx(3 / 6.5)
    assert found.whole.missing["productive_time_ratio"] == "only 0 of 1 disfluencies are timed"


def test_unintelligible_speech_that_has_no_times_is_not_reported_as_none():
    found = unheard(PARTLY_TIMED.replace("&+k", "xxx").format("xxx"))
    assert found.whole.missing["unintelligible_ratio"] == "only 0 of 1 unintelligible stretches are timed"


def test_a_long_bullet_after_several_words_times_none_of_them():
    found = unheard(
        "*PAR: a b c d e . •0_9000•\n%wor: a •0_500• b •900_1200• c d •2000_8000• e •8600_9000• ."
    )
    assert found.pauses == [Interval(0.5, 0.9)]


def test_the_parts_of_a_compound_share_its_bullet():
    found = unheard("*PAR: in New_York . •0_2000•\n%wor: in •0_200• New_York •1000_2000• .")
    assert found.whole.values["pauses_per_word"] == 1 / 3


def test_a_few_timed_words_do_not_stand_for_the_sample():
    found = unheard(
        "*PAR: a b . •0_2000•\n%wor: a •0_500• b •1500_2000• .\n*INV: why ?\n*PAR: c d e f . •4000_8000•"
    )
    assert found.whole.missing["pauses_per_word"].endswith("only 2 of 6 words can be used")
    assert found.whole.values["words_per_second"] == 1


def test_one_word_has_no_rate():
    missing = measure(sample(words("Yes.", seconds=0.44)), CONFIG).missing
    assert missing["words_per_second"] == "too little speech for a rate (words: 1, in 0.4 s)"
    assert set(RATES) <= set(missing)


def test_many_answers_of_one_word_have_no_rate_either():
    body = "".join(
        f"*INV: why ? •{at}000_{at}900•\n*PAR: no . •{at + 2}000_{at + 2}440•\n" for at in range(5, 200, 5)
    )
    assert "mostly single words" in unheard(body).whole.missing["words_per_second"]


@pytest.mark.parametrize(
    "failure", ["&=ges:shrugs . •3000_22560•", "0 . •3000_22560•", "&-um xxx .", "xxx .\n*PAR: &=points ."]
)
def test_time_spent_failing_to_answer_counts(failure):
    found = unheard(
        f"*INV: why ? •0_3000•\n*PAR: {failure}\n*INV: so ? •22560_24000•\n*PAR: no . •25000_25440•"
    )
    assert found.whole.values["words_per_second"] == pytest.approx(1 / 20)


def test_a_short_sentence_keeps_its_rate():
    assert measure(sample("The water is running over."), CONFIG).values["words_per_second"] == 2


def test_a_naming_test_alone_is_speech_and_is_scored_as_a_task():
    found = analysed(words("Bed. 4 Pencil. 4 Scissors."), [Task("BNT", 0, 20)])
    assert found.quality.speech_found
    assert found.quality.warning.startswith("All the speech is in naming tests")
    assert (found.whole.values, set(found.whole.missing.values())) == ({}, {ONLY_NAMING})
    assert found.tasks[0].values["words"] == 3
