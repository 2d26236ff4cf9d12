"""Turns from an RTTM file, which may cover several recordings."""

import math
import posixpath
import re
import unicodedata

from speechmarkers.dialogue import Utterance
from speechmarkers.errors import BadRecording
from speechmarkers.records import Interval

_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?"
# The format forbids spaces in the names of files and speakers, but tools write them.
_LINE = re.compile(
    rf"SPEAKER (?P<file>.+?) \S+ (?P<start>{_NUMBER}) (?P<length>{_NUMBER}) "
    rf"(?!{_NUMBER} )\S+ \S+ (?P<rest>.+)",
    re.IGNORECASE,
)
_AFTER_THE_NAME = re.compile(r"( (NA|-?\d*[.,]\d+)){0,2}( <NA>.*)?$", re.IGNORECASE)
"""The confidence and the lookahead time. A whole number there is part of the name, as in `Speaker 1`."""


def read_rttm(text: str, stem: str) -> list[Utterance]:
    """The turns of the recording with that name. A file that covers only one may call it anything."""
    by_file = _by_file(text)
    names = names_for(stem, list(by_file))
    if len(names) > 1:
        raise BadRecording(f"both {names[0]} and {names[1]} in it may be the recording {stem}")
    if not names and len(by_file) > 1:
        raise BadRecording(f"it covers several recordings, and none named {stem}")
    return by_file[names[0]] if names else next(iter(by_file.values()), [])


def files_covered(text: str) -> list[str]:
    return list(_by_file(text))


def names_for(stem: str, files: list[str]) -> list[str]:
    """Those that name the recording: as they stand, or else without their folders and extension."""
    for shortened in (str, posixpath.basename, lambda file: posixpath.splitext(posixpath.basename(file))[0]):
        if found := [file for file in files if shortened(file) == _spelling(stem)]:
            return found
    return []


def _spelling(file: str) -> str:
    """Diarisers write an underscore for a space."""
    return unicodedata.normalize("NFC", file).casefold().replace("\\", "/").replace(" ", "_")


def _by_file(text: str) -> dict[str, list[Utterance]]:
    by_file: dict[str, list[Utterance]] = {}
    for number, line in enumerate(text.split("\n"), start=1):
        fields = line.replace("\ufeff", "").split()
        if fields and "SPEAKER" in fields[0].upper() and not fields[0].startswith((";", "#")):
            file, utterance = _turn(" ".join(fields), number)
            by_file.setdefault(_spelling(file), []).append(utterance)
    return by_file


def _turn(line: str, number: int) -> tuple[str, Utterance]:
    if found := _LINE.fullmatch(line):
        start, length = (float(found[name].replace(",", ".")) for name in ("start", "length"))
        if start >= 0 and 0 <= length < math.inf:
            speaker = _AFTER_THE_NAME.sub("", found["rest"], count=1).strip('"')
            return found["file"], Utterance(speaker, Interval(start, start + length))
    raise BadRecording(f"line {number} is not `SPEAKER file 1 start length <NA> <NA> name`")
