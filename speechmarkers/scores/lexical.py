"""How varied the words are."""

import gzip
import math
from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from speechmarkers.scores.registry import Category, Impaired, Missing, at_least, score, variant
from speechmarkers.scores.sample import Sample

LEXICAL = Category.LEXICAL
WINDOW = 200
HDD_DRAWS = 42
MTLD_THRESHOLD = 0.72


def _windows(items: list[str], size: int) -> Iterator[list[str]]:
    """Every run of `size` items; a shorter list is its own only window."""
    if not items:
        raise Missing("no words were recognised")
    return (items[at : at + size] for at in range(max(len(items) - size, 0) + 1))


def _moving_ttr(texts: list[str], size: int) -> float:
    return fmean(len(set(window)) / len(window) for window in _windows(texts, size))


@score(LEXICAL, "share", Impaired.LOWER, by_length=True)
def ttr(sample: Sample) -> float:
    """How many of the words are different ones. Short samples score higher.

    Types / tokens, averaged over every window of 200 words.
    """
    return _moving_ttr(sample.texts, WINDOW)


def _mattr(sample: Sample, size: int) -> float:
    """How many of any {} words in a row are different ones.

    Types / tokens, averaged over every window of {} words. Needs {} words.
    """
    at_least(size, len(sample.words), "words")
    return _moving_ttr(sample.texts, size)


for _size in (10, 25, 50):
    score(LEXICAL, "share", Impaired.LOWER)(variant(_mattr, "mattr_{}", _size))


@score(LEXICAL, "ratio", Impaired.LOWER, by_length=True)
def gzip_ratio(sample: Sample) -> float:
    """How little the text repeats itself. Short samples score higher.

    Compressed bytes / plain bytes of the normalised words, averaged over every window of 200 words.
    """
    texts = (" ".join(window).encode() for window in _windows(sample.texts, WINDOW))
    return fmean(len(gzip.compress(text)) / len(text) for text in texts)


@score(LEXICAL, "share", Impaired.LOWER)
def hdd(sample: Sample) -> float:
    """How many of 42 words drawn at random would be different ones.

    HD-D with 42 draws. Needs 42 words.
    """
    total = len(sample.words)
    at_least(HDD_DRAWS, total, "words")
    draws = math.comb(total, HDD_DRAWS)
    return (
        sum(1 - math.comb(total - count, HDD_DRAWS) / draws for count in Counter(sample.texts).values())
        / HDD_DRAWS
    )


@score(LEXICAL, "words", Impaired.LOWER)
def mtld(sample: Sample) -> float:
    """How long the speaker goes on before the words start to recur.

    MTLD at a threshold of 0.72, the mean of forward and backward. Needs 50 words.
    """
    at_least(50, len(sample.words), "words")
    if len(set(sample.texts)) == len(sample.texts):
        raise Missing("no word recurs")
    return fmean(len(texts) / _factors(texts) for texts in (sample.texts, sample.texts[::-1]))


def _factors(texts: list[str]) -> float:
    factors, tokens = 0, 0
    types: set[str] = set()
    for text in texts:
        types.add(text)
        tokens += 1
        if len(types) / tokens <= MTLD_THRESHOLD:
            factors, tokens, types = factors + 1, 0, set()
    return factors + ((1 - len(types) / tokens) / (1 - MTLD_THRESHOLD) if tokens else 0)


@score(LEXICAL, "nats", Impaired.LOWER, by_length=True)
def word_information(sample: Sample) -> float:
    """How evenly speech is spread over the vocabulary. Short samples score lower.

    Entropy of the lemmas, averaged over every window of 200 words.
    """
    return fmean(
        sum(count * math.log(len(window) / count) for count in Counter(window).values()) / len(window)
        for window in _windows([word.lemma for word in sample.words], WINDOW)
    )
