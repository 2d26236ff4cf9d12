"""Europarl-ST: every speech once, with its speaker."""

import posixpath
import re
from dataclasses import replace

from speechmarkers import storage
from speechmarkers.dialogue import LONGEST
from speechmarkers.errors import UsageError
from speechmarkers.records import Recording

_LIST = re.compile(r"(.*/([a-z]{2}))/[a-z]{2}/(?:train|train-noisy|dev|test)/speeches\.lst")


def read_europarl(found: list[str], language: str, human: bool) -> tuple[list[Recording], dict[str, str]]:
    """From the files under a folder: the speeches, and why the corpus's other audio is passed over."""
    speeches: dict[str, Recording] = {}
    sources: dict[str, str] = {}
    for match in filter(None, map(_LIST.fullmatch, found)):
        sources[audios := f"{match[1]}/audios"] = match[2]
        if match[2] != language:
            continue
        folder = posixpath.dirname(match[0])
        names = ["speeches.lst", "speakers.lst", *[f"speeches.{language}"] * human]
        columns = [storage.read_text(f"{folder}/{name}").rstrip().split("\n") for name in names]
        for name, lines in zip(names, columns, strict=True):
            if len(lines) != len(columns[0]):
                raise UsageError(
                    f"{folder}/{name}: {len(lines)} lines, but speeches.lst has {len(columns[0])}"
                )
        for speech, speaker, *text in zip(*columns, strict=True):
            if speech.strip():
                path = f"{audios}/{speech.strip()}.m4a"
                # The chair may be heard before or after, but the speech is its speaker's.
                recording = Recording("", path, speaker.strip() or None, participant=LONGEST)
                speeches.setdefault(path, _with_text(recording, text))
    skipped = {
        path: "in no speeches.lst"
        if source == language
        else f"a speech in '{source}', and the language is '{language}'"
        for path in found
        if (source := sources.get(posixpath.dirname(path))) and path not in speeches
    }
    return [speeches[path] for path in sorted(speeches)], skipped


def _with_text(recording: Recording, text: list[str]) -> Recording:
    return replace(recording, text=text[0]) if text else recording
