"""The silences between turns in which the participant fails to answer."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from speechmarkers.records import Interval, Sentence

USUAL_WAIT = 3.0
"""Seconds. Anyone may take this long to answer, so only the rest of a silence counts."""
LONGEST_WAIT = 30.0
"""Seconds. A silence counts up to this length, since a longer one may hold a break in the session."""


class Act(Enum):
    QUESTION = auto()
    """The interviewer's, where a transcript shows that it calls for an answer."""
    REMARK = auto()
    """Any other speech of the interviewer's."""
    SPEECH = auto()
    """The participant's words."""
    ATTEMPT = auto()
    """The participant's sounds without a word, such as "um"."""
    UNKNOWN = auto()
    """Speech that is left out or has no times. The silences beside it are nobody's."""


class Event(NamedTuple):
    act: Act
    time: Interval
    task: str | None = None


_INTERVIEWERS = (Act.QUESTION, Act.REMARK)


def event_of(sentence: Sentence) -> Event:
    time = Interval(sentence.tokens[0].start, sentence.tokens[-1].end)
    if not sentence.timing:
        return Event(Act.UNKNOWN, time)
    return Event(Act.SPEECH if sentence.words else Act.ATTEMPT, time, sentence.task)


def with_waits(sentences: list[Sentence], events: list[Event]) -> list[Sentence]:
    """Each silence goes to the next sentence of its task, or else to the last. The events are in order."""
    by_task = defaultdict(list)
    for at, sentence in enumerate(sentences):
        if sentence.timing:
            by_task[sentence.task].append(at)
    result = list(sentences)
    for before, seconds, is_failure in _long_silences(events):
        if not (places := by_task[before.task]):
            continue
        following = bisect_left(places, before.time.end, key=lambda at: sentences[at].tokens[0].start)
        at = places[min(following, len(places) - 1)]
        if is_failure:
            result[at] = replace(result[at], waited=round(result[at].waited + seconds, 6))
        else:
            result[at] = replace(result[at], lull=round(result[at].lull + seconds, 6))
    return result


def _long_silences(events: list[Event]) -> Iterator[tuple[Event, float, bool]]:
    """The event before each, the seconds that count, and whether it is surely a failure to answer."""
    answered, latest_end = True, 0.0
    for before, after in pairwise(events):
        latest_end = max(latest_end, before.time.end)
        if before.act is not Act.ATTEMPT:
            answered = before.act not in _INTERVIEWERS
        within_a_turn = before.act not in _INTERVIEWERS and after.act not in _INTERVIEWERS
        if answered or within_a_turn or after.act is Act.UNKNOWN or before.task != after.task:
            continue
        seconds = min(after.time.start - latest_end, LONGEST_WAIT) - USUAL_WAIT
        if seconds > 0:
            yield before, seconds, before.act is not Act.REMARK or after.act not in _INTERVIEWERS
