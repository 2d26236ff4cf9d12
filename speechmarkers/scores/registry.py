"""What is known about each score. The tables' columns and the docs are made from this."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import StrEnum

from speechmarkers.records import Kind, Timing
from speechmarkers.scores.sample import Sample

Formula = Callable[[Sample], float]
LEAST_TIMED = 0.5
"""Where a smaller share is timed, that part can't stand for the sample: it is mostly the short utterances."""


class Category(StrEnum):
    FLUENCY = "fluency"
    LEXICAL = "lexical"
    SYNTAX = "syntax"
    PRONUNCIATION = "pronunciation"
    COHERENCE = "coherence"
    TOTAL = "totals"


class Impaired(StrEnum):
    """The way in which impairment usually moves a score."""

    HIGHER = "higher"
    LOWER = "lower"
    EITHER = "either"


class Missing(Exception):
    """The score has no value for this sample, for the reason given."""


@dataclass(frozen=True)
class Score:
    name: str
    formula: Formula
    meaning: str
    """A sentence for a clinician."""
    definition: str
    category: Category
    unit: str
    impaired: Impaired
    needs: str | None
    """The job of the model that it needs, beyond the two transcripts'."""
    timing: Timing
    """What its words' times must at least rest on."""
    by_length: bool
    """In less than a chunk it depends on the sample's length, and can't be compared."""
    in_paper: bool
    version: int
    """Raise it when the formula changes, so that stored values are worked out again."""


_registry: list[Score] = []
_TIMING = {Category.FLUENCY: Timing.WORDS, Category.PRONUNCIATION: Timing.AUDIO}


def score(
    category: Category,
    unit: str,
    impaired: Impaired,
    *,
    needs: str | None = None,
    timing: Timing | None = None,
    by_length: bool = False,
    in_paper: bool = True,
    version: int = 1,
) -> Callable[[Formula], Formula]:
    """Registers a formula. Its docstring's first paragraph is its meaning, the second its definition."""

    def register(formula: Formula) -> Formula:
        meaning, definition = (
            " ".join(part.split()) for part in inspect.cleandoc(formula.__doc__ or "").split("\n\n")
        )
        _registry.append(
            Score(
                formula.__name__,
                formula,
                meaning,
                definition,
                category,
                unit,
                impaired,
                needs,
                _TIMING.get(category, Timing.NONE) if timing is None else timing,
                by_length,
                in_paper,
                version,
            )
        )
        return formula

    return register


def variant(formula: Callable[[Sample, int], float], name: str, parameter: int) -> Formula:
    """One of a family of scores. The parameter fills the braces in the family's docstring."""

    def member(sample: Sample) -> float:
        return formula(sample, parameter)

    member.__name__ = name.format(parameter)
    member.__doc__ = (formula.__doc__ or "").replace("{}", str(parameter))
    return member


def all_scores() -> dict[str, Score]:
    order = list(Category)
    return {found.name: found for found in sorted(_registry, key=lambda found: order.index(found.category))}


def ratio(count: float, total: float, reason: str = "no words were recognised") -> float:
    if not total:
        raise Missing(reason)
    return count / total


def at_least(needed: int, found: int, what: str) -> None:
    if found < needed:
        raise Missing(f"needs {needed} {what}, has {found}")


def need_times_of(kinds: Collection[Kind], sample: Sample, what: str) -> None:
    """An aligner leaves some kinds untimed, and the timed speech would then seem to be free of them."""
    whole = sample.whole or sample
    timed, every = (sum(token.kind in kinds for token in part.tokens) for part in (sample, whole))
    expected = every * len(sample.tokens) / len(whole.tokens)
    if timed < LEAST_TIMED * expected:
        raise Missing(f"only {timed} of {every} {what} are timed")
