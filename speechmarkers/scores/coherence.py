"""How well the sentences hang together."""

import math
from itertools import pairwise

import numpy as np

from speechmarkers.scores.registry import Category, Impaired, ratio, score
from speechmarkers.scores.sample import Sample

COHERENCE = Category.COHERENCE
_ONE_SENTENCE = "needs two sentences together"


@score(COHERENCE, "log-probability", Impaired.LOWER, needs="infilling")
def ctrleval(sample: Sample) -> float:
    """How well each sentence could be guessed from those around it.

    CTRLEval coherence: each sentence's mean token log-probability when it is masked in its chunk,
    weighted by the inverse frequency of its rarest word. Needs 2 sentences.
    """
    weighted = [
        (line.reading.infilling, 1 / min(word.frequency for word in line.sentence.words))
        for line in sample.sentences
        if line.reading.infilling is not None
    ]
    total = sum(value * weight for value, weight in weighted)
    return ratio(total, sum(weight for _, weight in weighted), _ONE_SENTENCE)


@score(COHERENCE, "cosine", Impaired.LOWER, needs="vectors")
def vector_coherence(sample: Sample) -> float:
    """How alike in meaning neighbouring sentences are.

    Mean cosine between the averaged word vectors of neighbouring sentences of a task. Needs 2 sentences.
    """
    cosines = [
        float(first @ second / norms)
        for one, other in pairwise(sample.sentences)
        if one.sentence.task == other.sentence.task
        and (first := one.reading.vector) is not None
        and (second := other.reading.vector) is not None
        and (norms := np.linalg.norm(first) * np.linalg.norm(second))
    ]
    return ratio(sum(cosines), len(cosines), _ONE_SENTENCE)


@score(COHERENCE, "perplexity", Impaired.HIGHER, needs="perplexity")
def perplexity(sample: Sample) -> float:
    """How surprising the wording is to a language model.

    GPT-2's perplexity over all tokens, each given up to 512 before it in its chunk.
    """
    readings = [line.reading for line in sample.sentences]
    predicted = sum(reading.predicted or 0 for reading in readings)
    return math.exp(ratio(sum(reading.surprisal or 0 for reading in readings), predicted))
