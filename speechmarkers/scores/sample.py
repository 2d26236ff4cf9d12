"""A stretch of speech to score: a chunk, a task or a whole recording.

A task or a recording is scored as one long sample, which pools its chunks' counts and pauses.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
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
    cut: bool = False
    """Whether the turn goes on after `until`, in speech that has no times."""


@dataclass
class Sample:
    lines: list[Line]
    pause_seconds: float = 0.3
    has_interviewer: bool = False
    whole: "Sample | None" = None
    """The sample of which this is the timed part."""
    counts_waits: bool = True
    """The paper joined the participant's clips, so its method knows no time between turns."""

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
    def floor_seconds(self) -> float:
        """The turns, and the silences between them in which the speaker failed to answer."""
        if not self.counts_waits:
            return self.seconds
        return self.seconds + sum(line.sentence.waited for line in self.lines)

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
        """The speech whose times rest on at least that. Each unbroken stretch of it is a turn."""
        if all(line.sentence.timing >= timing for line in self.lines):
            return self
        split = _timed_words if timing is Timing.WORDS else partial(_timed_lines, timing=timing)
        lines = [
            replace(line, sentence=replace(line.sentence, turn=number))
            for number, stretch in enumerate(stretch for turn in self.turns for stretch in split(turn))
            for line in stretch
        ]
        return replace(self, lines=lines, whole=self)

    def of_kind(self, kind: Kind) -> list[Word]:
        return [token for token in self.tokens if token.kind is kind]

    def _pauses(self, line: Line) -> list[Interval]:
        tokens = line.sentence.tokens
        gaps = [Interval(one.end, other.start) for one, other in pairwise(tokens)]
        gaps.append(Interval(tokens[-1].end, line.until))
        return [gap for gap in gaps if round(gap.seconds, 6) > self.pause_seconds]


def _timed_lines(turn: list[Line], timing: Timing) -> Iterator[list[Line]]:
    for is_timed, group in groupby(turn, key=lambda line: line.sentence.timing >= timing):
        *lines, last = group
        if is_timed:
            yield [*lines, replace(last, until=last.sentence.tokens[-1].end)]


def _timed_words(turn: list[Line]) -> Iterator[list[Line]]:
    """A gap that holds an untimed token may be no silence, so it is left out.

    The word before that gap goes with it. Each word that is counted then had its chance of a pause.
    """

    def is_timed(place: tuple[int, Word]) -> bool:
        return place[1].own_bullet or turn[place[0]].sentence.timing >= Timing.WORDS

    places = [(number, token) for number, line in enumerate(turn) for token in line.sentence.tokens]
    for timed, group in groupby(places, key=is_timed):
        stretch = list(group)
        cut = stretch[-1] is not places[-1]
        until = stretch.pop()[1].start if cut else turn[-1].until
        if not (timed and stretch):
            continue
        lines = [
            replace(turn[number], sentence=replace(turn[number].sentence, tokens=[token for _, token in own]))
            for number, own in groupby(stretch, key=lambda place: place[0])
        ]
        yield [*lines[:-1], replace(lines[-1], until=until, cut=cut)]
