"""Guesses at Whisper's next tokens, from the acoustic transcript. They bear on speed alone."""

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
    def __init__(self, text: str, tokenizer: Any) -> None:
        self.text, self.tokenizer = text, tokenizer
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


def _tail(text: str) -> str:
    return re.sub(r"\W", "", text[-2 * _TAIL :].lower())[-_TAIL:]
