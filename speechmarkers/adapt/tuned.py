"""How a model is to be fine-tuned, and the note in its folder of how it was."""

import hashlib
from typing import Annotated

import msgspec

from speechmarkers import storage
from speechmarkers.actors.hub import Model
from speechmarkers.config import LanguageCode, Tuning
from speechmarkers.errors import UsageError

FORMAT = 1
NOTE, CHECKPOINT = "finetune.json", "checkpoint.pt"

_Count = Annotated[int, msgspec.Meta(ge=1)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults are the paper's."""

    method: Tuning | None = None
    steps: _Count = 750
    batch: _Count = 32
    warmup: Annotated[int, msgspec.Meta(ge=0)] | None = None
    """By default 100 of every 750 steps."""
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    rank: _Count = 32
    alpha: _Count = 64
    pack: bool = False
    """A batch's clips share Whisper's windows of 30 s."""
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0


class Note(msgspec.Struct, frozen=True):
    base: Model
    language: LanguageCode
    settings: Settings
    data: str
    """A digest of the clips."""
    speakers: list[str]
    """Marks of all whom it has heard, in this training or an earlier one; and then of all that they said."""
    texts: list[str]
    losses: list[float] = []
    """One for each step, once it has finished."""
    format: int = FORMAT
    people: list[str] = []
    """Marks of the same speakers that hold for any spelling of their names, for `erase`."""


def mark(text: str) -> str:
    return hashlib.sha256(text.casefold().encode(errors="backslashreplace")).hexdigest()[:12]


def read_note(folder: str) -> Note | None:
    if not storage.Files().stat(file := f"{folder}/{NOTE}"):
        return None
    try:
        found = msgspec.json.decode(storage.read(file))
        if found["format"] > FORMAT:
            raise UsageError(f"{folder}: this model was made by a later release; upgrade speechmarkers")
        return msgspec.convert(found, Note)
    except (msgspec.DecodeError, KeyError, TypeError) as error:
        raise UsageError(f"{file}: damaged: {error}") from None


def note_of(model: Model) -> Note | None:
    return read_note(model.name) if model.source in ("folder", "s3") else None


def write_note(folder: str, note: Note) -> None:
    storage.write(f"{folder}/{NOTE}", msgspec.json.encode(note))
