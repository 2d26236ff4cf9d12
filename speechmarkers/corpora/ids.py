"""Each recording's id, and the name of a file that is written for it."""

import hashlib
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from speechmarkers.errors import UsageError
from speechmarkers.records import Recording

_UNSAFE = re.compile(r'[\x00-\x1f<>:"\\|?*%]|^[. ]|[. ]$')
_LONGEST_NAME = 150


def printable(name: str) -> str:
    """A file name whose bytes aren't UTF-8 can't be stored as text as it is."""
    return os.fsencode(name).decode(errors="backslashreplace")


def with_ids(entries: list[tuple[Recording, str]]) -> list[Recording]:
    """Takes each with its input's folder. Where ids clash, adds the channel, extension or folders."""
    files = Counter(_named_after(recording) for recording, _ in entries)
    stems = Counter(posixpath.splitext(path)[0] for path in files if path)
    choices = []
    for recording, base in entries:
        bare, suffix = posixpath.splitext(path := _named_after(recording))
        ending = (suffix if stems[bare] > 1 else "") + (
            f"#{recording.channel or 'all'}" if files[path] > 1 else ""
        )
        parts = printable(bare + ending).split("/")
        depth = path.removeprefix(base).count("/") if path.startswith(f"{base}/") else 1
        tails = ["/".join(parts[-count:]) for count in range(depth, len(parts))]
        choices.append([recording.id] if recording.id else tails)
    while clashes := {name for name, count in Counter(ids[0] for ids in choices).items() if count > 1}:
        if not any(ids[0] in clashes and len(ids) > 1 for ids in choices):
            paths = [
                one.file for (one, _), ids in zip(entries, choices, strict=True) if ids[0] == min(clashes)
            ]
            raise UsageError(f"the id {min(clashes)!r} is given to both {paths[0]} and {paths[1]}")
        choices = [ids[1:] if ids[0] in clashes and len(ids) > 1 else ids for ids in choices]
    return [replace(recording, id=ids[0]) for (recording, _), ids in zip(entries, choices, strict=True)]


def _named_after(recording: Recording) -> str:
    return recording.turns if recording.turns and recording.paired else recording.path


def file_names(ids: Iterable[str]) -> dict[str, str]:
    """By id, a relative path that stays inside its folder, and is its own where letter case doesn't count."""
    names = {one: "/".join(_escaped(part) for part in one.split("/")) for one in ids}
    alike = Counter(name.casefold() for name in names.values())
    return {
        one: name
        if alike[name.casefold()] == 1 and len(name.encode()) <= _LONGEST_NAME
        else _marked(name, one)
        for one, name in names.items()
    }


def _escaped(part: str) -> str:
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", part) or "%"


def _marked(name: str, one: str) -> str:
    start = name.encode()[:_LONGEST_NAME].decode(errors="ignore")
    return f"{start}~{hashlib.sha256(one.encode()).hexdigest()[:8]}"
