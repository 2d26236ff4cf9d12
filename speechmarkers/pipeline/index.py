"""What a run remembers between calls, so that one with little to do reads little."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from speechmarkers.actors.hub import Model
from speechmarkers.corpora.listing import Call
from speechmarkers.dialogue import EVERYONE
from speechmarkers.errors import UsageError
from speechmarkers.finished import FORMAT
from speechmarkers.records import Label, Recording


@dataclass
class Intake:
    """The recordings that came with one call of `analyze`."""

    call: Call | None
    recordings: list[Recording]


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


@dataclass(frozen=True)
class Done:
    facets: tuple[str, ...]
    """Digests of what the analysis depends on, one for each reason to redo it."""
    speakers: list[Speaker]


@dataclass(frozen=True)
class Correction:
    recording: str
    voice: str | None
    chosen: bool
    digest: str
    shelf: str
    """The digest of the file that it was made for."""
    acoustic: str
    """What the words that it keeps were heard with."""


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
    files: dict[str, tuple[int, int | str, str]] = field(default_factory=dict)
    """By location: size, stamp, and the digest of the content at that time."""
    intakes: list[Intake] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)
    versions: dict[str, dict[str, str | int]] = field(default_factory=dict)
    held: set[str] = field(default_factory=set)
    """The recordings that have ever had scores. Only they outlast a call that doesn't name them."""
    choices: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By recording, the participant's voice, and a digest of the file and hints that it holds for."""
    labels: dict[str, dict[str, dict[str, Label]]] = field(default_factory=dict)
    """Those of `rescore --labels`: by "id" or "speaker", and by its value."""
    corrections: dict[str, Correction] = field(default_factory=dict)
    """By the name of the file in corrections/."""
    seen: dict[str, str] = field(default_factory=dict)
    """By exported file, the digest that it had when it was last written or taken up."""
    exported: dict[str, str] = field(default_factory=dict)
    """By exported file, its recording's tag; empty for one that holds them all."""
    owners: dict[str, set[str]] = field(default_factory=dict)
    """By shelf, the tags of all whose work it holds, pruned or replaced recordings included."""
    erased: set[str] = field(default_factory=set)
    done: dict[str, Done] = field(default_factory=dict)
    parts: dict[str, list[Summary]] = field(default_factory=dict)
    published: str = ""
    reported: str = ""
    """What the report was last written from."""
    applied: dict[str, str] = field(default_factory=dict)
    """The "norms" and the "model" that `rescore` was last given."""

    @property
    def recordings(self) -> list[Recording]:
        return [recording for intake in self.intakes for recording in intake.recordings]


def tag(kind: str, name: str) -> str:
    """Stands for a person or a recording where the name itself must not stay."""
    name = " ".join(name.casefold().split()) if kind == "speaker" else name
    return hashlib.sha256(f"{kind} {name}".encode(errors="backslashreplace")).hexdigest()[:16]


def encode(index: Index) -> bytes:
    """Unlike msgspec's, this encoder can write a task without an end, and a file name that isn't UTF-8."""
    # A set's order changes from one process to the next, and an unchanged index must not be written again.
    owners = {shelf: sorted(tags) for shelf, tags in index.owners.items()}
    sets = {"held": sorted(index.held), "erased": sorted(index.erased), "owners": owners}
    return json.dumps({"format": FORMAT} | msgspec.to_builtins(index) | sets, separators=(",", ":")).encode()


def decode(content: bytes, location: str) -> Index:
    try:
        fields = json.loads(content)
        if fields["format"] > FORMAT:
            raise UsageError(f"{location}: this run was made by a later release; upgrade speechmarkers")
        return msgspec.convert(_from_format_1(fields) if fields["format"] == 1 else fields, Index)
    except (ValueError, KeyError, TypeError):
        raise UsageError(f"{location}: damaged; delete it, and name all of the run's inputs again") from None


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """It had no voices. Where the audio is gone they can't be found now, so those stay one speaker."""
    owners: dict[str, set[str]] = {}
    for recording in fields["recordings"]:
        if not Path(recording["path"]).exists():
            recording["participant"] = EVERYONE
        if known := fields["files"].get(recording["path"]):
            owners.setdefault(known[2], set()).update(
                tag(kind, recording[kind]) for kind in ("id", "speaker") if recording[kind]
            )
    return {
        "files": fields["files"],
        "intakes": [{"call": None, "recordings": fields["recordings"]}],
        "held": [recording["id"] for recording in fields["recordings"]],
        "owners": owners,
    }


def models_of(about: dict[str, Any]) -> dict[str, Model]:
    """From run.json, where alone format 1 kept them."""
    return msgspec.convert(about["models"], dict[str, Model])
