"""What a run remembers between calls, so that one with little to do reads little."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

import msgspec

from speechmarkers.actors.hub import Model
from speechmarkers.corpora.chat_writer import Origin
from speechmarkers.corpora.listing import Call
from speechmarkers.finished import FORMAT
from speechmarkers.people import person_key
from speechmarkers.records import Label, Recording


@dataclass(frozen=True)
class Speaker:
    """One of a recording's rows, and where its analysis is."""

    voice: str | None
    chosen: bool
    source: str
    result: str
    """From the store's folder."""
    labels: dict[str, Label] = field(default_factory=dict)
    """From the transcript's header."""
    doubt: float | None = None
    correction: str | None = None
    """The name of the correction that was scored."""
    channel: int | None = None
    """That of a microphone which the voice was found to have to itself."""


@dataclass
class Member:
    """A recording of the run. It stays the same member when its file moves or its id changes."""

    recording: Recording
    """What its inputs and options have said about it, taken together."""
    contents: list[str] = field(default_factory=list)
    """The digest of each content that its file has had, the present one last."""
    former_ids: list[str] = field(default_factory=list)
    speakers: list[str] = field(default_factory=list)
    """Every name that its speaker has been given."""
    old_tags: list[str] = field(default_factory=list)
    """The tags of earlier ids and speakers, which is all that formats 1 and 2 kept of them."""
    labels: dict[str, Label] = field(default_factory=dict)
    """Those of `rescore --labels`, which may include a "speaker"."""
    choice: tuple[str, str] | None = None
    """The participant's voice, and a digest of the file and hints that it holds for."""
    scored: bool = False
    """It has had scores. Only such a recording outlasts a call that doesn't name it."""
    pruned: bool = False
    """It is out of the tables. It is remembered for `erase`, and in case it is named again."""
    error: str | None = None
    failed_rows: list[tuple[Speaker, str | None]] = field(default_factory=list)
    """Where only some of its voices failed: each of them, with its error."""

    @property
    def content(self) -> str | None:
        return self.contents[-1] if self.contents else None

    @property
    def ids(self) -> list[str]:
        return [*self.former_ids, self.recording.id]


@dataclass
class Intake:
    """One set of inputs that `analyze` was given."""

    call: Call | None
    said: dict[str, Recording] = field(default_factory=dict)
    """By member, how these inputs last described it. What differs from that next time is news."""


@dataclass(frozen=True)
class Done:
    facets: tuple[str, ...]
    """Digests of what the analysis depends on, one for each reason to redo it."""
    speakers: list[Speaker]


@dataclass
class Correction:
    """A transcript corrected by hand. It belongs to a content, a channel and a voice."""

    recording: str
    """The id that the recording had. It only decides between two corrections of one content."""
    voice: str | None
    chosen: bool
    shelf: str
    """The digest of the content that it was made for."""
    channel: int | None = None
    digest: str = ""
    """The checksum of the version that holds. Empty once the user has deleted the correction."""
    versions: dict[str, str] = field(default_factory=dict)
    """By checksum, the file that keeps each version."""
    taken_from: str = ""
    uncorrected: Speaker | None = None
    """The row as it was when the first version was taken up."""
    script: str = ""
    """The name of its stored script."""
    acoustic: str = ""
    """What the words that this script keeps were heard with."""


@dataclass
class Tracked:
    """An exported file, or a CHAT file that was read as a correction."""

    origin: Origin | None
    """None for the workbook, which holds everyone."""
    ours: bool = False
    """`export` wrote it."""
    watched: bool = False
    """Its edits are taken up unasked, and it is never taken for an input."""
    stat: tuple[int, int | str] | None = None
    digest: str = ""
    """Of its bytes, when it was last written or taken up."""
    checksum: str = ""
    """The same for a CHAT file's text."""


@dataclass(frozen=True)
class Leftover:
    """A file outside the run that holds an erased person. Its path may name them, so that is not kept."""

    person: str
    root: str
    steps: tuple[str, ...]
    """The tag of each name on the way from `root` to the file."""


@dataclass(frozen=True)
class Summary:
    """What the call's result says about a row."""

    error: str | None = None
    warning: str | None = None
    seconds: float = 0
    first_heard: float | None = None
    first_words: str | None = None


@dataclass
class Index:
    erased: set[str] = field(default_factory=set)
    home: str = ""
    """Where the run was when it was last changed."""
    files: dict[str, tuple[int, int | str, str]] = field(default_factory=dict)
    """By location: size, stamp, and the digest of the content at that time."""
    members: dict[str, Member] = field(default_factory=dict)
    """By serial number, in the order of the tables."""
    intakes: list[Intake] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)
    versions: dict[str, dict[str, str | int]] = field(default_factory=dict)
    recipe: str = ""
    """A digest of those settings, models and versions."""
    tuned: dict[str, list[str]] = field(default_factory=dict)
    """By fine-tuned recogniser that the run has used, the marks of those whom it was trained on."""
    speaker_labels: dict[str, dict[str, Label]] = field(default_factory=dict)
    """Those of `rescore --labels`, by the person's tag."""
    corrections: dict[str, Correction] = field(default_factory=dict)
    """By the name of the file in corrections/."""
    tracked: dict[str, Tracked] = field(default_factory=dict)
    """By location, which is from the run's folder if the file lies there."""
    leftovers: list[Leftover] = field(default_factory=list)
    unchecked: dict[str, dict[str, str]] = field(default_factory=dict)
    """By an erased person's tag, what `erase` could not check and the user has yet to confirm, and why."""
    done: dict[str, Done] = field(default_factory=dict)
    parts: dict[str, list[Summary]] = field(default_factory=dict)
    published: str = ""
    table_sizes: dict[str, int] = field(default_factory=dict)
    sheet_stamps: dict[str, int | str] = field(default_factory=dict)
    """The stamp of each CSV table when it was last known to be unedited."""
    reported: str = ""
    """What the report was last written from."""
    applied: dict[str, str] = field(default_factory=dict)
    """The "norms" and the "model" that the report shows. An empty one was taken off."""
    embedded: str = ""
    """Whose sound the report's pages hold: "participant", "everyone", or empty for none."""

    @property
    def active(self) -> list[Member]:
        return [member for member in self.members.values() if not member.pruned]

    @property
    def recordings(self) -> list[Recording]:
        return [member.recording for member in self.active]


def tag(kind: str, name: str) -> str:
    """Stands for a person, a recording or a file where the name itself must not stay."""
    return hashlib.sha256(f"{kind} {name}".encode(errors="backslashreplace")).hexdigest()[:16]


def person_tag(speaker: str) -> str:
    return tag("person", person_key(speaker))


def old_speaker_tag(speaker: str) -> str:
    """As formats 1 and 2 made it. Such a tag can't be converted, since the name is gone."""
    return tag("speaker", " ".join(speaker.casefold().split()))


def is_erased(speaker: str | None, index: Index) -> bool:
    if not (speaker and index.erased):
        return False
    return person_tag(speaker) in index.erased or old_speaker_tag(speaker) in index.erased


def encode(index: Index) -> bytes:
    """Unlike msgspec's, this encoder can write a task without an end, and a file name that isn't UTF-8."""
    fields = msgspec.to_builtins(index)
    # A set's order changes from one process to the next, and an unchanged index must not be written again.
    fields["erased"] = sorted(index.erased)
    # Most recordings have one description, which would otherwise be written twice.
    for intake in fields["intakes"]:
        for serial, said in intake["said"].items():
            if said == fields["members"][serial]["recording"]:
                intake["said"][serial] = None
    return json.dumps({"format": FORMAT} | fields, separators=(",", ":")).encode()


def decode(fields: dict[str, Any]) -> Index:
    """From the JSON of the present format."""
    for intake in fields["intakes"]:
        for serial, said in intake["said"].items():
            intake["said"][serial] = said or fields["members"][serial]["recording"]
    return msgspec.convert(fields, Index)
