"""Edits to a run of written words: where other readings differ, and which edits the evidence upholds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein

from speechmarkers.annotate.normalise import plain

LETTERS, LANGUAGE = 0.2, 0.7
"""What a nat of the CTC model's, and one of the LLM's, count for beside one of Whisper's."""
ADDED, ADDED_UNREAD = 1.5, 0.5
"""For each word more, since every model finds fewer words likelier; and where the LLM gave no probability."""
PROPOSED, TERM = 1.0, 8.0
MARGIN, SUPPORTED = 1.0, -2.0
_MARKS = re.compile(r"[^\w\s]*$")


@dataclass(frozen=True)
class Edit:
    """It replaces at least one word by at least one, so an insertion or a deletion takes in a neighbour."""

    start: int
    end: int
    words: tuple[str, ...]

    @property
    def sense(self) -> tuple[int, int, tuple[str, ...]]:
        return self.start, self.end, tuple(map(plain, self.words))


@dataclass(frozen=True)
class Evidence:
    """How much likelier an edit's words are than those that it replaces, in nats, by each model."""

    whisper: float
    letters: float = 0
    language: float | None = None
    added: int = 0
    """Words, or fewer than none."""
    proposed: bool = False
    """By the LLM."""
    terms: int = 0
    """Words of the user's list that it brings in, less those that it takes out."""

    @property
    def support(self) -> float:
        """The acoustic models' verdict. Whisper's doubt of a rare name is of the name, not of its sound."""
        return self.whisper + LETTERS * self.letters + TERM * self.terms

    @property
    def gain(self) -> float:
        if self.language is None:
            return self.support + ADDED_UNREAD * self.added + PROPOSED * self.proposed - MARGIN
        # The user's list says more about a name than the LLM can.
        language = max(self.language, 0) if self.terms > 0 else self.language
        return self.support + LANGUAGE * language + ADDED * self.added - MARGIN

    @property
    def stands(self) -> bool:
        return self.support > SUPPORTED and self.gain > 0


def edit(old: Sequence[str], start: int, end: int, new: Sequence[str]) -> Edit | None:
    """With the old words' capital and punctuation, where the new have none of their own."""
    if start == end or not new:
        if start and (end == len(old) or not _marks(old[start - 1])):
            start, new = start - 1, [_bare(old[start - 1]), *new]
        elif end < len(old):
            end, new = end + 1, [*new, old[end]]
        else:
            return None
    if list(map(plain, new)) == list(map(plain, old[start:end])):
        return None
    new = [word.capitalize() if word.split("'")[0] == "i" else word for word in new]
    if old[start][:1].isupper() and (not start or _closes(old[start - 1])):
        new[0] = _capital(new[0])
    if not any(map(_marks, new)):
        new[-1] += _marks(old[end - 1])
    return Edit(start, end, tuple(new))


def stretches(old: Sequence[str], other: Sequence[str]) -> Iterator[tuple[int, int, Sequence[str]]]:
    """Where they differ: the old words' start and end, and the other's words there."""
    steps = Levenshtein.opcodes(list(map(plain, old)), list(map(plain, other)))
    for same, group in groupby(steps, key=lambda step: step.tag == "equal"):
        if not same and (parts := list(group)):
            yield parts[0].src_start, parts[-1].src_end, other[parts[0].dest_start : parts[-1].dest_end]


def differences(old: Sequence[str], other: Sequence[str]) -> Iterator[Edit]:
    """Each stretch in which they differ, and each word of it by itself."""
    for start, end, new in stretches(old, other):
        places = [(start, end, new)]
        for at in range(start, end if len(new) > 1 else start):
            near = (at - start) * len(new) // (end - start)
            places += [(at, at + 1, [word]) for word in new[max(near - 1, 0) : near + 2]]
        yield from filter(None, (edit(old, *place) for place in places))


def retimed(
    old: Sequence[str], times: Sequence[tuple[int, int]], other: Sequence[str]
) -> list[tuple[int, int]]:
    """Times for another reading of the same speech. Its own words share the time between the common ones."""
    found = list(times)
    for start, end, new in reversed(list(stretches(old, other))):
        first = times[start - 1][1] if start else times[0][0]
        found[start:end] = _shared(first, times[end][0] if end < len(old) else times[-1][1], len(new))
    return found


def _shared(start: int, end: int, count: int) -> list[tuple[int, int]]:
    return list(pairwise(np.linspace(start, end, count + 1).astype(int).tolist()))


def agreed(old: Sequence[str], other: Sequence[str]) -> np.ndarray:
    """For each old word, whether the other reading has it too."""
    same = np.zeros(len(old), bool)
    for block in Levenshtein.opcodes(list(map(plain, old)), list(map(plain, other))).as_matching_blocks():
        same[block.a : block.a + block.size] = True
    return same


def upheld(judged: dict[Edit, Evidence]) -> list[Edit]:
    """The best first. Each was judged beside the old words, so no two may touch."""
    kept: list[Edit] = []
    for one in sorted((one for one in judged if judged[one].stands), key=lambda one: -judged[one].gain):
        if all(one.end < other.start or one.start > other.end for other in kept):
            kept.append(one)
    return kept


def applied(
    words: Sequence[str], times: Sequence[tuple[int, int]], edits: Sequence[Edit]
) -> tuple[list[str], list[tuple[int, int]]]:
    words, times = list(words), list(times)
    for one in sorted(edits, key=lambda one: -one.start):
        words[one.start : one.end] = one.words
        times[one.start : one.end] = _shared(times[one.start][0], times[one.end - 1][1], len(one.words))
    return words, times


def is_bare(text: str) -> bool:
    """Written in one case with no punctuation, as corpora and CTC models have it."""
    return (text.islower() or text.isupper()) and not re.search(r"[.,?!]", text)


def restyled(bare: Sequence[str], model: Sequence[str]) -> list[str]:
    """The bare words, with the capitals and punctuation of another reading of the same speech."""
    words = [word.lower() for word in bare]
    for step in Levenshtein.opcodes(list(map(plain, bare)), list(map(plain, model))):
        for at, other in zip(
            range(step.src_start, step.src_end), model[step.dest_start : step.dest_end], strict=False
        ):
            named = step.tag == "equal" and other[:1].isupper()
            words[at] = (_capital(words[at]) if named else words[at]) + _marks(other).rstrip("-\"”'")
    return [_capital(word) if not at or _closes(words[at - 1]) else word for at, word in enumerate(words)]


def _marks(word: str) -> str:
    return next(_MARKS.finditer(word))[0]


def _bare(word: str) -> str:
    return word.removesuffix(_marks(word))


def _closes(word: str) -> bool:
    return bool(set(_marks(word)) & set(".?!"))


def _capital(word: str) -> str:
    return word[:1].upper() + word[1:]
