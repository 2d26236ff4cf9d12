"""Each score against a value worked out by hand, or by an established library."""

import gzip
import math
import random
from collections import Counter
from dataclasses import replace

import jiwer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lexicalrichness import LexicalRichness
from scipy.stats import entropy

from speechmarkers.annotate.transcript import build_transcript
from speechmarkers.config import load_config
from speechmarkers.records import Annotation, Interval, Reading, Survey, Task
from speechmarkers.scores import SCORES
from speechmarkers.scores.analysis import analyse, measure
from speechmarkers.scores.quality import assess
from tests.builders import sample, words

CONFIG = load_config()


def told():
    """10 words (32 phonemes) and 3 disfluencies of 0.5 s each, and 5 pauses of 4.5 s in all: 11 s."""
    return sample(
        "The/DET:repetition The/DET 0.5 big/ADJ cat/NOUN 0.6 uh:filler sat/VERB quietly./ADV 0.7 Oh,/INTJ "
        "Tom/PROPN mm:unintelligible ran/VERB 0.8 to/ADP 1.9 bed./NOUN",
        [
            Reading(acceptability=0.9, infilling=-2, surprisal=12, predicted=6, vector=np.array([1.0, 0])),
            Reading(acceptability=0.5, infilling=-4, surprisal=8, predicted=4, vector=np.array([3.0, 4])),
        ],
    )


def halting():
    """Pauses of 1 to 6 s, with 0.5, 1, 1.5, 2 and 2.5 s between them."""
    return sample("a 1 a 2 a a 3 a a a 4 a a a a 5 a a a a a 6 a")


def interviewed():
    """Five answers, after 0.2, 0.4, 0.6, 0.8 and 3 s, with seven words in all."""
    tokens, others = [], []
    for number, (latency, answer) in enumerate(
        [(0.2, "a"), (0.4, "a b"), (0.6, "a"), (0.8, "a b"), (3, "a")]
    ):
        others.append(Interval(10 * number, 10 * number + 2))
        tokens += words(answer, start=10 * number + 2 + latency)
    return sample(tokens, others=others)


def misheard():
    heard = [("tha ", 0.5), ("cat ", 1.0), ("uh ", 0.8), ("sa", 1.0), ("don ", 0.6), ("xxx ", 0.2)]
    tokens = words("the cat uh:filler sat on mm:unintelligible")
    return sample(
        [replace(word, heard=text, confidence=sure) for word, (text, sure) in zip(tokens, heard, strict=True)]
    )


def weighted():
    """The second sentence's rarest word is three times as rare as the first's."""
    tokens = words("a b. c d.")
    tokens = [
        replace(word, frequency=often) for word, often in zip(tokens, [0.5, 0.3, 0.1, 0.9], strict=True)
    ]
    return sample(tokens, [Reading(infilling=-2), Reading(infilling=-6)])


def drawn(count):
    rng = random.Random(0)
    return [rng.choice("bcdfg") + rng.choice("aeiou") * rng.randint(1, 4) for _ in range(count)]


TEXT = drawn(180)
RICHNESS = LexicalRichness(TEXT, preprocessor=None, tokenizer=None)


def varied():
    return sample(" ".join(TEXT))


EXPECTED = {
    "words": (told, 10),
    "seconds": (told, 11),
    "words_per_second": (told, 10 / 11),
    "phonemes_per_second": (told, 32 / 11),
    "time_spoken_ratio": (told, 6.5 / 11),
    "productive_time_ratio": (told, 6.5 / 5),
    "pauses_per_word": (told, 0.5),
    "noun_phoneme_length": (told, 3),
    "fillers_per_word": (told, 0.1),
    "repetitions_per_word": (told, 0.1),
    "articulation_rate": (told, 32 / 6.5),
    "run_length": (told, 10 / 6),
    "noun_ratio": (told, 0.2),
    "verb_ratio": (told, 0.2),
    "adjective_ratio": (told, 0.1),
    "open_class_ratio": (told, 7 / 2),
    "noun_verb_ratio": (told, 3 / 2),
    "idea_density": (told, 0.5),
    "sentence_length": (told, 5),
    "grammar_acceptance": (told, 0.7),
    "unintelligible_ratio": (told, 0.5 / 6.5),
    "vector_coherence": (told, 0.6),
    "perplexity": (told, math.e**2),
    "ctrleval": (weighted, -5),
    "words_per_turn": (interviewed, 1.4),
    "response_latency": (interviewed, 0.6),
    "acoustic_wer": (misheard, jiwer.wer("the cat sat on", "tha cat uh sadon")),
    "acoustic_cer": (misheard, jiwer.cer("the cat sat on", "tha cat uh sadon")),
    "acoustic_confidence": (misheard, (1.5 + 3 + 1.6 + 2 + 1.8 + 0.6) / 16),
    **{
        f"pause_length_q{q}": (halting, value)
        for q, value in {10: 1.5, 25: 2.25, 50: 3.5, 75: 4.75, 95: 5.75}.items()
    },
    **{
        f"pause_distance_q{q}": (halting, value)
        for q, value in {10: 0.7, 25: 1, 50: 1.5, 75: 2, 95: 2.4}.items()
    },
    "ttr": (varied, RICHNESS.ttr),
    **{f"mattr_{size}": (varied, RICHNESS.mattr(size)) for size in (10, 25, 50)},
    "hdd": (varied, RICHNESS.hdd(42)),
    "mtld": (varied, RICHNESS.mtld(0.72)),
    "word_information": (varied, entropy(list(Counter(TEXT).values()))),
    "gzip_ratio": (varied, len(gzip.compress(" ".join(TEXT).encode())) / len(" ".join(TEXT))),
}


@pytest.mark.parametrize("name", SCORES)
def test_score(name):
    build, expected = EXPECTED[name]
    assert SCORES[name].formula(build()) == pytest.approx(expected)


def test_the_paper_has_34_of_them():
    assert sum(score.in_paper for score in SCORES.values()) == 34


def test_ttr_of_a_long_sample_is_that_of_its_200_word_windows():
    text = drawn(700)
    expected = LexicalRichness(text, preprocessor=None, tokenizer=None).mattr(200)
    assert SCORES["ttr"].formula(sample(" ".join(text))) == pytest.approx(expected)


def test_a_gap_of_just_300_ms_is_no_pause():
    assert len(sample("a 0.3 b 0.31 c").pauses) == 1


def test_what_cannot_be_had_is_null_with_its_reason():
    missing = measure(sample("go/VERB 1 away./ADV", [Reading(acceptability=1)]), CONFIG).missing
    assert missing["noun_phoneme_length"] == "no noun"
    assert missing["mtld"] == "needs 50 words, has 2"
    assert missing["pause_length_q50"] == "needs 5 pauses, has 1"
    assert missing["ctrleval"] == missing["vector_coherence"] == "needs two sentences together"
    assert missing["words_per_turn"] == "no interviewer's turns are known"


def test_dutch_is_never_scored_with_english_models():
    scores = measure(told(), load_config(language="nl"))
    assert scores.missing["noun_ratio"] == "no tags model is configured for Dutch"
    assert {name for name, score in SCORES.items() if score.needs} <= set(scores.missing)


def analysed(tokens, tasks=(), **settings):
    config = load_config(**settings)
    survey = Survey(1000, [1.0], None, 0, [(0, 100_000)])
    transcript = build_transcript(tokens, [], tasks, config.chunk_words)
    return analyse(config, survey, [Annotation(tokens, speech_to_noise=30)], transcript)


def test_chunks_pool_their_counts_but_the_papers_method_takes_their_mean():
    tokens = words("a b c d. " * 50) + words("a b c d. " * 50, start=100, seconds=3)
    assert analysed(tokens).whole.values["words_per_second"] == pytest.approx(400 / 700)
    paper = analysed(tokens, method="paper").whole.values
    assert (paper["words_per_second"], paper["words"]) == (pytest.approx((2 + 1 / 3) / 2), 400)


def test_each_task_is_scored_and_one_without_speech_says_so():
    tasks = (Task("cat", 0, 2), Task("flood", 5, 9), Task("window", 50, 60))
    cat, flood, window = analysed(words("a b c d 4 e f"), tasks).tasks
    assert (cat.values["words"], flood.values["seconds"]) == (4, 1)
    assert window.missing["words_per_second"] == "no speech was found"


ITEMS = ["cat/NOUN", "sat./VERB", "the/DET", "uh:filler", "mm:unintelligible", "0.2", "0.5", "4"]


@given(st.lists(st.sampled_from(ITEMS), max_size=120).map(" ".join), st.sampled_from(["default", "paper"]))
def test_every_score_has_a_value_or_a_reason_and_chunks_add_up(script, method):
    result = analysed(words(script), chunk_words=10, method=method)
    for scores in [result.whole, *result.chunks]:
        assert sorted([*scores.values, *scores.missing]) == sorted(SCORES)
        assert all(map(math.isfinite, scores.values.values()))
    for total in ("words", "seconds"):
        assert sum(chunk.values[total] for chunk in result.chunks) == pytest.approx(
            result.whole.values[total]
        )
    later = analysed(words(script, start=64), chunk_words=10, method=method)
    assert later.whole.values == pytest.approx(result.whole.values)


def test_quality_speaks_only_of_what_is_amiss():
    def quality(script, clipping=0, **noticed):
        tokens = words(script)
        annotation = Annotation(tokens, **{"speech_to_noise": 30} | noticed)
        return assess(Survey(1000, [1.0], None, clipping, []), [annotation], sample(tokens), 0, CONFIG)

    enough = "a b. " * 100
    assert quality(enough).warning is None
    assert quality(enough, dropped=7).words_dropped == 7
    assert quality(enough, clipping=0.2).warning.startswith("20% of the speech is clipped")
    assert quality(enough, speech_to_noise=5).warning.startswith("Speech is only 5 dB above the noise")
    assert quality(enough + "mm:unintelligible " * 50).warning.startswith("20% of the speech could not be")
    assert quality("a b").too_short
    some, much = (quality(enough, languages={"de": seconds}) for seconds in (10, 80))
    assert (some.other_language, much.other_language) == (None, "de")
    assert some.warning.startswith("About 10% of the speech is not English")
