"""Finished work: immutable objects, in a folder for each recording's content."""

import hashlib
import io
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from speechmarkers import storage
from speechmarkers.errors import UsageError

_ARRAY = 1
SHELF_NAME = re.compile(r"[0-9a-f]{32}")


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:20]


def corrections_facet(versions: dict[str, str]) -> str:
    """From the checksum of each correction of a recording, by its name."""
    return key_of(versions)[:8]


def check_reach(store: str) -> None:
    """A worker on another machine would make a store of its own there, and nobody would find it."""
    if not (storage.on_s3(store) or Path(store).is_dir()):
        raise UsageError(f"{store} is not on every node's disk; put the run and its inputs on S3")


@dataclass(frozen=True)
class Shelf:
    """The objects of one recording."""

    folder: str

    def names(self) -> set[str]:
        """An empty file, which a crash of the machine can leave, is not finished work."""
        return {posixpath.basename(file) for file, stat in storage.listing(self.folder).items() if stat.size}

    def get(self, name: str, of_type: Any) -> Any:
        try:
            return msgspec.msgpack.decode(
                storage.read(f"{self.folder}/{name}"), type=of_type, ext_hook=_to_array
            )
        except FileNotFoundError:
            raise OSError(f"its stored {name} is gone; run again") from None
        except msgspec.DecodeError as error:
            storage.remove([f"{self.folder}/{name}"])
            raise OSError(f"its stored {name} was damaged and has been removed; run again") from error

    def put(self, name: str, value: Any) -> None:
        storage.write(f"{self.folder}/{name}", msgspec.msgpack.encode(value, enc_hook=_from_array))


def _from_array(array: np.ndarray) -> msgspec.msgpack.Ext:
    if not isinstance(array, np.ndarray):
        raise NotImplementedError(f"{type(array)} can't be stored")
    np.save(buffer := io.BytesIO(), array, allow_pickle=False)
    return msgspec.msgpack.Ext(_ARRAY, buffer.getvalue())


def _to_array(_: int, content: memoryview) -> np.ndarray:
    return np.load(io.BytesIO(content), allow_pickle=False)
