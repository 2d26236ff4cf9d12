"""When Whisper is asked again, and how hard it searches, with a scripted Whisper in its place."""

import numpy as np

from speechmarkers.actors.clean import BEAM, Clean
from speechmarkers.actors.whisper import Hypothesis
from speechmarkers.annotate.align import align
from speechmarkers.languages import ENGLISH
from speechmarkers.records import FRAME, RATE, Kind, Span
from tests.builders import hearing, marked


class Scripted:
    batch = 4

    def __init__(self, *answers):
        self.answers, self.beams, self.seconds = list(answers), [], []

    def encode(self, windows):
        self.seconds += [len(window) / RATE for window in windows]
        return np.arange(len(windows))

    def decode(self, encoded, language, beam, prompt="", drafts=()):
        self.beams.append(beam)
        return [[Hypothesis(text, -1, 5) for text in self.answers.pop(0).split("|")] for _ in encoded]

    def languages(self, encoded):
        return [{"en": 1.0}]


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
    whisper = Scripted()
    assert (transcribed(whisper, "5").words, whisper.seconds) == ([], [])
