"""Round brackets in a sheet's `text`: words that were spoken stay, and notes go."""

import pytest

from speechmarkers.config import load_config
from speechmarkers.pipeline import glue
from tests.builders import hearing, marked

SAID = "his mother who is drying dishes does not see the boy"


def placed(text, said):
    heard = hearing(said)
    (found,) = glue.placed_text(
        load_config(None), text, None, [heard.sound.activity], [heard.emissions], None
    )
    assert not found.unsaid
    return marked(found)


@pytest.mark.parametrize(
    "text",
    [
        "His mother (who is drying dishes) does not see the boy.",
        "P: (sighs) His (mother) who is drying dishes (long pause) does not see (the boy). (laughs)",
        "His mother (points to the mother) who is drying dishes does not see the boy (boy).",
    ],
)
def test_the_audio_tells_spoken_words_from_notes(text):
    assert placed(text, SAID) == SAID


def test_words_that_were_heard_roughly_stay():
    text = "His mother (who is drying dishes) does not see the boy."
    assert placed(text, SAID.replace("drying dishes", "dryin dishis")) == SAID


def test_a_note_does_not_become_words_for_the_sound_that_it_describes():
    found = placed("His mother (unintelligible) does not see.", "his mother wobbadee goffren does not see")
    assert "unintelligible" not in found.split()


def test_a_note_is_not_pieced_together_from_speech_that_the_text_leaves_out():
    found = placed("His mother (pause) does not see.", "his mother please tell us what else does not see")
    assert "pause" not in found.split()
