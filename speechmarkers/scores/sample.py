"""A stretch of speech to score: a chunk, a task or a whole recording.

A task or a recording is scored as one long sample, which pools its chunks' counts and pauses.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise

from speechmarkers.records import Interval, Kind, Reading, Sentence, Timing, Word


@dataclass(frozen=True)
class Line:
    """A sentence, with what scoring needs to know about its place."""

    sentence: Sentence
    reading: Reading
    chunk: int
    until: float
    """Where the turn's next sentence starts, or the turn ends. A pause belongs to the sentence before it."""


@dataclass
class Sample:
    lines: list[Line]
    pause_seconds: float = 0.3
    has_interviewer: bool = False

    @cached_property
    def tokens(self) -> list[Word]:
        return [token for line in self.lines for token in line.sentence.tokens]

    @cached_property
    def words(self) -> list[Word]:
        return self.of_kind(Kind.WORD)

    @cached_property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]

    @cached_property
    def tags(self) -> Counter[str | None]:
        return Counter(word.pos for word in self.words)

    @cached_property
    def sentences(self) -> list[Line]:
        """Those that have words."""
        return [line for line in self.lines if line.sentence.words]

    @cached_property
    def turns(self) -> list[list[Line]]:
        return [list(lines) for _, lines in groupby(self.lines, key=lambda line: line.sentence.turn)]

    @cached_property
    def seconds(self) -> float:
        return sum(turn[-1].until - turn[0].sentence.tokens[0].start for turn in self.turns)

    @cached_property
    def spoken_seconds(self) -> float:
        return sum(token.seconds for token in self.tokens)

    @cached_property
    def pauses_by_turn(self) -> list[list[Interval]]:
        return [[pause for line in turn for pause in self._pauses(line)] for turn in self.turns]

    @cached_property
    def pauses(self) -> list[Interval]:
        return [pause for turn in self.pauses_by_turn for pause in turn]

    def timed(self, timing: Timing) -> "Sample":
        """The lines whose times rest on at least that. One that is left out ends its turn."""
        if all(line.sentence.timing >= timing for line in self.lines):
            return self
        groups = groupby(self.lines, key=lambda line: (line.sentence.turn, line.sentence.timing >= timing))
        lines = []
        for turn, group in enumerate([list(group) for (_, kept), group in groups if kept]):
            group[-1] = replace(group[-1], until=group[-1].sentence.tokens[-1].end)
            lines += [replace(line, sentence=replace(line.sentence, turn=turn)) for line in group]
        return replace(self, lines=lines)

    def of_kind(self, kind: Kind) -> list[Word]:
        return [token for token in self.tokens if token.kind is kind]

    def _pauses(self, line: Line) -> list[Interval]:
        tokens = line.sentence.tokens
        gaps = [Interval(one.end, other.start) for one, other in pairwise(tokens)]
        gaps.append(Interval(tokens[-1].end, line.until))
        return [gap for gap in gaps if round(gap.seconds, 6) > self.pause_seconds]
