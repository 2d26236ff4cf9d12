"""Guesses at Whisper's next tokens, from the acoustic transcript, for speed and to settle close calls."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from speechmarkers.annotate.heard import Heard

_TAIL = 20
"""Letters by which Whisper's place in the draft is found."""
_COMMA, _FULL_STOP = 22, 55
"""Frames between two words."""


def punctuated(words: list[Heard]) -> str:
    """As Whisper is likeliest to write them."""

    def pieces() -> Iterator[str]:
        for word, following in pairwise([*words, None]):
            gap = following.start - word.end if word and following else _FULL_STOP
            yield f" {word and word.text}" + ("." if gap >= _FULL_STOP else "," * (gap >= _COMMA))

    return re.sub(r"(?<=\. )\w|\bi\b", lambda found: found[0].upper(), "".join(pieces()))


class Draft:
    def __init__(self, text: str, tokenizer: Any, margin: float = 0) -> None:
        """The draft's word is taken where its log-probability is less than `margin` under Whisper's best."""
        self.text, self.tokenizer, self.margin = text, tokenizer, margin
        offsets = tokenizer.tokenizer.encode(text, add_special_tokens=False).offsets
        self.places = [0, *(end for _, end in offsets if text[end - 1].isalnum())]
        self.tails = [_tail(text[:place]) for place in self.places]

    def __call__(self, written: list[int]) -> list[int]:
        said = self.tokenizer.decode(written[-_TAIL:])
        *_, at = process.extractOne(_tail(said), self.tails, scorer=Levenshtein.distance)
        rest = self.text[self.places[at] :][:60]
        if not said[-1:].isalnum():
            # Whisper has chosen its own mark.
            rest = rest.lstrip(",.")
            opens = not said or said.rstrip('"').endswith((".", "?", "!"))
            rest = rest[:2].upper() + rest[2:] if opens else rest[:2].lower() + rest[2:]
        return self.tokenizer.encode(re.sub(r"^ i\b", " I", rest))

    def choose(self, answer: list[tuple[int, float]], guessed: int) -> tuple[int, float]:
        """Punctuation, capitals and numerals are always Whisper's, since the acoustic model knows none."""
        best, best_log_prob = answer[0]
        log_prob = dict(answer).get(guessed)
        if guessed == best or log_prob is None or log_prob <= best_log_prob - self.margin:
            return answer[0]
        own, drafted = (self.tokenizer.decode([token]).strip().lower() for token in (best, guessed))
        if own != drafted and own.lstrip("'").isalpha() and drafted.isalpha():
            return guessed, log_prob
        return answer[0]


def _tail(text: str) -> str:
    return re.sub(r"\W", "", text[-2 * _TAIL :].lower())[-_TAIL:]
