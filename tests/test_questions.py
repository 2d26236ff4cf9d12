"""An interviewer's short question ends the participant's turn, and a backchannel doesn't."""

import numpy as np
import pytest

from speechmarkers.annotate.floor import floor_of, interruptions
from speechmarkers.annotate.questions import questions, questions_by_sound
from speechmarkers.config import load_config
from speechmarkers.dialogue import Script, Utterance
from speechmarkers.languages import ENGLISH
from speechmarkers.pipeline import glue
from speechmarkers.records import FRAME, RATE, Interval, Passage
from tests.builders import hearing
from tests.test_audio import SPEECH


def between_answers(said):
    """The evidence and the participant's floor, where the interviewer says this between two answers."""
    evidence = hearing(f"bed 2 {said} 2 pencil")
    start, end = evidence.words[1].start / 100 - 1, evidence.words[-2].end / 100 + 1
    times = [Interval(0, start), Interval(start, end), Interval(end, np.inf)]
    return evidence, floor_of(Script(list(map(Utterance, "121", times))), "1", ENGLISH)


@pytest.mark.parametrize(
    ("said", "count"),
    [("and this", 1), ("next", 1), ("why", 1), ("okay", 0), ("o kay", 0), ("all right", 0), ("m hm", 0)],
)
def test_a_short_sound_is_judged_by_its_words(said, count):
    evidence, floor = between_answers(said)
    assert len(questions(evidence.sound.activity, evidence.emissions, floor, ENGLISH)) == count


def test_on_another_channel_a_short_phrase_is_a_question_and_a_hum_is_not():
    times = np.arange(round(0.8 * RATE)) / RATE
    hum = sum(np.sin(2 * np.pi * 120 * harmonic * times) / harmonic**2 for harmonic in range(1, 30)) / 10
    spoken = np.ones(len(hum) // FRAME, bool)
    assert questions_by_sound(5, SPEECH[RATE:][: len(hum)], spoken) == [Interval(5, 5.8)]
    assert questions_by_sound(5, hum, spoken) == []


def test_only_a_question_among_short_sounds_ends_the_turn():
    sounds = [Interval(1, 1.7), Interval(4, 4.7), Interval(8, 10)]
    assert interruptions(sounds, None, sounds[1:2]) == (sounds[1:], [])


@pytest.mark.parametrize(("said", "turns"), [("and this", [0, 1]), ("okay", [0, 0])])
def test_answers_on_either_side_of_a_short_question_are_two_turns(said, turns):
    evidence, floor = between_answers(said)
    config, passages = load_config(), [Passage(0, len(evidence.sound), "Bed. Pencil.")]
    found = glue.aligned(config, evidence.sound.activity, evidence.emissions, passages, floor)
    assert found.others[0].seconds < 1
    transcript = glue.Transcriber(config).by_the_clock([found], (), floor)
    assert [sentence.turn for sentence in transcript.sentences] == turns
