"""The size of the sample. It tells of the interview's length, so it is no measure of ability."""

from speechmarkers.records import Timing
from speechmarkers.scores.registry import Category, Impaired, score
from speechmarkers.scores.sample import Sample


@score(Category.TOTAL, "words", Impaired.EITHER, in_paper=False)
def words(sample: Sample) -> float:
    """How many words were said.

    Clean words: no fillers, repetitions or fragments.
    """
    return len(sample.words)


@score(Category.TOTAL, "seconds", Impaired.EITHER, in_paper=False, timing=Timing.UTTERANCES, version=2)
def seconds(sample: Sample) -> float:
    """How long the participant had the floor.

    Time: the sum of the turns, pauses included, and of the long silences in place of an answer.
    """
    return round(sample.floor_seconds, 6)
