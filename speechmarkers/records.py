"""What the stages hand to each other.

Inside a span, places are frames of 10 ms from the span's start. Everywhere else they are seconds on
the recording's own clock.
"""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

import numpy as np

RATE = 16_000
FRAME = 160
FRAMES_PER_SECOND = RATE // FRAME

Label = str | float | None


@dataclass(frozen=True)
class Task:
    name: str
    start: float
    end: float


@dataclass(frozen=True)
class Recording:
    """A file to analyse, and what the user said about it."""

    id: str
    path: str
    """Empty for a transcript that has no audio."""
    speaker: str | None = None
    channel: int | None = None
    """The participant's, counted from 1."""
    tasks: tuple[Task, ...] = ()
    labels: dict[str, Label] = field(default_factory=dict)
    turns: str | None = None
    """A CHAT, RTTM or TextGrid file."""
    paired: bool = False
    """The input was that CHAT file, and the audio was found for it."""
    participant: str | None = None
    """A speaker in that file, or the number of a voice."""
    participant_at: float | None = None
    human: bool = False
    """The clean words are `text`, or else the CHAT file's."""
    text: str | None = None
    problem: str | None = None
    """Why it can't be analysed, where the listing shows that."""

    @property
    def file(self) -> str:
        return self.path or self.turns or ""


@dataclass(frozen=True)
class Interval:
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Microphone:
    """A channel that is at times clearly louder than the others, so that it may be one person's."""

    channel: int
    """Counted from 1."""
    gain: float
    """It brings the channel's speech to the standard level."""
    offset: float
    """With these dB added after the gain, the loudest microphone is that of whoever speaks."""
    contrast: float
    """By how many dB its balance with the most similar microphone moves from one's speech to the other's."""


@dataclass(frozen=True)
class Survey:
    """What one pass over the whole file tells: how to make it mono, and where to cut it."""

    seconds: float
    mix: list[float]
    """A weight for each channel, which also brings speech to a standard level."""
    microphones: list[Microphone] | None
    """Two or more, or None where all channels hold one sound."""
    clipping: float
    spans: list[tuple[int, int]]
    channel: int | None = None
    """The participant's, where one was picked. Its microphone comes first."""
    gaps: list[Interval] = field(default_factory=list)
    """Where the file has no sound, and silence takes its place."""


@dataclass(frozen=True)
class Span:
    """At most five minutes of a recording. The only record that holds audio, and never stored."""

    start: float
    samples: np.ndarray
    microphones: list[Microphone] = field(default_factory=list)
    feeds: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    """A row of samples for each microphone."""
    picked: bool = False
    """`samples` are those of the first microphone, which is the participant's, and not a mix."""

    def at(self, frames: np.ndarray) -> np.ndarray:
        return self.samples.reshape(-1, FRAME)[frames].ravel()


@dataclass(frozen=True)
class Activity:
    """A span's sound, a row a frame."""

    start: float
    voice: np.ndarray
    """The voice activity detector's probability of speech."""
    bands: np.ndarray
    """Power in dB, a column a frequency band."""
    periodicity: np.ndarray
    other: np.ndarray
    """True where the other channel's speaker has the floor."""
    questions: list[Interval] = field(default_factory=list, kw_only=True)
    """Those of that speaker's sounds that are as short as a backchannel, but end the participant's turn."""


@dataclass(frozen=True)
class Emissions:
    """The CTC model's log-probabilities, a row each 20 ms of sound. Long silences have no rows."""

    letters: list[str]
    """The columns: blank, the word delimiter, then the lower-case alphabet."""
    log_probs: np.ndarray
    frames: np.ndarray


@dataclass(frozen=True)
class Voiceprints:
    """A row for each phrase of a span."""

    times: np.ndarray
    """Its start and end."""
    prints: np.ndarray
    variety: np.ndarray
    """How much its spectrum changes, in dB. A held vowel's hardly does."""
    channels: np.ndarray | None = None
    """Where the recording has several microphones: the channel that it was heard on, or 0 for their mix."""


@dataclass(frozen=True)
class Passage:
    """What Whisper made of one window. It overrules earlier passages between its start and end."""

    start: int
    end: int
    text: str
    alternatives: list[str] = field(default_factory=list)
    language: str | None = None
    """Set where the speech is plainly in another language than the configured one."""


class Kind(StrEnum):
    WORD = "word"
    FILLER = "filler"
    REPETITION = "repetition"
    FRAGMENT = "fragment"
    UNINTELLIGIBLE = "unintelligible"
    OTHER = "other"


@dataclass(frozen=True)
class Word:
    """A word or a disfluency."""

    text: str
    """Normalised: lower case, no punctuation, numbers spelt out."""
    start: float
    end: float
    kind: Kind = Kind.WORD
    written: str = ""
    """With Whisper's case and punctuation; empty where Whisper didn't write it."""
    heard: str = ""
    """The acoustic model's letters, with a space after each of its words."""
    confidence: float = 0.0
    """The mean posterior of those letters."""
    lemma: str = ""
    phonemes: int = 0
    frequency: float = 0.0
    pos: str | None = None
    own_bullet: bool = False
    """Its times are a transcript's own, though those of other words in its sentence may be guesses."""

    @property
    def seconds(self) -> float:
        return self.end - self.start


class Timing(IntEnum):
    """What the times of some words rest on."""

    NONE = 0
    UTTERANCES = 1
    WORDS = 2
    AUDIO = 3


@dataclass(frozen=True)
class Annotation:
    """The timed words of a span or an utterance, and what was noticed on the way."""

    words: list[Word]
    dropped: int = 0
    others: list[Interval] = field(default_factory=list)
    """When the interviewer speaks."""
    speech_to_noise: float | None = None
    languages: dict[str, float] = field(default_factory=dict)
    """Seconds of speech that are plainly in each other language."""
    timing: Timing = Timing.AUDIO
    unsaid: int = 0
    """Words of a person's text that were left out, since the recording has no speech for them."""
    questions: list[Interval] = field(default_factory=list)
    """Those of `others` that are as short as a backchannel, but end the participant's turn."""


@dataclass(frozen=True)
class Sentence:
    """Clean words, and the disfluencies among and before them. It may hold only disfluencies."""

    tokens: list[Word]
    turn: int = 0
    task: str | None = None
    latency: float | None = None
    """For a turn's first sentence: the gap since the interviewer's last sound."""
    timing: Timing = Timing.AUDIO
    waited: float = 0.0
    """Seconds of silence between the turns near it, in which the participant failed to answer."""
    lull: float = 0.0
    """Seconds of silence between the interviewer's remarks near it, which may have called for an answer."""

    @property
    def words(self) -> list[Word]:
        return [token for token in self.tokens if token.kind is Kind.WORD]

    def spelt(self) -> tuple[str, list[tuple[int, int]]]:
        """The clean text, and where each word stands in it, punctuation aside."""
        text, places = "", []
        for word in self.words:
            if text and not (text.endswith("-") and text[-2:-1].isalnum()):
                text += " "
            written = word.written or word.text
            letters = [index for index, letter in enumerate(written) if letter.isalnum()]
            places.append((len(text) + letters[0], len(text) + letters[-1] + 1))
            text += written
        return text, places

    @property
    def text(self) -> str:
        return self.spelt()[0]


@dataclass(frozen=True)
class Transcript:
    chunks: list[list[Sentence]]
    others: list[Interval] = field(default_factory=list)
    """The interviewer's turns."""
    tasks: list[str] = field(default_factory=list)
    unusable: int = 0
    """Utterances of the participant's that could not be placed in time."""

    @property
    def sentences(self) -> list[Sentence]:
        return [sentence for chunk in self.chunks for sentence in chunk]

    def texts(self) -> list[list[str]]:
        """What the text models read: by chunk, the sentences that have words."""
        return [[sentence.text for sentence in chunk if sentence.words] for chunk in self.chunks]


@dataclass(frozen=True)
class Reading:
    """What the text models make of one sentence. Each model fills in its own fields."""

    tags: list[str] | None = None
    vector: np.ndarray | None = None
    acceptability: float | None = None
    infilling: float | None = None
    """Mean token log-probability, given the rest of the chunk."""
    surprisal: float | None = None
    """Summed over `predicted` tokens, in nats."""
    predicted: int | None = None


@dataclass(frozen=True)
class Quality:
    """How far a recording's scores can be trusted."""

    speech_found: bool
    clipping: float | None
    speech_to_noise: float | None
    untranscribed: float | None
    words_dropped: int
    too_short: bool
    other_language: str | None
    utterances_unusable: int = 0
    warning: str | None = None


@dataclass(frozen=True)
class Scores:
    """Every score of one stretch of speech: its value, or the reason why it has none."""

    values: dict[str, float]
    missing: dict[str, str]
    start: float | None = None
    end: float | None = None
    task: str | None = None
    short: bool = False


@dataclass(frozen=True)
class Corrected:
    """The corrector's text, which no score reads."""

    text: str
    unanswered: int = 0
    """Requests to which its LLM gave no usable reply."""


@dataclass(frozen=True)
class Analysis:
    """All that the tables say about a recording."""

    duration: float | None
    sentences: list[Sentence]
    others: list[Interval]
    pauses: list[Interval]
    quality: Quality
    whole: Scores
    tasks: list[Scores]
    chunks: list[Scores]
    corrected: Corrected | None = None
