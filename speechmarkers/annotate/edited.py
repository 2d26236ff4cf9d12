"""Times for the lines of a corrected transcript that were split or joined, and lost a bullet by it."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np
from rapidfuzz.distance import Levenshtein

from speechmarkers.annotate.anchors import borders
from speechmarkers.annotate.heard import Heard, Hearing
from speechmarkers.dialogue import Script, Utterance
from speechmarkers.records import FRAMES_PER_SECOND, Interval

_LEAST_GAIN = 0.4
"""Speech beside a bullet joins it if this share of its letters is in the text. By chance about 0.2 are."""
_FEWEST_LETTERS = 3


def with_mended_bullets(script: Script, voice: str, hearing: Hearing) -> Script:
    """The pieces of a split line share its span, and a joined line takes in the speech of both its parts."""
    utterances = list(script.utterances)
    timed = [(at, one.time) for at, one in enumerate(utterances) if one.time]
    places = [at for at, _ in timed]
    for first, last in _edited_groups(script.utterances):
        before, after = bisect_left(places, first) - 1, bisect_left(places, last)
        free = Interval(
            timed[before][1].end if before >= 0 else 0,
            timed[after][1].start if after < len(timed) else len(hearing.sound) / FRAMES_PER_SECOND,
        )
        group = utterances[first:last]
        if span := _span(group, free, hearing):
            utterances[first:last] = _shared(group, span, voice, hearing)
    return replace(script, utterances=utterances)


def _edited_groups(utterances: list[Utterance]) -> Iterator[tuple[int, int]]:
    """Each edited line, together with those that a line without a bullet links to it."""
    for is_edited, group in groupby(range(len(utterances)), key=lambda at: _is_edited(utterances[at])):
        places = list(group)
        if is_edited:
            starts = [at for at in places[1:] if utterances[at - 1].time and utterances[at].time]
            yield from zip([places[0], *starts], [*starts, places[-1] + 1], strict=True)


def _is_edited(utterance: Utterance) -> bool:
    """`export` writes the words of nobody but the participant, whose untouched lines are `kept`."""
    return not utterance.kept and any(token.kind for token in utterance.tokens)


def _span(group: list[Utterance], free: Interval, hearing: Hearing) -> Interval | None:
    """The group's bullets, widened over the free time beside them in which more of its words were heard."""
    bullets = [one.time for one in group if one.time]
    if not bullets:
        return free if _heard(free, hearing) else None
    span = Interval(min(one.start for one in bullets), max(one.end for one in bullets))
    text = _text(group)
    inside = [word.text for word in _heard(span, hearing)]
    earlier = _heard(Interval(free.start, span.start), hearing)[::-1]
    later = _heard(Interval(span.end, free.end), hearing)
    backwards = [word[::-1] for word in reversed(inside)]
    if count := _more_words(text[::-1], backwards, [word.text[::-1] for word in earlier]):
        span = Interval(earlier[count - 1].start / FRAMES_PER_SECOND, span.end)
        inside = [word.text for word in _heard(span, hearing)]
    if count := _more_words(text, inside, [word.text for word in later]):
        span = Interval(span.start, later[count - 1].end / FRAMES_PER_SECOND)
    return span


def _more_words(text: str, inside: list[str], beyond: list[str]) -> int:
    """How many of the words heard beyond a span belong to the text."""
    heard = "".join(inside)
    start, best, lowest = len(heard), 0, math.inf
    for count, word in enumerate(["", *beyond]):
        heard += word
        added = len(heard) - start
        if added > len(text):
            break
        # Each added letter is charged for, so it has to mend the match to be worth adding.
        cost = Levenshtein.distance(text, heard) + _LEAST_GAIN * added
        if cost < lowest and not 0 < added < _FEWEST_LETTERS:
            best, lowest = count, cost
    return best


def _shared(group: list[Utterance], span: Interval, voice: str, hearing: Hearing) -> Iterator[Utterance]:
    """The span is cut only where the speaker changes. Lines with one time are aligned together."""
    parts = [list(part) for _, part in groupby(group, key=lambda one: (one.speaker, one.left_out))]
    if len(parts) == 1:
        yield from (replace(one, time=span) for one in group)
        return
    start, end = (round(edge * FRAMES_PER_SECOND) for edge in (span.start, span.end))
    texts = [_text(part, " ") for part in parts]
    frames = borders(texts, _heard(span, hearing), start, end)
    for part, first, last in zip(parts, frames, frames[1:], strict=False):
        sound = first + np.flatnonzero(hearing.speech[first:last] & hearing.sound.audible[first:last])
        if part[0].speaker != voice and sound.size:
            # A question's time is that of its sound, since the answer's latency is measured from it.
            first, last = int(sound[0]), int(sound[-1]) + 1
        time = Interval(first / FRAMES_PER_SECOND, last / FRAMES_PER_SECOND) if first < last else None
        yield from (replace(one, time=time) for one in part)


def _text(utterances: list[Utterance], between: str = "") -> str:
    return between.join(token.text for one in utterances for token in one.tokens)


def _heard(time: Interval, hearing: Hearing) -> list[Heard]:
    return hearing.between(round(time.start * FRAMES_PER_SECOND), round(time.end * FRAMES_PER_SECOND))
