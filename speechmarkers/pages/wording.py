"""Numbers, times and names as a reader wants them."""

import math
import re
from functools import cache

from speechmarkers.records import Label
from speechmarkers.scores.registry import Category

MINUS, NONE = "−", "–"
CATEGORIES = {
    Category.FLUENCY: "Fluency",
    Category.LEXICAL: "Vocabulary",
    Category.SYNTAX: "Syntax",
    Category.PRONUNCIATION: "Pronunciation",
    Category.COHERENCE: "Coherence",
    Category.TOTAL: "Size of the sample",
}
_SPELT = {
    r"^ttr$": "type–token ratio",
    r"^mattr (\d+)$": r"word diversity (MATTR \1)",
    r"^hdd$": "word diversity (HD-D)",
    r"^mtld$": "word diversity (MTLD)",
    r"^ctrleval$": "sentence coherence (CTRLEval)",
    r" wer$": " word error rate",
    r" cer$": " letter error rate",
    r"noun verb": "noun–verb",
    r" q50$": ", median",
    r" q(\d+)$": r", \1th percentile",
}


@cache
def title(score: str) -> str:
    text = score.replace("_", " ")
    for pattern, spelt in _SPELT.items():
        text = re.sub(pattern, spelt, text)
    return text[:1].upper() + text[1:]


def number(value: float | None) -> str:
    """About three digits: no score is measured more finely."""
    if value is None:
        return NONE
    size = abs(value)
    text = f"{size:.{0 if size >= 99.95 else 1 if size >= 9.995 else 2 if size >= 0.9995 else 3}f}"
    return "0" if not size else MINUS + text if value < 0 else text


def score_number(score: str, value: float | None) -> str:
    return f"{value:.0f}" if score == "words" and value is not None else number(value)


def silence(seconds: float) -> str:
    return f"{seconds * 1000:g} ms" if seconds < 1 else f"{seconds:g} s"


def signed(z: float) -> str:
    if math.isinf(z):
        return "beyond all"
    return "0.0" if abs(z) < 0.05 else f"{z:+.1f}".replace("-", MINUS)


def percentile(rank: float) -> str:
    return "<1" if rank < 1 else ">99" if rank > 99 else f"{rank:.0f}"


def percent(share: float) -> str:
    """Never 0% or 100% by rounding: a model is not that sure."""
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"


def clock(seconds: float | None) -> str:
    if seconds is None:
        return NONE
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def span(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if seconds < 10:
        return f"{seconds:.1f} s"
    if minutes >= 60:
        return f"{minutes // 60:,} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes and rest else f"{minutes} min" if minutes else f"{rest} s"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def listed(items: list[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def label(value: Label) -> str:
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


def natural(text: str) -> list[str | int]:
    """A key by which visit 2 comes before visit 10."""
    parts = re.split(r"([0-9]{1,18})", text.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
