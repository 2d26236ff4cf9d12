"""A recording's words as lines to read, with its pauses and disfluencies among them."""

from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from speechmarkers.pages.entries import Row, Speech
from speechmarkers.records import Kind

UNCLEAR, PAUSE = "unclear", "pause"
_WORDLESS = {
    Kind.FILLER: "filler",
    Kind.UNINTELLIGIBLE: "not made out",
    Kind.REPETITION: "repeat",
    Kind.FRAGMENT: "fragment",
    Kind.OTHER: "sound",
}


class Token(NamedTuple):
    kind: str
    text: str
    heard: str = ""
    """Only where it is worth a reader's while."""
    times: str = ""


@dataclass
class Line:
    start: float | None
    end: float | None
    task: str | None
    new_task: bool
    new_turn: bool
    tokens: list[Token] = field(default_factory=list)


def is_unclear(word: Row) -> bool:
    """Half of its letters differ, and two at least. Less than that is mostly the CTC model's spelling."""
    heard, text = word["heard"], word["text"]
    if not heard or heard in (text, text.partition("'")[0]) or word["kind"] != Kind.WORD:
        return False
    heard, text = (form.replace(" ", "").replace("'", "") for form in (heard, text))
    return Levenshtein.distance(heard, text) >= max(2, max(len(heard), len(text)) / 2)


def lines(speech: Speech) -> list[Line]:
    found: list[Line] = []
    ahead, before = speech.pauses[::-1], None
    for _, group in groupby(speech.words, itemgetter("sentence")):
        words = list(group)
        first = words[0]
        new_task = first["task"] != (before and before["task"])
        new_turn = before is not None and first["turn"] != before["turn"] and not new_task
        line = Line(first["start"], words[-1]["end"], first["task"], new_task, new_turn)
        for word in words:
            while ahead and word["start"] is not None and ahead[-1]["start"] < word["start"]:
                # A pause between two sentences closes the first.
                (line if line.tokens or not found else found[-1]).tokens.append(_pause(ahead.pop()))
            line.tokens.append(_token(word))
        found.append(line)
        before = first
    if found:
        found[-1].tokens += map(_pause, reversed(ahead))
    return found


def _pause(pause: Row) -> Token:
    return Token(PAUSE, f"{pause['end'] - pause['start']:.1f}")


def _token(word: Row) -> Token:
    times = "" if word["start"] is None or word["end"] is None else f"{word['start']:.2f} {word['end']:.2f}"
    kind, heard = word["kind"], word["heard"] or ""
    if kind == Kind.WORD:
        text = word.get("written") or word["text"]
        return Token(UNCLEAR, text, heard, times) if is_unclear(word) else Token(kind, text, "", times)
    if kind == Kind.UNINTELLIGIBLE:
        return Token(kind, _WORDLESS[Kind(kind)], heard, times)
    return Token(kind, word["text"] or heard or _WORDLESS[Kind(kind)], "", times)
