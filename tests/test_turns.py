"""Voices, turns, and a person's transcript against scripted evidence."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechmarkers.annotate.anchors import on_the_clock
from speechmarkers.annotate.floor import floor_of
from speechmarkers.annotate.scripted import place_script, place_text
from speechmarkers.annotate.transcript import build_transcript, follow_script
from speechmarkers.annotate.unheard import take_as_written
from speechmarkers.annotate.voices import tell_apart
from speechmarkers.config import load_config
from speechmarkers.corpora.chat import read_chat
from speechmarkers.corpora.chat_writer import Origin, write_chat
from speechmarkers.dialogue import Script, Utterance
from speechmarkers.errors import BadRecording
from speechmarkers.languages import ENGLISH
from speechmarkers.pipeline.casting import cast
from speechmarkers.records import Annotation, Interval, Kind, Recording
from speechmarkers.scores.analysis import analyse
from tests.builders import chat, hearing, marked, words


def script(body):
    return read_chat(chat(body), ENGLISH)


def voiceprints(speakers, seed):
    """Of a speaker, alike by about 0.7; of two, by about 0.5, as the encoder's are."""
    rng = np.random.default_rng(seed)
    common, own = rng.standard_normal(256), rng.standard_normal((4, 256))
    prints = 0.7 * common + 0.47 * own[speakers] + 0.54 * rng.standard_normal((len(speakers), 256))
    starts = 1.5 * np.arange(len(speakers))
    return prints / np.linalg.norm(prints, axis=1, keepdims=True), np.column_stack([starts, starts + 1.2])


@given(st.lists(st.integers(4, 40), min_size=1, max_size=3), st.integers(0, 99))
def test_planted_voices_are_found_however_little_one_says(counts, seed):
    speakers = np.repeat(np.arange(len(counts)), counts)
    assert tell_apart(*voiceprints(speakers, seed), np.ones(len(speakers))).tolist() == speakers.tolist()


def test_fillers_make_no_voice_of_their_own():
    speakers = np.array([0, 0, 1] * 20)
    assert not tell_apart(*voiceprints(speakers, 0), np.where(speakers, 1, 6)).any()


def test_the_participant_is_never_guessed():
    turns = Script([Utterance("1", Interval(0, 50)), Utterance("2", Interval(56, 58))])
    recording = Recording("a", "a.wav")
    assert cast(turns, recording) == ["1", "2"]
    assert (
        cast(turns, replace(recording, participant_at=55))
        == cast(turns, replace(recording, participant="2"))
        == ["2"]
    )
    for hint, cause in (({"participant_at": 53}, "nobody speaks"), ({"participant": "3"}, "only 1, 2")):
        with pytest.raises(BadRecording, match=cause):
            cast(turns, replace(recording, **hint))


def test_unusable_bullets_are_counted_and_end_the_turn():
    turns = script("""
        *INV: why ? •0_400•
        *PAR: a . •1000_2000•
        *INV: mhm . •2000_3200•
        *PAR: b . •3000_4000•
        *PAR: c . •3500_5000•
        *PAR: lost .
        *PAR: d . •8000_12000•
        *PAR: late . •12000_13000•
    """)
    floor = floor_of(on_the_clock(turns, [], 10), "PAR", ENGLISH)
    assert (floor.own, floor.unusable) == ([Interval(0.75, 2), Interval(3, 5), Interval(8, 10.25)], 2)
    transcript = build_transcript(words("1 A. 1.5 B. C. 4 D."), [Interval(5.5, 7.5)], (), 200, floor)
    assert [(one.turn, one.latency) for one in transcript.sentences] == [
        (0, 0.6),
        (0, None),
        (0, None),
        (1, None),
    ]


def placed(body, heard):
    evidence = hearing(heard)
    turns = on_the_clock(script(body), evidence.words, len(evidence.sound) / 100)
    return place_script(turns, "PAR", evidence.sound.activity, evidence.emissions, ENGLISH, False)


def test_a_transcripts_words_stand_and_its_marks_take_the_sounds_between():
    [found] = placed(
        "*PAR: &-uh the [/] the cap [: cat] xxx ran &*INV:yes home . •400_9000•",
        "uh~0.4 the the cat 0.5 bla ble ran 0.4 yes 0.4 home",
    )
    assert marked(found) == "uh:filler the:repetition the cap bla:unintelligible ble:unintelligible ran home"
    assert found.words[3].heard == "cat "


@pytest.mark.parametrize("bullets", [("•500_1300•", "•1300_3200•"), ("", "")])
def test_the_interviewers_words_stay_out_with_bullets_or_without(bullets):
    question, answer = placed(
        "*INV: tell me more . {}\n*PAR: my sister came . {}".format(*bullets),
        "tell me more 0.6 my sister came",
    )
    assert marked(answer) == "my sister came"
    assert answer.words[0].start - question.others[0].end == pytest.approx(0.6, abs=0.08)


@given(
    st.lists(st.sampled_from("cat house the uh window a ladder 0.5 3".split()), min_size=1, max_size=150),
    st.randoms(),
)
def test_every_word_of_a_text_is_timed_in_order(heard, rng):
    text = [word if rng.random() < 0.8 else "dog" for word in heard if word.isalpha() and word != "uh"]
    evidence = hearing(" ".join(heard))
    found = place_text(
        " ".join(text), evidence.sound.activity, evidence.emissions, None, ENGLISH, False
    ).words
    assert all(one.start < one.end <= other.start for one, other in pairwise(found))
    assert (
        sum(word.kind is Kind.WORD for word in found)
        <= len(text)
        <= sum(bool(word.written) for word in found)
    )


def unheard(body, **settings):
    turns = script(body)
    found = [
        replace(one, words=[replace(word, frequency=1e-3) for word in one.words])
        for one in take_as_written(turns, "PAR")
    ]
    return analyse(load_config(**settings), None, found, follow_script(turns, "PAR", found, (), 200, ENGLISH))


def test_without_audio_the_bullets_give_what_they_can():
    found = unheard(
        "*INV: so ? •0_500•\n*PAR: a b c d . •1000_3000•\n*PAR: e &-uh f .\n*PAR: g h . •9000_10000•"
    )
    values, missing = found.whole.values, found.whole.missing
    assert (values["words"], values["seconds"], values["words_per_second"]) == (8, 3, 2)
    assert (values["words_per_turn"], values["fillers_per_word"], found.quality.utterances_unusable) == (
        8,
        1 / 8,
        1,
    )
    assert ("each word" in missing["pauses_per_word"], missing["acoustic_wer"], found.pauses) == (
        True,
        "needs the audio",
        [],
    )
    assert "time bullet" in unheard("*PAR: a b .").whole.missing["words_per_second"]
    assert unheard("*PAR: a b . •0_2000•\n%wor: a •0_500• b •1500_2000• .").pauses == [Interval(0.5, 1.5)]


def test_naming_tests_stay_out_of_the_whole():
    body = "@G: Cat\n*PAR: a b c .\n*PAR: sorry . [+ exc]\n@G: BNT\n*PAR: bed .\n@G: Cat\n*PAR: d ."
    found = unheard(body)
    assert found.whole.values["words"] == 4
    assert {task.task: task.values["words"] for task in found.tasks} == {"Cat": 4, "BNT": 1}
    assert unheard(body, method="paper").whole.values["words"] == 5


_TOKENS = (
    "Cat dog, the. Well? uh:filler the:repetition ta:fragment bla:other ka:unintelligible 0.5 2 70".split()
)


@given(st.lists(st.sampled_from(_TOKENS), min_size=1, max_size=40), st.lists(st.integers(0, 39), max_size=4))
def test_exported_chat_reads_back_with_the_same_words_times_and_turns(items, asked):
    tokens = words(" ".join(["2", *items]))
    others = [
        Interval(one.end + 0.25, other.start - 0.25)
        for at, (one, other) in enumerate(pairwise(tokens))
        if at in asked and other.start > one.end
    ]
    before = analyse(load_config(), None, [Annotation(tokens)], build_transcript(tokens, others, (), 200))
    text = write_chat(Recording("a", "a.wav"), Origin("a", "", "a"), before, ENGLISH)
    turns = read_chat(text, ENGLISH)
    after = follow_script(turns, "PAR", take_as_written(turns, "PAR"), (), 200, ENGLISH)

    def seen(sentences):
        return [
            (one.turn, one.latency, [(word.kind, word.start, word.end) for word in one.tokens])
            for one in sentences
        ]

    assert seen(after.sentences) == seen(before.sentences)


def test_a_short_text_for_a_long_recording_leaves_the_rest_unintelligible():
    evidence = hearing("good morning " + "and then we went home 0.5 " * 120 + "goodbye now")
    found = place_text(
        "Good morning. Goodbye now.", evidence.sound.activity, evidence.emissions, None, ENGLISH, False
    ).words
    assert [word.text for word in found if word.kind is Kind.WORD] == ["good", "morning", "goodbye", "now"]
    assert found[-1].end > 200 and sum(word.kind is Kind.UNINTELLIGIBLE for word in found) == 600
