"""Which recording gets which turns file, when `--turns` names a file or a folder."""

import unicodedata
from dataclasses import replace

from speechmarkers.corpora.pairs import stem
from speechmarkers.corpora.rttm import files_covered, names_for
from speechmarkers.corpora.turns import CAPTION_SUFFIXES, TURNS_ENDINGS, TURNS_SUFFIXES, turns_text
from speechmarkers.errors import BadRecording, UsageError
from speechmarkers.records import Recording
from speechmarkers.storage import Files


def with_turns(recordings: list[Recording], location: str, files: Files) -> list[Recording]:
    """A recording that has a turns file already keeps it."""
    if not files.stat(location):
        by_name = _in_folder(location, files)
        return [one if one.turns else replace(one, turns=by_name.get(_name(one.path))) for one in recordings]
    if not location.lower().endswith(TURNS_SUFFIXES):
        raise UsageError(f"{location}: a turns file ends in {TURNS_ENDINGS}")
    if len(recordings) > 1 and not location.lower().endswith(".rttm"):
        raise UsageError(
            f"{location}: it is for one recording, and {len(recordings)} are named; "
            "name a folder of turns files"
        )
    owner = _sole_owner(location, recordings) if len(recordings) > 1 else None
    found = []
    for one in recordings:
        if not one.turns and owner not in (None, stem(one.path)):
            one = replace(one, problem=one.problem or f"{location} holds only the turns of {owner}")
        found.append(replace(one, turns=one.turns or location))
    return found


def _sole_owner(rttm: str, recordings: list[Recording]) -> str | None:
    """The stem of the one recording that an RTTM file covers, whose turns must not be laid on the others."""
    try:
        covered = files_covered(turns_text(rttm))
    except (BadRecording, OSError):
        # Reading it for its turns will name the cause.
        return None
    if len(covered) != 1:
        return None
    return next((stem(one.path) for one in recordings if names_for(stem(one.path), covered)), None)


def _in_folder(folder: str, files: Files) -> dict[str, str]:
    """By the recording's name. Captions count where there is no other turns file of that name."""
    found = [path for path in files.under(folder) if path.lower().endswith(TURNS_SUFFIXES)]
    if not found:
        raise UsageError(f"{folder}: no such file, or no {TURNS_ENDINGS} file in this folder")
    captions = [path for path in found if path.lower().endswith(CAPTION_SUFFIXES)]
    by_name = _by_name([path for path in found if not path.lower().endswith(CAPTION_SUFFIXES)])
    return by_name | _by_name([path for path in captions if _name(path) not in by_name])


def _by_name(paths: list[str]) -> dict[str, str]:
    by_name: dict[str, str] = {}
    for path in paths:
        if by_name.setdefault(_name(path), path) != path:
            raise UsageError(f"{path}: another turns file has the same name; a sheet can say which is whose")
    return by_name


def _name(path: str) -> str:
    """Zoom calls the captions of `call.m4a` `call.transcript.vtt`."""
    return unicodedata.normalize("NFC", stem(path)).casefold().removesuffix(".transcript")
