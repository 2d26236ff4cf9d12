"""A transcript that has no audio: its words, with such times as its bullets give."""

import math
from itertools import pairwise

import numpy as np

from speechmarkers.dialogue import Script, Token
from speechmarkers.records import Annotation, Interval, Timing, Word


def take_as_written(script: Script, voice: str) -> list[Annotation]:
    """An annotation for each utterance. No score reads the times that `timing` doesn't vouch for."""
    annotations, now = [], 0.0
    languages = {script.foreign: math.inf} if script.foreign else {}
    for utterance in script.utterances:
        tokens = [token for token in utterance.tokens if token.kind]
        if utterance.speaker != voice or utterance.left_out or not tokens:
            annotations.append(Annotation([], others=[utterance.time] if utterance.time else []))
            continue
        timing, times = _times(tokens, utterance.time, now)
        words = [
            Word(token.text, time.start, time.end, token.kind, token.written)
            for token, time in zip(tokens, times, strict=True)
            if token.kind
        ]
        annotations.append(Annotation(words, languages=languages, timing=timing))
        now = times[-1].end
    return annotations


def _times(tokens: list[Token], bullet: Interval | None, now: float) -> tuple[Timing, list[Interval]]:
    own = [token.time for token in tokens if token.time]
    if len(own) == len(tokens) and all(
        one.end <= other.start for one, other in pairwise([Interval(0, now), *own])
    ):
        return Timing.WORDS, own
    if bullet and bullet.end > now:
        edges = np.linspace(max(bullet.start, now), bullet.end, len(tokens) + 1).tolist()
        return Timing.UTTERANCES, [Interval(*time) for time in pairwise(edges)]
    return Timing.NONE, [Interval(now, now)] * len(tokens)
