"""Round brackets in a typed text hold a typist's note, or words that were spoken. The audio tells which."""

import re
from itertools import accumulate

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from speechmarkers.annotate.normalise import plain, written_words
from speechmarkers.corpora.typed import spoken_text
from speechmarkers.languages import Language

_ASIDE = re.compile(r"(?<![\w(])\(([^():\[\]]+)\)(?![\w)])")
"""Not "(be)cause", "((coughs))", "(00:09)" or "(I: mhm)"."""
_CONTEXT_LETTERS = 30
_HEARD_SHARE = 0.5
"""Spoken words explain at least this many heard letters, as a share of their own, that nothing else does."""
_LEAST_LIKENESS = 70
"""In percent. Those letters also stand together: a note's may all turn up, far apart, in any long remark."""


def with_spoken_asides(text: str, heard: list[str], language: Language) -> str:
    """The text, without the round brackets around words that the acoustic model heard in their place."""
    parts = _ASIDE.split(text)
    words = [[plain(word) for word in written_words(spoken_text(part), language)] for part in parts]
    outside = ["".join(own) for own in words[::2]]
    written, sounds = "".join(outside), "".join(heard)
    blocks = Levenshtein.opcodes(written, sounds)
    in_written = [0, *(block.src_end for block in blocks)]
    in_sounds = [0, *(block.dest_end for block in blocks)]

    def was_heard(aside: str, place: int) -> bool:
        first, last = place - _CONTEXT_LETTERS, place + _CONTEXT_LETTERS
        before, after = written[max(first, 0) : place], written[place:last]
        there = sounds[slice(*np.interp([first, last], in_written, in_sounds).astype(int))]
        errors_without = Levenshtein.distance(before + after, there)
        explained = errors_without - Levenshtein.distance(before + aside + after, there)
        return explained >= _HEARD_SHARE * len(aside) and fuzz.partial_ratio(aside, there) >= _LEAST_LIKENESS

    for at, place in zip(range(1, len(parts), 2), accumulate(map(len, outside)), strict=False):
        # A typist puts the listener's "okay" in brackets too.
        is_backchannel = all(word in language.backchannels for word in words[at])
        if is_backchannel or not was_heard("".join(words[at]), place):
            parts[at] = f"({parts[at]})"
    return "".join(parts)
