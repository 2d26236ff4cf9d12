"""Speed, pauses and hesitation."""

from itertools import pairwise

import numpy as np

from speechmarkers.records import Kind, Timing
from speechmarkers.scores.registry import (
    Category,
    Impaired,
    Missing,
    at_least,
    need_times_of,
    ratio,
    score,
    variant,
)
from speechmarkers.scores.sample import Sample

FLUENCY = Category.FLUENCY
PERCENTILES = (10, 25, 50, 75, 95)
RATE_WORDS, RATE_SECONDS = 5, 1.0
"""The least speech that gives a rate."""
HALTING_SECONDS = 10.0
"""So long a time gives a rate however few words came in it, since their lack is the finding."""
_LONGEST_WORD = 2.0
"""Seconds. A longer turn of one word holds the search for it too."""


@score(FLUENCY, "per second", Impaired.LOWER, timing=Timing.UTTERANCES, version=2)
def words_per_second(sample: Sample) -> float:
    """How fast words come, pauses and failures to answer included.

    Words / `seconds`. Needs 5 words and 1 s, or else 10 s; and most of the time must not be one-word answers.
    """
    return len(sample.words) / _seconds_for_a_rate(sample)


@score(FLUENCY, "per second", Impaired.LOWER, timing=Timing.UTTERANCES, version=2)
def phonemes_per_second(sample: Sample) -> float:
    """How fast speech sounds come, pauses and failures to answer included.

    The words' phonemes, as espeak-ng pronounces each alone / `seconds`.
    Needs as much speech as `words_per_second`.
    """
    return sum(word.phonemes for word in sample.words) / _seconds_for_a_rate(sample)


@score(FLUENCY, "share", Impaired.LOWER, version=2)
def time_spoken_ratio(sample: Sample) -> float:
    """How much of the time is filled with speech of any kind.

    Time covered by words and disfluencies / time in turns. Needs as much speech as `words_per_second`.
    """
    _need_enough_for_a_rate(sample, sample.seconds)
    return sample.spoken_seconds / sample.seconds


@score(FLUENCY, "ratio", Impaired.HIGHER, version=2)
def productive_time_ratio(sample: Sample) -> float:
    """Despite its name, 1 for fluent speech, and higher the more time goes to fillers and repeats.

    Time covered by words and disfluencies / time covered by words.
    """
    need_times_of(set(Kind) - {Kind.WORD}, sample, "disfluencies")
    return ratio(sample.spoken_seconds, sum(word.seconds for word in sample.words))


def _pause_length(sample: Sample, percentile: int) -> float:
    """{}% of the pauses are shorter than this.

    Percentile {} of the pauses' lengths. Needs 5 pauses.
    """
    at_least(5, len(sample.pauses), "pauses")
    return float(np.percentile([pause.seconds for pause in sample.pauses], percentile))


def _pause_distance(sample: Sample, percentile: int) -> float:
    """{}% of the stretches between pauses are shorter than this.

    Percentile {} of the times from a pause's end to the next one's start in the same turn. Needs 5.
    """
    distances = [after.start - pause.end for turn in sample.pauses_by_turn for pause, after in pairwise(turn)]
    at_least(5, len(distances), "stretches between pauses")
    return float(np.percentile(distances, percentile))


for _percentile in PERCENTILES:
    score(FLUENCY, "seconds", Impaired.HIGHER)(variant(_pause_length, "pause_length_q{}", _percentile))
for _percentile in PERCENTILES:
    score(FLUENCY, "seconds", Impaired.LOWER)(variant(_pause_distance, "pause_distance_q{}", _percentile))


@score(FLUENCY, "per word", Impaired.HIGHER, version=2)
def pauses_per_word(sample: Sample) -> float:
    """How often the speaker pauses.

    Pauses / words.
    """
    return ratio(len(sample.pauses), len(sample.words))


@score(FLUENCY, "phonemes", Impaired.LOWER, needs="tags", timing=Timing.NONE)
def noun_phoneme_length(sample: Sample) -> float:
    """How long the nouns are: short, common ones are easier to find.

    Mean phonemes per NOUN.
    """
    phonemes = sum(word.phonemes for word in sample.words if word.pos == "NOUN")
    return ratio(phonemes, sample.tags["NOUN"], "no noun")


@score(FLUENCY, "per word", Impaired.HIGHER, in_paper=False, timing=Timing.NONE)
def fillers_per_word(sample: Sample) -> float:
    """How often the speaker says "uh" or "um".

    Fillers / words.
    """
    return ratio(len(sample.of_kind(Kind.FILLER)), len(sample.words))


@score(FLUENCY, "per word", Impaired.HIGHER, in_paper=False, timing=Timing.NONE)
def repetitions_per_word(sample: Sample) -> float:
    """How often the speaker says a word again before going on.

    Repeated words / words. "The the cat" has one, "in the in the house" two.
    """
    return ratio(len(sample.of_kind(Kind.REPETITION)), len(sample.words))


@score(FLUENCY, "per second", Impaired.LOWER, in_paper=False, version=2)
def articulation_rate(sample: Sample) -> float:
    """How fast speech sounds come while the speaker is speaking.

    The words' phonemes / time without pauses. Needs 5 words.
    """
    at_least(RATE_WORDS, len(sample.words), "words")
    speaking = sample.seconds - sum(pause.seconds for pause in sample.pauses)
    return sum(word.phonemes for word in sample.words) / speaking


@score(FLUENCY, "words", Impaired.LOWER, in_paper=False, version=2)
def run_length(sample: Sample) -> float:
    """How many words come in one go.

    Words / stretches of speech that a pause or a turn's end closes.
    """
    open_ends = sum(
        not turn[-1].cut and (not pauses or pauses[-1].end < turn[-1].until)
        for turn, pauses in zip(sample.turns, sample.pauses_by_turn, strict=True)
    )
    return ratio(len(sample.words), len(sample.pauses) + open_ends, "no stretch of speech has a timed end")


@score(FLUENCY, "words", Impaired.LOWER, in_paper=False, timing=Timing.NONE)
def words_per_turn(sample: Sample) -> float:
    """How long the answers are. Without it, one-word answers look fluent.

    Words / turns. Needs an interviewer.
    """
    _need_interviewer(sample)
    return len(sample.words) / len(sample.turns)


@score(FLUENCY, "seconds", Impaired.HIGHER, in_paper=False, timing=Timing.UTTERANCES)
def response_latency(sample: Sample) -> float:
    """How long the speaker takes to start an answer.

    Median time from the interviewer's last sound to the participant's first. Needs 5 answers.
    """
    _need_interviewer(sample)
    latencies = [line.sentence.latency for line in sample.lines if line.sentence.latency is not None]
    at_least(5, len(latencies), "answers")
    return float(np.median(latencies))


def _seconds_for_a_rate(sample: Sample) -> float:
    _need_enough_for_a_rate(sample, sample.floor_seconds)
    lulls = sum(line.sentence.lull for line in sample.lines)
    if sample.counts_waits and lulls > sample.floor_seconds:
        raise Missing(
            "the silences after the interviewer's turns outlast the answers, and may be failures to answer"
        )
    return sample.floor_seconds


def _need_enough_for_a_rate(sample: Sample, seconds: float) -> None:
    seconds = round(seconds, 6)
    if seconds < HALTING_SECONDS and (len(sample.words) < RATE_WORDS or seconds < RATE_SECONDS):
        raise Missing(f"too little speech for a rate (words: {len(sample.words)}, in {seconds:.1f} s)")
    # A turn of one word lasts as long as that word, however hard it was to find.
    answers = (Sample(turn) for turn in sample.turns if not turn[-1].cut)
    lone_words = [answer.seconds for answer in answers if len(answer.words) == 1]
    if sum(length for length in lone_words if length < _LONGEST_WORD) > seconds / 2:
        raise Missing("the answers are mostly single words, which have no rate")


def _need_interviewer(sample: Sample) -> None:
    if not sample.has_interviewer:
        raise Missing("no interviewer's turns are known")
