"""The recordings that a call's inputs name, each with an id of its own."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from speechmarkers.corpora.grid import SHEET_SUFFIXES
from speechmarkers.corpora.sheet import read_sheet
from speechmarkers.errors import UsageError
from speechmarkers.records import Recording

_AUDIO = ".wav .flac .mp3 .m4a .ogg .aac .aif .aiff .amr .oga .opus .wma"
_VIDEO = ".mp4 .avi .m4v .mkv .mov .mpg .webm .3gp"
MEDIA_SUFFIXES = frozenset(f"{_AUDIO} {_VIDEO}".split())


def find_recordings(inputs: Iterable[str | Path], channel: int | None = None) -> list[Recording]:
    """`channel` is for the recordings whose sheet names none."""
    # Each recording comes with the ids that it could have, the shortest first.
    found: dict[tuple[str, str, int | None], tuple[Recording, list[str]]] = {}
    for given in map(Path, inputs):
        root = Path(os.path.abspath(given.expanduser()))  # noqa: PTH100 - a link keeps its own name
        for recording in _read(given, root):
            path = recording.path and os.path.normpath(recording.path)
            recording = replace(recording, path=path, channel=recording.channel or channel)
            base = root if root.is_dir() else root.parent
            key = (recording.id, path, recording.channel)
            if key not in found or recording.labels or recording.speaker or recording.tasks:
                found[key] = (recording, [recording.id] if recording.id else _ids(recording, base))
    # A file that a sheet describes isn't analysed again for lying in a folder that is named too.
    described = {path for given_id, path, _ in found if given_id}
    return _distinct(
        [entry for (given_id, path, _), entry in found.items() if given_id or path not in described]
    )


def _read(given: Path, root: Path) -> list[Recording]:
    if not root.exists():
        raise UsageError(f"{given}: no such file or folder")
    try:
        if root.is_dir():
            if not (recordings := [Recording("", str(file)) for file in _media(root, set())]):
                raise UsageError(f"{given}: no audio or video file in this folder")
            return recordings
        return read_sheet(root) if root.suffix.lower() in SHEET_SUFFIXES else [Recording("", str(root))]
    except OSError as error:
        raise UsageError(f"{error.filename or given}: {error.strerror}") from None


def _media(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Through links too, but not hidden files such as the `._` ones that macOS leaves."""
    seen.add(folder.resolve())
    for path in sorted(path for path in folder.iterdir() if not path.name.startswith(".")):
        if path.is_dir():
            if path.resolve() not in seen:
                yield from _media(path, seen)
        elif path.suffix.lower() in MEDIA_SUFFIXES:
            yield path


def _ids(recording: Recording, base: Path) -> list[str]:
    path = Path(recording.path)
    depth = len(path.relative_to(base).parts) if path.is_relative_to(base) else 1
    tails = [Path(*path.parts[-count:]) for count in range(depth, len(path.parts))]
    return [printable(tail.with_suffix("").as_posix()) for tail in tails]


def _distinct(entries: list[tuple[Recording, list[str]]]) -> list[Recording]:
    """Where ids clash, adds the channel or the extension if that differs, else more of the folders."""
    files = Counter(recording.path for recording, _ in entries)
    stems = Counter(str(Path(path).with_suffix("")) for path in files if path)
    choices = []
    for recording, ids in entries:
        if not recording.id:
            path = Path(recording.path)
            ending = path.suffix if stems[str(path.with_suffix(""))] > 1 else ""
            ending += f"#{recording.channel or 'all'}" if files[recording.path] > 1 else ""
            ids = [name + ending for name in ids]
        choices.append(ids)
    while clashes := {name for name, count in Counter(ids[0] for ids in choices).items() if count > 1}:
        if not any(ids[0] in clashes and len(ids) > 1 for ids in choices):
            paths = [
                recording.path
                for (recording, _), ids in zip(entries, choices, strict=True)
                if ids[0] == min(clashes)
            ]
            raise UsageError(f"the id {min(clashes)!r} is given to both {paths[0]} and {paths[1]}")
        choices = [ids[1:] if ids[0] in clashes and len(ids) > 1 else ids for ids in choices]
    return [replace(recording, id=ids[0]) for (recording, _), ids in zip(entries, choices, strict=True)]


def printable(name: str) -> str:
    """A file name whose bytes aren't UTF-8 can't be stored as text as it is."""
    return os.fsencode(name).decode(errors="backslashreplace")
