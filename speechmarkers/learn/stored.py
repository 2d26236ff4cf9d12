"""Norms, models and notes as plain JSON, which runs no code when it is opened."""

import hashlib
from typing import Any, ClassVar, TypeVar

import msgspec
import numpy as np

from speechmarkers import storage
from speechmarkers.errors import UsageError

FORMAT = 1


class Stored(msgspec.Struct, kw_only=True, tag_field="kind"):
    what: ClassVar[str]
    format: int = FORMAT
    stamp: str = ""
    """A digest of the data and options that it was fitted with."""
    stale: str | None = None
    """Why it may no longer be used."""


class _Header(msgspec.Struct):
    kind: str
    format: int


Kind = TypeVar("Kind", bound=Stored)


def load(location: str, kind: type[Kind], *, even_stale: bool = False) -> Kind:
    try:
        content = storage.read(location)
        if msgspec.json.decode(content, type=_Header).format > FORMAT:
            raise UsageError(f"{location}: made by a later release; upgrade speechmarkers")
        found = msgspec.json.decode(content, type=kind, dec_hook=lambda _, lists: np.array(lists, float))
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        raise UsageError(f"{location}: no such file") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{location}: not {kind.what}, or a damaged one ({error})") from None
    if found.stale and not even_stale:
        raise UsageError(f"{location}: stale, since {found.stale}; `rescore` fits a new version")
    return found


def save(location: str, content: Any) -> None:
    storage.write(location, msgspec.json.format(_encoded(content), indent=1) + b"\n")


def exists(location: str) -> bool:
    return storage.Files().stat(location) is not None


def digest(*parts: Any) -> str:
    found = hashlib.blake2b(digest_size=8)
    for part in parts:
        found.update(part.tobytes() if isinstance(part, np.ndarray) else _encoded(part))
    return found.hexdigest()


def _encoded(content: Any) -> bytes:
    return msgspec.json.encode(content, enc_hook=lambda array: array.tolist())
