"""Turns from the captions of a video call: WebVTT or SRT whose cues name their speakers."""

import html
import re
from collections import Counter

from speechmarkers.corpora.roles import has_role
from speechmarkers.dialogue import Utterance
from speechmarkers.errors import BadRecording
from speechmarkers.records import Interval

_TIME = r"(?:(\d+):)?(\d{1,2}):(\d{1,2}(?:[.,]\d+)?)"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_VOICE_TAG = re.compile(r"<v(?:\.[^\s>]*)?\s+([^>]+)>")
"""As Teams names a speaker."""
_NAME_AND_COLON = re.compile(r"(?:- |>> )?\[?([^:\n?!]{1,60}?)\]?:(?:\s|$)")
"""As Zoom does."""


def read_captions(text: str) -> list[Utterance]:
    """A cue that names nobody goes on with the speaker before it."""
    cues = _cues(text)
    names = _speakers([said for _, said in cues])
    if cues and not names[0] and sum(map(bool, names)) <= len(names) / 2:
        raise BadRecording("its cues don't say who speaks; start each with a name, as in `Participant: `")
    turns, speaker = [], None
    for (time, _), name in zip(cues, names, strict=True):
        if speaker := name or speaker:
            turns.append(Utterance(speaker, time))
    return turns


def _cues(text: str) -> list[tuple[Interval, str]]:
    cues = []
    lines = [line.strip() for line in text.split("\n")]
    for at, line in enumerate(lines):
        if "-->" not in line:
            continue
        found = _TIMING.fullmatch(line)
        if not found or (time := _interval(found)).seconds < 0:
            raise BadRecording(
                f"line {at + 1} is not a start and an end, as in `00:01:02.500 --> 00:01:04.000`"
            )
        # The speaker stands on a cue's first line. Some editors leave a blank line before it.
        cues.append((time, next(filter(None, lines[at + 1 : at + 3]), "")))
    return cues


def _interval(found: re.Match[str]) -> Interval:
    parts = [float(part.replace(",", ".")) for part in found.groups("0")]
    start, end = (3600 * hours + 60 * minutes + seconds for hours, minutes, seconds in (parts[:3], parts[3:]))
    return Interval(start, end)


def _speakers(lines: list[str]) -> list[str | None]:
    tags = [_VOICE_TAG.search(line) for line in lines]
    if any(tags):
        return [html.unescape(tag[1]).strip() if tag else None for tag in tags]
    starts = [_NAME_AND_COLON.match(html.unescape(re.sub(r"<[^>]*>", "", line))) for line in lines]
    names = [start[1].strip() if start else None for start in starts]
    if all(names):
        return names
    # Where some cues have no name, the words before a colon may be speech: "She said: go".
    counts = Counter(names)
    return [
        name if name and (counts[name] > 1 or has_role(name) or name.istitle()) else None for name in names
    ]
