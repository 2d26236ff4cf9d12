"""Roughly where written words were said, from the letters that the two transcripts share."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein

from speechmarkers.annotate.heard import Heard
from speechmarkers.dialogue import Script
from speechmarkers.records import FRAMES_PER_SECOND, Interval


def borders(texts: list[str], heard: list[Heard], start: int, end: int) -> list[int]:
    """A frame before each text and one after the last, each between heard words where there are any."""
    places = np.cumsum([0] + [len(text) + 1 for text in texts])
    if not heard:
        return np.interp(places, [0, places[-1]], [start, end]).astype(int).tolist()
    written, spoken = " ".join(texts), " ".join(word.text for word in heard)
    blocks = [block for block in Levenshtein.opcodes(written, spoken).as_matching_blocks() if block.size >= 3]
    ours = [0, *(edge for block in blocks for edge in (block.a, block.a + block.size)), places[-1]]
    theirs = [0, *(edge for block in blocks for edge in (block.b, block.b + block.size)), len(spoken) + 1]
    starts = np.cumsum([0] + [len(word.text) + 1 for word in heard])
    nearest = np.interp(np.interp(places, ours, theirs), starts, np.arange(len(starts))).round().astype(int)
    gaps = [start, *((one.end + other.start) // 2 for one, other in pairwise(heard)), end]
    return [start, *(gaps[index] for index in nearest[1:-1]), end]


def on_the_clock(script: Script, heard: list[Heard], seconds: float) -> Script:
    """Its times within the recording. A transcript that has none gets them from what was heard."""
    utterances = list(script.utterances)
    if not any(utterance.time for utterance in utterances):
        spoken = [at for at, utterance in enumerate(utterances) if utterance.tokens]
        texts = [" ".join(token.text or "???" for token in utterances[at].tokens) for at in spoken]
        frames = borders(texts, heard, 0, round(seconds * FRAMES_PER_SECOND))
        for at, start, end in zip(spoken, frames, frames[1:], strict=False):
            time = Interval(start / FRAMES_PER_SECOND, end / FRAMES_PER_SECOND)
            utterances[at] = replace(utterances[at], time=time)
    return replace(script, utterances=[replace(one, time=_inside(one.time, seconds)) for one in utterances])


def _inside(time: Interval | None, seconds: float) -> Interval | None:
    return (
        Interval(time.start, min(time.end, seconds)) if time and time.start < min(time.end, seconds) else None
    )
