"""A transcript that has no audio: its words, with such times as its bullets give."""

import math
from itertools import groupby, pairwise

import numpy as np

from speechmarkers.dialogue import Script, Token, Utterance
from speechmarkers.records import Annotation, Interval, Kind, Timing, Word

_NO_ANSWER = Token("", kind=Kind.OTHER)
"""Stands for an utterance in which the speaker had the floor and only gestured, sighed or stayed silent."""


def take_as_written(script: Script, voice: str) -> list[Annotation]:
    """An annotation for each utterance. Scores read only times that `timing` or `own_bullet` vouch for."""
    annotations, now = [], 0.0
    languages = {script.foreign: math.inf} if script.foreign else {}
    for utterance, bullet in zip(script.utterances, _bullets(script.utterances, voice), strict=True):
        tokens = [token for token in utterance.tokens if token.kind]
        if not tokens and bullet and bullet.end > now:
            tokens = [_NO_ANSWER]
        if utterance.speaker != voice or utterance.left_out or not tokens:
            annotations.append(Annotation([], others=[utterance.time] if utterance.time else []))
            continue
        own = _in_order(tokens, now)
        timing, times = _times(own, bullet, now)
        words = [
            Word(token.text, time.start, time.end, token.kind, token.written, own_bullet=bool(own_time))
            for token, time, own_time in zip(tokens, times, own, strict=True)
            if token.kind
        ]
        annotations.append(Annotation(words, languages=languages, timing=timing))
        now = times[-1].end
    return annotations


def shares(time: Interval, count: int) -> list[Interval]:
    """The time in equal parts."""
    if count == 1:
        return [time]
    return [Interval(*edges) for edges in pairwise(np.linspace(time.start, time.end, count + 1).tolist())]


def _bullets(utterances: list[Utterance], voice: str) -> list[Interval | None]:
    """An aligner can't time an answer without words ("xxx"), so it gets the time between its neighbours."""

    def is_untimed_failure(at: int) -> bool:
        one = utterances[at]
        has_words = any(token.kind is Kind.WORD or token.time for token in one.tokens)
        return one.speaker == voice and not (one.time or one.left_out or has_words)

    bullets = [utterance.time for utterance in utterances]
    for failed, group in groupby(range(len(utterances)), key=is_untimed_failure):
        first, last = (places := list(group))[0], places[-1]
        if not failed or first == 0 or last + 1 == len(utterances):
            continue
        before, after = utterances[first - 1], utterances[last + 1]
        if before.time and after.time and before.gem == after.gem and before.time.end < after.time.start:
            bullets[first : last + 1] = shares(Interval(before.time.end, after.time.start), len(places))
    return bullets


def _in_order(tokens: list[Token], now: float) -> list[Interval | None]:
    """Each token's own time, without any part that overlaps the speech before it."""
    times: list[Interval | None] = []
    for token in tokens:
        if token.time and token.time.end > now:
            times.append(Interval(max(token.time.start, now), token.time.end))
            now = token.time.end
        else:
            times.append(None)
    return times


def _times(own: list[Interval | None], bullet: Interval | None, now: float) -> tuple[Timing, list[Interval]]:
    """Tokens that have no time of their own share that between their neighbours, or the utterance's edges."""
    known = [time for time in own if time]
    if len(known) == len(own):
        return Timing.WORDS, known
    if bullet is None or bullet.end <= now:
        if not known:
            return Timing.NONE, [Interval(now, now)] * len(own)
        bullet = Interval(known[0].start, known[-1].end)
    times: list[Interval] = []
    for is_timed, group in groupby(own, key=bool):
        run = list(group)
        if is_timed:
            times += filter(None, run)
            continue
        start = times[-1].end if times else max(bullet.start, now)
        following = own[len(times) + len(run)] if len(times) + len(run) < len(own) else None
        end = following.start if following else max(bullet.end, start)
        times += shares(Interval(min(start, end), end), len(run))
    return Timing.UTTERANCES, times
