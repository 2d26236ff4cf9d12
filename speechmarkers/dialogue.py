"""Who speaks when, and perhaps what: from a CHAT file, a turns file, or the voices themselves."""

from dataclasses import dataclass, field

from speechmarkers.records import Interval, Kind, Label, Task, Word

EVERYONE, LONGEST = "all", "longest"
"""As a recording's participant: all who speak, as one; the voice that speaks longest."""


@dataclass(frozen=True)
class Token:
    """A word or a disfluency as a person wrote it down. With no kind, it is someone else's aside."""

    text: str
    written: str = ""
    kind: Kind | None = Kind.WORD
    time: Interval | None = None


@dataclass(frozen=True)
class Utterance:
    speaker: str
    time: Interval | None = None
    tokens: list[Token] = field(default_factory=list)
    gem: int | None = None
    """Its task, as an index into the script's gems."""
    left_out: bool = False
    kept: list[Word] | None = None
    """In a correction: the words of an utterance that wasn't touched, as they were."""


@dataclass(frozen=True)
class Script:
    utterances: list[Utterance]
    labels: dict[str, dict[str, Label]] = field(default_factory=dict)
    """By speaker."""
    participant: str | None = None
    gems: list[str] = field(default_factory=list)
    worded: bool = False
    doubt: float | None = None
    """When a voice speaks that was nearly taken for a second person's."""
    foreign: str | None = None
    """Its language, if the file says that it is not the configured one."""
    exact: bool = False
    """Its times are our own, and need no trimming to the sound."""
    channels: dict[str, int] = field(default_factory=dict)
    """By speaker, the channel of a microphone that they have to themselves."""

    @property
    def speakers(self) -> list[str]:
        """As they first speak."""
        return list(dict.fromkeys(utterance.speaker for utterance in self.utterances))


@dataclass(frozen=True)
class Floor:
    """A script as one speaker has it."""

    own: list[Interval]
    others: list[Interval]
    """Utterances of others that may end the speaker's turn."""
    passed: list[Interval]
    """Backchannels, which don't."""
    skipped: list[Interval]
    """What is left out, or is nobody's for sure. It ends the turn, but is no question."""
    tasks: list[Task]
    worded: bool
    unusable: int
    """The speaker's utterances that have no time within the recording."""
