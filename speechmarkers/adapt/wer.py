"""Word and character errors, with the paper's normalisation."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from statistics import fmean, stdev

from rapidfuzz.distance import Levenshtein

from speechmarkers.annotate.normalise import normalise
from speechmarkers.languages import Language

_KINDS = {"replace": "substitution", "delete": "deletion", "insert": "insertion"}


def spoken(text: str, language: Language) -> str:
    """Numbers and symbols spelt out, in lower case, with no accents or punctuation."""
    return normalise(text, language).replace("'", "")


@dataclass(frozen=True)
class Errors:
    """Counts, which can be added up before they are divided."""

    words: int = 0
    word_errors: int = 0
    letters: int = 0
    letter_errors: int = 0

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def wer(self) -> float:
        return 100 * self.word_errors / self.words

    @property
    def cer(self) -> float:
        return 100 * self.letter_errors / self.letters


def count(reference: str, found: str) -> Errors:
    """Of normalised texts. The spaces count as characters."""
    words = reference.split()
    return Errors(
        len(words),
        Levenshtein.distance(words, found.split()),
        len(reference),
        Levenshtein.distance(reference, found),
    )


def aligned(reference: str, found: str) -> Iterator[tuple[int, str, str, str]]:
    """Each error: its place among the reference's words, from 1, its kind, and the two words."""
    words, others = reference.split(), found.split()
    for one in Levenshtein.editops(words, others):
        kind, at, other = one.tag, one.src_pos, one.dest_pos
        yield (
            at + 1,
            _KINDS[kind],
            words[at] if kind != "insert" else "",
            others[other] if kind != "delete" else "",
        )


@dataclass(frozen=True)
class Mean:
    """Over speakers, with Student's 95% interval if there are several."""

    value: float
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        return f"{self.value:.1f}%" + ("" if self.low is None else f" ({self.low:.1f} to {self.high:.1f})")


def mean(rates: Sequence[float]) -> Mean:
    from scipy.special import stdtrit

    if len(rates) < 2:
        return Mean(rates[0])
    middle, reach = fmean(rates), float(stdtrit(len(rates) - 1, 0.975)) * stdev(rates) / math.sqrt(len(rates))
    return Mean(middle, max(middle - reach, 0), middle + reach)
