"""How well the literal transcript agrees with the clean one."""

from collections.abc import Callable, Sequence
from itertools import groupby

from rapidfuzz.distance import Levenshtein

from speechmarkers.records import Kind, Timing
from speechmarkers.scores.registry import Category, Impaired, need_times_of, ratio, score
from speechmarkers.scores.sample import Sample

PRONUNCIATION = Category.PRONUNCIATION


def _error_rate(sample: Sample, units: Callable[[list[str]], Sequence[str]]) -> float:
    """Edits are counted chunk by chunk, which keeps the time linear."""
    edits = total = 0
    for _, lines in groupby(sample.lines, key=lambda line: line.chunk):
        tokens = [token for line in lines for token in line.sentence.tokens]
        clean = units([token.text for token in tokens if token.kind is Kind.WORD])
        heard = "".join(" " if token.kind is Kind.UNINTELLIGIBLE else token.heard for token in tokens)
        edits += Levenshtein.distance(clean, units(heard.split()))
        total += len(clean)
    return ratio(edits, total)


@score(PRONUNCIATION, "per word", Impaired.HIGHER)
def acoustic_wer(sample: Sample) -> float:
    """How many words sound unlike the words meant, or are extra.

    Word error rate of the acoustic transcript against the clean one, unintelligible speech left out.
    """
    return _error_rate(sample, list)


@score(PRONUNCIATION, "per character", Impaired.HIGHER)
def acoustic_cer(sample: Sample) -> float:
    """How far the sounds are from the words meant.

    Character error rate of the same, spaces counted.
    """
    return _error_rate(sample, " ".join)


@score(PRONUNCIATION, "share", Impaired.HIGHER, in_paper=False, timing=Timing.WORDS, version=2)
def unintelligible_ratio(sample: Sample) -> float:
    """How much of the speech could not be made into words.

    Unintelligible time / time covered by words and disfluencies.
    """
    need_times_of({Kind.UNINTELLIGIBLE}, sample, "unintelligible stretches")
    return sum(token.seconds for token in sample.of_kind(Kind.UNINTELLIGIBLE)) / sample.spoken_seconds


@score(PRONUNCIATION, "probability", Impaired.LOWER, in_paper=False)
def acoustic_confidence(sample: Sample) -> float:
    """How clear the speech sounds are to a model trained on typical speech.

    Mean CTC posterior of the acoustic transcript's letters.
    """
    letters = [len(token.heard.replace(" ", "")) for token in sample.tokens]
    total = sum(count * token.confidence for count, token in zip(letters, sample.tokens, strict=True))
    return ratio(total, sum(letters), "the acoustic model heard no letters")
