import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechmarkers.annotate.frames import pack
from speechmarkers.annotate.sentences import LONGEST, split_sentences, stop_at_silences
from speechmarkers.annotate.transcript import build_transcript
from speechmarkers.languages import ENGLISH
from speechmarkers.records import Interval, Sentence, Task
from tests.builders import words

SCRIPTS = st.lists(
    st.sampled_from(["cat", "cat", "cat", "sat.", "mat,", "uh:filler", "0.5", "3"]), max_size=300
).map(" ".join)


def lengths(script):
    return [len(sentence) for sentence in split_sentences(words(script))]


def test_sentences_end_at_full_stops_but_not_at_a_hesitation():
    assert lengths('We went... home. "Why?" uh:filler She... Never mind') == [3, 1, 2, 2]


def test_a_long_silence_ends_an_answer_unless_a_word_is_being_sought():
    tokens = words("girl, 4 ball 2 shoe uh:filler 5 lost the 6 slipper? 4 yes... 3.5 twelve")
    found = [Sentence(one).text for one in split_sentences(stop_at_silences(tokens, ENGLISH))]
    assert found == ["girl.", "Ball shoe.", "Lost the slipper?", "yes.", "Twelve"]


def test_unpunctuated_speech_is_split_at_its_long_pauses():
    assert set(lengths(("cat " * 6 + "0.35 " + "cat " * 9 + "1.2 ") * 20)) <= {15, 30}


def test_unpunctuated_speech_without_pauses_still_gets_sentences():
    assert all(4 <= length <= 35 for length in lengths("cat " * 300))


@given(SCRIPTS, st.integers(10, 60))
def test_chunks_keep_every_token_and_hold_enough_words(script, size):
    tokens = words(script)
    transcript = build_transcript(tokens, [], (), size)
    assert [token for sentence in transcript.sentences for token in sentence.tokens] == tokens
    counts = [sum(len(sentence.words) for sentence in chunk) for chunk in transcript.chunks]
    assert len(counts) <= 1 or min(counts) >= size
    assert all(count < 2 * size + LONGEST for count in counts)


def test_an_interviewer_ends_a_turn_but_a_backchannel_does_not():
    others = [Interval(1.2, 1.6), Interval(3.5, 5.5)]
    transcript = build_transcript(words("we went 1 back home 3 yes"), others, (), 200)
    assert [(one.text, one.turn, one.latency) for one in transcript.sentences] == [
        ("we went back home", 0, None),
        ("yes", 1, pytest.approx(0.5)),
    ]


def test_no_chunk_crosses_a_task():
    tasks = [Task("cat", 0, 1), Task("flood", 1, 2)]
    transcript = build_transcript(words("a b c d e"), [], tasks, 200)
    assert [[(one.text, one.task) for one in chunk] for chunk in transcript.chunks] == [
        [("a b", "cat")],
        [("c d", "flood")],
        [("e", None)],
    ]


@given(st.integers(0, 2**32), st.integers(1, 3000))
def test_windows_hold_each_kept_frame_once_and_are_never_too_long(seed, size):
    rng = np.random.default_rng(seed)
    keep = rng.random(size) < 0.8
    windows = pack(keep, rng.random(size), 220, 300)
    assert [frame for window in windows for frame in window] == np.flatnonzero(keep).tolist()
    assert all(0 < len(window) <= 300 for window in windows)
    assert len(windows) <= keep.sum() // 220 + 2
