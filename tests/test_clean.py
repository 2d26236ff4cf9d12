"""When Whisper is asked again, and how hard it searches, with a scripted Whisper in its place."""

import inspect

import numpy as np
import pytest

from speechmarkers.actors.clean import BEAM, Clean
from speechmarkers.actors.whisper import Hypothesis, Whisper
from speechmarkers.annotate.align import align
from speechmarkers.languages import ENGLISH
from speechmarkers.records import FRAME, RATE, Kind, Span
from tests.builders import hearing, marked


class Scripted:
    batch = 4

    def __init__(self, *answers, fillers=(), spoken=None):
        """An answer for each window that it decodes; the last one is given again and again."""
        self.answers, self.beams, self.seconds = list(answers), [], []
        self.fillers, self.spoken = fillers, spoken or {"en": 1.0}

    def encode(self, windows):
        self.seconds += [len(window) / RATE for window in windows]
        return np.arange(len(windows))

    def decode(self, encoded, language, beam, drafts=(), draft_margin=0, fillers=()):
        self.beams.append(beam)
        answers = [self.answers.pop(0) if len(self.answers) > 1 else self.answers[0] for _ in encoded]
        return [[self.hypothesis(text) for text in answer.split("|")] for answer in answers]

    def hypothesis(self, text):
        """A text may end in its log-probability: "Hello. @-2"."""
        text, _, log_prob = text.partition(" @")
        return Hypothesis(text, float(log_prob or -1), list(map(ord, text[:12])), self.fillers)

    def languages(self, encoded):
        return [self.spoken]


def transcribed(whisper, heard):
    evidence = hearing(heard)
    span = Span(0, np.zeros(len(evidence.sound) * FRAME))
    return align(
        evidence,
        *Clean(whisper, ENGLISH)([(span, evidence.sound.activity, evidence.emissions, None)]),
        ENGLISH,
    )


def test_clear_speech_is_decoded_once_greedily_without_its_long_silences():
    whisper = Scripted("We went home.")
    assert marked(transcribed(whisper, "20 we went 60 home 20")) == "we went home"
    assert whisper.beams == [1]
    assert whisper.seconds[0] < 3


def test_where_the_transcripts_disagree_the_beam_is_searched_for_what_was_heard():
    whisper = Scripted("We want some.", "We want some.|We went home.")
    assert marked(transcribed(whisper, "we went home")) == "we went home"
    assert whisper.beams == [1, BEAM]


def test_skipped_speech_is_decoded_again():
    before, skipped = (
        "yesterday afternoon all of the children and their grandparents walked together",
        "by the old mill",
    )
    whisper = Scripted(f"{before} home.", f"{before} home.", skipped)
    assert marked(transcribed(whisper, f"{before} {skipped} home")) == f"{before} {skipped} home"
    assert whisper.seconds[1] < 1.5


def test_a_garbled_window_is_decoded_again_in_halves():
    first, second = (
        " ".join(f"{start}{end}{start}" for start in starts for end in "aeiou")
        for starts in ("bcdfghjk", "lmnprstv")
    )
    whisper = Scripted("S-s-s.", "S-s-s.", *[f"{first}|{second}"] * 2)
    assert marked(transcribed(whisper, f"{first} 2 {second} 2 ")).split() == f"{first} {second}".split()


def test_what_whisper_invents_for_a_mumble_is_not_taken():
    found = transcribed(
        Scripted("We went home.", "We went home.", "Thank you."), "we went blick frob snarl grunt home"
    )
    assert [word.kind for word in found.words[2:-1]] == [Kind.UNINTELLIGIBLE] * 4


def test_whisper_never_hears_silence():
    whisper = Scripted("")
    assert (transcribed(whisper, "5").words, whisper.seconds) == ([], [])


def test_whisper_is_given_no_words_that_it_could_copy():
    assert "prompt" not in inspect.signature(Whisper.decode).parameters


@pytest.mark.parametrize("first_reading", ["", "S-s-s."])
def test_a_short_window_that_is_wholly_skipped_or_garbled_is_tried_again(first_reading):
    whisper = Scripted(first_reading, first_reading, "Zorba met Ilya", "near Kalamata harbour.")
    found = transcribed(whisper, "zorba met ilya 0.5 near kalamata harbour")
    assert marked(found) == "zorba met ilya near kalamata harbour"
    assert len(whisper.seconds) == 3 and max(whisper.seconds[1:]) < whisper.seconds[0]


def test_clear_words_that_whisper_skips_in_every_try_come_from_the_acoustic_model():
    found = transcribed(
        Scripted("We went home.", "We went home.", ""), "we went home 8 then it began to rain"
    )
    assert " ".join(word.written for word in found.words) == "We went home. Then it began to rain."
    assert {word.kind for word in found.words} == {Kind.WORD}


def test_one_clear_word_after_a_long_pause_is_not_lost():
    assert (
        marked(transcribed(Scripted("We went.", "We went.", ""), "we went 8 shopping")) == "we went shopping"
    )


def test_clear_words_beside_jargon_are_kept_and_the_jargon_is_marked():
    found = transcribed(
        Scripted("We went.", "We went.", ""), "we went blickor frobnat snorlug into the garden"
    )
    assert marked(found) == (
        "we went blickor:unintelligible frobnat:unintelligible snorlug:unintelligible into the garden"
    )


@pytest.mark.parametrize(
    ("probability", "kinds"), [(0.05, "we uh:filler went home"), (0.001, "we ow:other went home")]
)
def test_a_filler_is_written_where_whisper_came_near_to_writing_it(probability, kinds):
    unlikely = {"uh": 0.0, "um": 0.0}
    whisper = Scripted(
        "We went home.", fillers=(unlikely, {"uh": probability, "um": 0.0}, unlikely, unlikely)
    )
    assert marked(transcribed(whisper, "we ow~0.4 went home")) == kinds


def test_a_likely_filler_with_no_sound_under_it_is_not_written_or_counted_as_dropped():
    found = transcribed(Scripted("We went home.", fillers=({"um": 0.05},) * 4), "we went home")
    assert (marked(found), found.dropped) == ("we went home", 0)


SPANISH = "pero ninguna persona quiere ayudarnos"


@pytest.mark.parametrize("as_english", [SPANISH, "But nobody wants to help us. @-9"])
def test_another_language_is_found_whether_whisper_writes_it_down_or_translates_it(as_english):
    answers = [as_english] * (1 if as_english == SPANISH else 2)
    found = transcribed(Scripted(*answers, SPANISH, spoken={"es": 0.95, "en": 0.01}), SPANISH)
    assert (list(found.languages), marked(found)) == (["es"], SPANISH)


@pytest.mark.parametrize("as_foreign", ["He must be coming for me.", "他必须来回来找我。 @-6"])
def test_an_accent_is_no_other_language(as_foreign):
    english = "He must be coming for me."
    whisper = Scripted(english, english, as_foreign, english, spoken={"zh": 0.95, "en": 0.01})
    found = transcribed(whisper, "hee masta bee kaming fo mee")
    assert (found.languages, marked(found)) == ({}, "he must be coming for me")


@pytest.mark.parametrize("first_reading", ["", " But nobody wants to help us."])
def test_one_sentence_in_another_language_is_named_and_written_down(first_reading):
    before = "last summer we visited my grandmother in the village and she always said the same thing"
    after = "then all of us went out into the garden behind the house and had some tea together"

    class Switching(Scripted):
        def languages(self, encoded):
            return [{"es": 0.95, "en": 0.01} if len(self.seconds) > 1 else {"en": 1.0}]

    first = f"{before}.{first_reading} {after}."
    found = transcribed(Switching(first, first, SPANISH), f"{before} 0.6 {SPANISH} 0.6 {after}")
    assert (list(found.languages), marked(found)) == (["es"], f"{before} {SPANISH} {after}")
