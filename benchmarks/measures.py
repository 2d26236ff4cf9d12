"""How results are compared with the truth."""

from dataclasses import dataclass, field

import jiwer
import numpy as np

from speechmarkers.annotate.normalise import normalise, plain
from speechmarkers.languages import ENGLISH


def overlap(one, other):
    return min(one[1], other[1]) - max(one[0], other[0])


@dataclass
class Detection:
    """Intervals found against true ones, matched one to one by greatest overlap."""

    true: int = 0
    false: int = 0
    length_errors: list[float] = field(default_factory=list)

    def add(self, truth, found, unknown=()):
        """What is found in a stretch that is `unknown` counts neither way."""
        pairs = sorted(
            ((overlap(one, other), tuple(one), tuple(other)) for one in truth for other in found),
            reverse=True,
        )
        left, spare = set(map(tuple, truth)), set(map(tuple, found))
        for shared, one, other in pairs:
            if shared > 0 and one in left and other in spare:
                left.remove(one)
                spare.remove(other)
                self.length_errors.append((other[1] - other[0]) - (one[1] - one[0]))
        self.true += len(truth)
        self.false += sum(
            sum(max(overlap(one, gap), 0) for gap in unknown) < (one[1] - one[0]) / 2 for one in spare
        )
        return left, spare

    @property
    def recall(self):
        return len(self.length_errors) / max(self.true, 1)

    @property
    def precision(self):
        return len(self.length_errors) / max(len(self.length_errors) + self.false, 1)

    @property
    def f1(self):
        return 2 * self.recall * self.precision / (self.recall + self.precision or 1)

    @property
    def length_error(self):
        return float(np.mean(np.abs(self.length_errors))) if self.length_errors else np.nan


def boundary_errors(truth, words):
    """By index of a true word: the errors of its start and end, if it was found within a second."""
    errors = {}
    for index, (text, start, end) in enumerate(truth):
        same = [(first - start, last - end) for word, first, last in words if plain(word) == plain(text)]
        if near := [error for error in same if abs(sum(error)) / 2 < 1]:
            errors[index] = min(near, key=lambda error: abs(sum(error)))
    return errors


def word_errors(reference, text, fluent=False):
    """Edits, and words in the reference. `fluent` takes fillers and repeats out of both."""
    sides = [fluent_words(side) if fluent else normalise(side, ENGLISH).split() for side in (reference, text)]
    found = jiwer.process_words(*(" ".join(side) for side in sides))
    return np.array([found.substitutions + found.deletions + found.insertions, len(sides[0])])


def fluent_words(text):
    """Normalised, without fillers and without immediate repeats of one or two words."""
    kept = []
    for word in normalise(text, ENGLISH).split():
        if not ENGLISH.filler.fullmatch(word):
            kept.append(word)
            for size in (1, 2):
                if kept[-size:] == kept[-2 * size : -size]:
                    del kept[-size:]
    return kept
