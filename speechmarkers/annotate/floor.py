"""Which stretches of a recording are one speaker's, and what ends their turns."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np

from speechmarkers.annotate.frames import bridge
from speechmarkers.annotate.heard import Hearing
from speechmarkers.annotate.sound import Sound
from speechmarkers.dialogue import Floor, Script, Utterance
from speechmarkers.languages import Language
from speechmarkers.records import FRAMES_PER_SECOND, Activity, Emissions, Interval, Kind, Task

BACKCHANNEL_SECONDS = 1.0
"""Without a transcript, a shorter sound of the interviewer's ends the turn only if it is a question."""
MARGIN = 0.25
"""A time that was set by hand may cut a word by this much."""
_OWN_GAP = 5.0
"""Sound in a shorter gap between one speaker's utterances is theirs. A longer one may hold anything."""


def takes_floor(utterance: Utterance, language: Language) -> bool:
    return any(
        token.kind is not Kind.FILLER and token.text not in language.backchannels
        for token in utterance.tokens
    )


def floor_of(script: Script, voice: str, language: Language) -> Floor:
    own: list[Interval] = []
    others: list[Interval] = []
    passed: list[Interval] = []
    skipped: list[Interval] = []
    last, untimed, goes_on, unusable = 0.0, False, False, 0
    for utterance in script.utterances:
        mine, time = utterance.speaker == voice, utterance.time
        counts = not script.worded or (bool(utterance.tokens) if mine else takes_floor(utterance, language))
        if time is None:
            untimed |= counts
            unusable += mine and counts and not utterance.left_out
            continue
        if untimed:
            skipped.append(Interval(min(last, time.start), time.start))
        if mine and not utterance.left_out:
            bridged = goes_on and not untimed and script.worded and 0 < time.start - last <= _OWN_GAP
            own.append(Interval(last if bridged else time.start, time.end))
        else:
            (skipped if mine else others if counts else passed).append(time)
        last, untimed, goes_on = max(last, time.end), False, mine and not utterance.left_out
    own = _with_margins(joined(own), joined([*others, *passed, *skipped]))
    others = sorted(others, key=lambda other: other.start)
    return Floor(own, others, joined(passed), joined(skipped), _tasks(script), script.worded, unusable)


def joined(intervals: Iterable[Interval]) -> list[Interval]:
    """In order, and as one where they touch."""
    result: list[Interval] = []
    for one in sorted(intervals, key=lambda one: one.start):
        if result and one.start - result[-1].end < 0.015:
            result[-1] = Interval(result[-1].start, max(result[-1].end, one.end))
        else:
            result.append(one)
    return result


def within(intervals: list[Interval], time: Interval) -> list[Interval]:
    """The parts of joined intervals that lie within a time."""
    first = bisect_right(intervals, time.start, key=lambda one: one.end)
    last = bisect_left(intervals, time.end, key=lambda one: one.start)
    return [Interval(max(one.start, time.start), min(one.end, time.end)) for one in intervals[first:last]]


def trimmed(time: Interval, sounds: list[Interval]) -> Interval:
    """From its first sound to its last; whole if the speaker can't be heard."""
    inside = [sound for sound in within(sounds, time) if sound.seconds >= 0.1]
    return Interval(inside[0].start, inside[-1].end) if inside else time


def _with_margins(own: list[Interval], taken: list[Interval]) -> list[Interval]:
    def widened(time: Interval) -> Interval:
        before = within(taken, Interval(time.start - MARGIN, time.start))
        after = within(taken, Interval(time.end, time.end + MARGIN))
        return Interval(
            before[-1].end if before else max(time.start - MARGIN, 0),
            after[0].start if after else time.end + MARGIN,
        )

    return joined(map(widened, own))


def _tasks(script: Script) -> list[Task]:
    timed = [(utterance.gem, utterance.time) for utterance in script.utterances if utterance.time]
    parts = [(gem, [time for _, time in group]) for gem, group in groupby(timed, key=lambda one: one[0])]
    middles = [(one[-1].end + other[0].start) / 2 for (_, one), (_, other) in pairwise(parts)]
    times = pairwise([0.0, *middles, float("inf")])
    return [
        Task(script.gems[gem], *time) for (gem, _), time in zip(parts, times, strict=False) if gem is not None
    ]


def restrict(activity: Activity, emissions: Emissions, floor: Floor | None) -> tuple[Activity, Emissions]:
    """The evidence as if all other speech had been on another channel."""
    if floor is None:
        return activity, emissions
    own = np.zeros(len(activity.voice), bool)
    for time in within(floor.own, Interval(activity.start, activity.start + len(own) / FRAMES_PER_SECOND)):
        start, end = (round((edge - activity.start) * FRAMES_PER_SECOND) for edge in (time.start, time.end))
        own[start:end] = True
    everyone = Hearing(Sound(activity), emissions)
    for word in everyone.words:
        own[word.start : word.end] = own[word.start : word.end].mean() >= 0.5
    spoken = (everyone.speech & everyone.sound.audible) | everyone.cover(everyone.words)
    other = activity.other | (bridge(spoken & ~own, 60) & ~own)
    # The others' voice activity stays, or their speech would be taken for the room's noise.
    voice = np.where(own | other, activity.voice, 0)
    rows = own[emissions.frames]
    return (
        replace(activity, voice=voice, other=other),
        replace(emissions, log_probs=emissions.log_probs[rows], frames=emissions.frames[rows]),
    )


def interruptions(
    sounds: list[Interval], floor: Floor | None, questions: Iterable[Interval] = ()
) -> tuple[list[Interval], list[float]]:
    """From the sounds of others: their turns, and the other moments at which the participant's ends.

    `questions` are the short sounds that are known to be no backchannels.
    """
    sounds, asked = joined(sounds), joined(questions)

    def is_a_turn(sound: Interval) -> bool:
        return sound.seconds >= BACKCHANNEL_SECONDS or bool(within(asked, sound))

    if floor is None:
        return list(filter(is_a_turn, sounds)), []
    spoken_over = [sum(part.seconds for part in within(floor.own, time)) for time in floor.others]
    others = [
        trimmed(time, sounds)
        for time, covered in zip(floor.others, spoken_over, strict=True)
        if covered < time.seconds - 0.01
    ]
    others = [other for other in others if floor.worded or is_a_turn(other)]
    listed = joined([*floor.others, *floor.passed, *floor.skipped])
    stray = [
        sound
        for sound in sounds
        if sound.seconds - sum(part.seconds for part in within(listed, sound)) >= BACKCHANNEL_SECONDS
    ]
    if not floor.worded:
        # A turns file may list the participant alone.
        return joined([*others, *stray, *asked]), []
    unasked = [*floor.skipped, *(sound for sound in stray if not within(listed, sound))]
    return joined(others), sorted((time.start + time.end) / 2 for time in unasked)
