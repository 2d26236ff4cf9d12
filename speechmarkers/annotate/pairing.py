"""Pairs clean words with acoustic words by least edit distance."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

# Costs, in tenths of a letter. Opening a gap costs extra, so that a stretch that one side lacks stays
# in one piece. Joining words costs more than that, so that a filler isn't taken into its neighbour.
_EDIT, _GAP_LETTER, _GAP_OPEN, _JOIN = 10, 7, 9, 10
_NEVER = 10**7
_SHAPES = ((1, 1), (1, 2), (2, 1), (1, 3), (3, 1))


@dataclass(frozen=True)
class Pair:
    """Indices of clean words and of what was heard for them. One side may be empty."""

    clean: range
    heard: range
    likeness: float = 0.0


def pair(
    clean: list[str], heard: list[str], apart: list[bool], strict: list[bool], excused: Container[int] = ()
) -> list[Pair]:
    """Every word of both sides, in order.

    `apart` marks the heard words that follow a silence, which are never joined to the one before.
    `strict` marks the clean words that may only pair with something much like them. Those that are
    `excused` may pair with anything, but not by joining a neighbour.
    """
    alone = [picky and at not in excused for at, picky in enumerate(strict)]
    costs = {
        shape: _costs(clean, heard, shape, apart, strict if shape[0] > 1 else alone) for shape in _SHAPES
    }
    skip_clean = [_GAP_LETTER * len(word) for word in clean]
    skip_heard = np.cumsum([0] + [_GAP_LETTER * len(word) for word in heard])
    size = (len(clean) + 1, len(heard) + 1)
    paired, unheard, best = (np.full(size, _NEVER) for _ in range(3))
    paired[0, 0] = 0
    for row in range(len(clean) + 1):
        for (down, across), cost in costs.items():
            if down <= row and across <= len(heard):
                reached = best[row - down, :-across] + cost[row - down]
                paired[row, across:] = np.minimum(paired[row, across:], reached)
        if row:
            unheard[row] = np.minimum(unheard[row - 1], best[row - 1] + _GAP_OPEN) + skip_clean[row - 1]
        direct = np.minimum(paired[row], unheard[row])
        best[row] = np.minimum(direct, np.minimum.accumulate(direct - skip_heard) + skip_heard + _GAP_OPEN)

    pairs: list[Pair] = []
    row, column = len(clean), len(heard)
    while row or column:
        cost_here = best[row, column]
        if cost_here == paired[row, column]:
            down, across = next(
                (down, across)
                for (down, across), cost in costs.items()
                if down <= row
                and across <= column
                and best[row - down, column - across] + cost[row - down, column - across] == cost_here
            )
            sides = "".join(clean[row - down : row]), "".join(heard[column - across : column])
            likeness = Levenshtein.normalized_similarity(*sides)
            pairs.append(Pair(range(row - down, row), range(column - across, column), likeness))
            row, column = row - down, column - across
        elif cost_here == unheard[row, column]:
            opened = False
            while not opened:
                row -= 1
                pairs.append(Pair(range(row, row + 1), range(column, column)))
                opened = unheard[row + 1, column] == best[row, column] + _GAP_OPEN + skip_clean[row]
        else:
            direct = np.minimum(paired[row, :column], unheard[row, :column])
            first = int((direct - skip_heard[:column]).argmin())
            pairs += [Pair(range(row, row), range(at, at + 1)) for at in range(column - 1, first - 1, -1)]
            column = first
    return pairs[::-1]


def _costs(
    clean: list[str], heard: list[str], shape: tuple[int, int], apart: list[bool], strict: list[bool]
) -> np.ndarray:
    """The cost of pairing so many clean words with so many heard ones, from each pair of starts."""
    down, across = shape
    left = ["".join(clean[at : at + down]) for at in range(len(clean) - down + 1)]
    right = ["".join(heard[at : at + across]) for at in range(len(heard) - across + 1)]
    if not (left and right):
        return np.zeros((len(left), len(right)), int)
    edits = cdist(left, right, scorer=Levenshtein.distance, dtype=np.int64)
    longer = np.maximum.outer([len(text) for text in left], [len(text) for text in right])
    picky = np.array([any(strict[at : at + down]) for at in range(len(left))])
    broken = np.array([any(apart[at + 1 : at + across]) for at in range(len(right))])
    barred = (picky[:, None] & (edits > longer / 2)) | broken
    return np.where(barred, _NEVER, edits * _EDIT + _JOIN * (down + across - 2))
