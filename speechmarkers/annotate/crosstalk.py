"""Where a microphone holds only what bleeds into it from other people."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from speechmarkers.annotate.frames import bridge, runs
from speechmarkers.records import FRAME, Span

_SURE_LEAD_DB = 6.0
_ABOVE_BLEED_DB = 16.0
"""Where a microphone is this much louder than its faintest bleed, its owner is talking too."""
_SOFT_DB = -42.0
"""Speech is brought to -20 dB. Fainter sound than this under another's speech is its echo, or noise."""
_ECHO_DB_PER_FRAME = 1.0
"""An echo that dies away in 0.6 s."""
_FAINT_VOICE = 0.35
_SHORTEST_FRAMES = 10
_FADED = 10**-3.5
"""Speech has ended when its power is down to this share of its peak."""


def others_speak(span: Span, voices: np.ndarray, own: int) -> np.ndarray:
    """The frames in which others speak and the owner of one microphone doesn't.

    `voices` has each microphone's probability of speech.
    """
    power = np.square(span.feeds).reshape(len(span.feeds), -1, FRAME).mean(axis=2)
    levels = 10 * np.log10(np.maximum(uniform_filter1d(power, 15, axis=1), 1e-7))
    balanced = levels + np.array([[microphone.offset] for microphone in span.microphones])
    rivals = np.delete(balanced, own, axis=0)
    speaking = np.delete(voices, own, axis=0) > 0.5
    lead = balanced[own] - _with_echo(np.where(speaking, rivals, -np.inf).max(axis=0))
    margin = min(span.microphones[own].contrast / 6, _SURE_LEAD_DB)
    theirs = np.zeros(len(lead), bool)
    behind = (lead < -margin) & (speaking.any(axis=0) | (voices[own] > _FAINT_VOICE))
    if not behind.any():
        return theirs
    bleed = np.quantile(lead[behind], 0.15)
    both_talk = (lead > bleed + _ABOVE_BLEED_DB) & (levels[own] > _SOFT_DB) & (lead < margin)
    # The others' noise counts here, so that the gaps between their words are not taken for the owner's.
    ahead = (lead >= margin) & (balanced[own] > rivals.max(axis=0))
    mine = (voices[own] > 0.5) & (ahead | both_talk)
    mine = bridge(_lasting(mine), 25)
    loudest_rival = np.delete(power, own, axis=0).max(axis=0)
    for start, end in runs(bridge(behind, 60) & ~mine):
        if behind[start:end].sum() >= _SHORTEST_FRAMES:
            # Smoothed levels outlast the sound, which would make every answer seem to come sooner.
            heard = np.flatnonzero(loudest_rival[start:end] >= loudest_rival[start:end].max() * _FADED)
            theirs[start : start + heard[-1] + 1] = True
    return theirs


def _with_echo(level: np.ndarray) -> np.ndarray:
    """The level, falling no faster than a room's echo, which is what the far microphone mostly hears."""
    fall = _ECHO_DB_PER_FRAME * np.arange(len(level))
    return np.maximum.accumulate(level + fall) - fall


def _lasting(mask: np.ndarray) -> np.ndarray:
    kept = mask.copy()
    for start, end in runs(mask):
        kept[start:end] = end - start >= _SHORTEST_FRAMES
    return kept
