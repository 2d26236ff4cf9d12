"""Who speaks when, from the phrases' voiceprints and the microphones that they were spoken into."""

import math
from itertools import combinations, pairwise

import numpy as np

from speechmarkers.annotate.voices import near_miss, renumbered, similarity, tell_apart, usable
from speechmarkers.dialogue import Script, Utterance
from speechmarkers.records import Interval, Survey, Voiceprints

MIX = 0
"""As a phrase's channel: it was heard in the mix of all."""
_ONE_PERSON, _ONE_PERSON_IF_MOVED = 0.95, 0.9
"""Voices on two microphones that are more similar than this are one person's.

The lower limit holds where the microphones don't take turns: someone who has moved also sounds different.
"""
_TAKING_TURNS = 3
"""The least number of changes from one microphone to the other."""
_ISOLATED_DB = 20.0
"""With this contrast, the microphones are taken at their word where the voices can't be compared."""
_DOUBT = 0.08
"""With less contrast, the limit is lowered by this much for one second of speech, and by less for more."""
_SHORTEST_WORD_SECONDS = 0.25


def find_voices(spans: list[Voiceprints], survey: Survey) -> Script:
    """Its speakers are "1", "2"… as they first speak. Every moment is the nearest phrase's speaker's."""
    times, prints, variety, channels = _phrases(spans, of_the_mix=False)
    if len(times):
        isolated = {one.channel for one in survey.microphones or [] if one.contrast >= _ISOLATED_DB}
        voices = _by_microphone(prints, times, variety, channels, isolated)
        if voices.any():
            return Script(_turns(voices, times), channels=_own_channels(voices, channels))
    times, prints, variety, _ = _phrases(spans, of_the_mix=True)
    voices = tell_apart(prints, times, variety)
    return Script(_turns(voices, times), doubt=None if voices.any() else near_miss(prints, times, variety))


def _phrases(spans: list[Voiceprints], of_the_mix: bool) -> list[np.ndarray]:
    """The times, prints, variety and channels of the mix's phrases or the microphones', as they start."""
    times, prints, variety = (
        np.concatenate([getattr(span, name) for span in spans]).astype(float)
        for name in ("times", "prints", "variety")
    )
    channels = np.concatenate(
        [np.full(len(span.times), MIX) if span.channels is None else span.channels for span in spans]
    )
    order = np.argsort(times[:, 0], kind="stable")
    rows = order[(channels[order] == MIX) == of_the_mix]
    return [column[rows] for column in (times, prints, variety, channels)]


def _turns(voices: np.ndarray, times: np.ndarray) -> list[Utterance]:
    changes = np.flatnonzero(np.diff(voices)) + 1
    # On two microphones phrases may overlap, and the one that starts later then takes over.
    ends = np.minimum(np.maximum.accumulate(times[:, 1])[changes - 1], times[changes, 0])
    borders = [0.0, *((ends + times[changes, 0]) / 2).round(2).tolist(), math.inf]
    names = [str(voice + 1) for voice in voices[[0, *changes]]] if len(voices) else ["1"]
    return [Utterance(name, Interval(*time)) for name, time in zip(names, pairwise(borders), strict=True)]


def _by_microphone(
    prints: np.ndarray, times: np.ndarray, variety: np.ndarray, channels: np.ndarray, isolated: set[int]
) -> np.ndarray:
    """Each phrase's voice. A microphone may have several speakers, and a speaker may move to another."""
    seconds = times[:, 1] - times[:, 0]
    telling = usable(seconds, variety)
    groups = []
    for channel in np.unique(channels):
        own = np.flatnonzero(channels == channel)
        found = tell_apart(prints[own], times[own], variety[own])
        groups += [own[found == voice] for voice in np.unique(found)]

    def margin(one: np.ndarray, other: np.ndarray) -> float:
        """Positive if the two groups are one person's."""
        if set(channels[one]) & set(channels[other]):
            return -math.inf
        are_isolated = {*channels[one], *channels[other]} <= isolated
        compared = [np.intersect1d(group, telling) for group in (one, other)]
        if min(map(len, compared)) < 2:
            both_speak = min(seconds[one].max(), seconds[other].max()) >= _SHORTEST_WORD_SECONDS
            return -math.inf if are_isolated and both_speak else 1e-6
        changes = np.count_nonzero(np.diff(np.isin(np.union1d(one, other), one)))
        limit = _ONE_PERSON if changes >= _TAKING_TURNS else _ONE_PERSON_IF_MOVED
        if not are_isolated:
            limit -= _DOUBT / math.sqrt(min(seconds[group].sum() for group in compared))
        return similarity(compared[0], compared[1], prints, seconds) - limit

    while len(groups) > 1:
        margins = {(a, b): margin(groups[a], groups[b]) for a, b in combinations(range(len(groups)), 2)}
        first, second = max(margins, key=margins.__getitem__)
        if margins[first, second] <= 0:
            break
        groups[first] = np.union1d(groups[first], groups.pop(second))
    voices = np.zeros(len(prints), int)
    for voice, group in enumerate(groups):
        voices[group] = voice
    return renumbered(voices)


def _own_channels(voices: np.ndarray, channels: np.ndarray) -> dict[str, int]:
    """The speakers who keep to one microphone, into which nobody else speaks."""
    own = {}
    for voice in np.unique(voices):
        channel = channels[voices == voice][0]
        if np.array_equal(voices == voice, channels == channel):
            own[str(voice + 1)] = int(channel)
    return own
