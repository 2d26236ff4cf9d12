"""Finished work: immutable objects, in a folder for each recording's content."""

import io
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

_ARRAY = 1


@contextmanager
def atomically(target: Path) -> Iterator[Path]:
    """Gives a path to write to. It becomes the target when the block ends well, and vanishes otherwise."""
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@dataclass(frozen=True)
class Shelf:
    """The objects of one recording."""

    folder: Path

    def names(self) -> set[str]:
        """An empty file, which a crash of the machine can leave, is not finished work."""
        return {file.name for file in self.folder.glob("[!.]*") if file.stat().st_size}

    def get(self, name: str, of_type: Any) -> Any:
        try:
            return msgspec.msgpack.decode((self.folder / name).read_bytes(), type=of_type, ext_hook=_to_array)
        except msgspec.DecodeError as error:
            (self.folder / name).unlink()
            raise OSError(f"its stored {name} was damaged and has been removed; run again") from error

    def put(self, name: str, value: Any) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with atomically(self.folder / name) as partial:
            partial.write_bytes(msgspec.msgpack.encode(value, enc_hook=_from_array))


def _from_array(array: np.ndarray) -> msgspec.msgpack.Ext:
    if not isinstance(array, np.ndarray):
        raise NotImplementedError(f"{type(array)} can't be stored")
    np.save(buffer := io.BytesIO(), array, allow_pickle=False)
    return msgspec.msgpack.Ext(_ARRAY, buffer.getvalue())


def _to_array(_: int, content: memoryview) -> np.ndarray:
    return np.load(io.BytesIO(content), allow_pickle=False)
