"""Any audio or video file as 16 kHz mono, a span at a time, never whole in memory."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.ndimage import uniform_filter1d

from speechmarkers.decoding import Contents, check_channel, decode
from speechmarkers.errors import BadRecording
from speechmarkers.microphones import Levels, balance, distinct_channels, loud_frames
from speechmarkers.records import FRAME, FRAMES_PER_SECOND, Microphone, Span, Survey

SPAN = 300 * FRAMES_PER_SECOND
SPEECH_POWER = 0.01
"""Loud vowels are brought to -20 dB of full scale."""
_DEAD = 10_000
"""A channel with this many times less energy than another is left out of the mix."""


def survey(path: str, channel: int | None = None) -> Survey:
    """Reads the whole file once, so that damage anywhere in it shows before any model runs."""
    powers, peaks, products = [], [], []
    contents = Contents()
    for block in _blocks(path, contents):
        frames = block.reshape(len(block), -1, FRAME)
        peaks.append(np.abs(frames).max(axis=2))
        frames = frames - frames.mean(axis=2, keepdims=True)
        powers.append(np.square(frames).mean(axis=2))
        products.append(np.einsum("aft,bft->ab", frames, frames))
    if not powers:
        raise BadRecording("its audio track is empty")
    power, peak, covariance = np.hstack(powers), np.hstack(peaks), np.sum(products, axis=0)
    if not np.isfinite(covariance).all():
        raise BadRecording("damaged: some of its samples are not numbers")
    check_channel(channel, len(power))
    levels = [Levels(row) for row in power] if len(power) > 1 else []
    distinct = distinct_channels(levels, channel - 1 if channel else None)
    heard = [channel - 1] if channel else distinct or _one_track(contents.tracks, levels, covariance)
    loudness = power[heard].max(axis=0)
    loud = loud_frames(loudness)
    return Survey(
        seconds=len(loudness) / FRAMES_PER_SECOND,
        mix=_mix(heard, power, covariance),
        microphones=_microphones(distinct, levels, power) or None,
        clipping=float(np.mean(peak[heard].max(axis=0)[loud] >= 0.99)),
        spans=cut_spans(loudness, first_sound=int(loud.argmax())),
        channel=channel,
        gaps=contents.gaps,
    )


def spans(path: str, plan: Survey) -> Iterator[Span]:
    microphones = plan.microphones or []
    alone = np.eye(len(plan.mix))
    mixes = np.array([plan.mix, *(one.gain * alone[one.channel - 1] for one in microphones)], np.float32)
    blocks = (mixes @ block for block in _blocks(path))
    rest = np.empty((len(mixes), 0), np.float32)
    for start, end in plan.spans:
        size, parts = (end - start) * FRAME, [rest]
        while sum(part.shape[1] for part in parts) < size:
            if (block := next(blocks, None)) is None:
                raise OSError("the file changed while it was being analysed")
            parts.append(block)
        samples, rest = np.hsplit(np.hstack(parts), [size])
        yield Span(start / FRAMES_PER_SECOND, samples[0], microphones, samples[1:], bool(plan.channel))


def cut_spans(power: np.ndarray, first_sound: int = 0) -> list[tuple[int, int]]:
    """Cuts at the quietest half second of each fifth minute."""
    quiet = uniform_filter1d(np.log10(power + 1e-12), FRAMES_PER_SECOND // 2)
    # Counting from the first sound makes the cuts the same however long the recorder ran before it.
    lead = max(first_sound - FRAMES_PER_SECOND * 5, 0) if len(power) > SPAN else 0
    cuts = [*range(0, lead, SPAN), lead]
    while len(power) - cuts[-1] > SPAN:
        origin = max(cuts[-1], first_sound)
        earliest, latest = origin + SPAN * 4 // 5, origin + SPAN - FRAMES_PER_SECOND * 5
        cuts.append(earliest + int(quiet[earliest:latest].argmin()))
    return list(zip(cuts, [*cuts[1:], len(power)], strict=True))


def _one_track(tracks: list[int], levels: list[Levels], covariance: np.ndarray) -> list[int]:
    """Of channels that hold one sound, the live ones of the first track that has it.

    A second track's copy may lag by its codec's delay, and would be heard as an echo.
    """
    sound = [one.active.sum() for one in levels] or [0]
    track = next(track for track, steps in zip(tracks, sound, strict=True) if steps >= max(sound) / 2)
    channels = np.flatnonzero(np.equal(tracks, track))
    energy = covariance.diagonal()[channels]
    return channels[energy >= energy.max() / _DEAD].tolist()


def _mix(channels: list[int], power: np.ndarray, covariance: np.ndarray) -> list[float]:
    """The mean of the channels, with inverted ones turned back."""
    loudest = max(channels, key=lambda channel: covariance[channel, channel])
    weights = np.zeros(len(power))
    weights[channels] = np.where(covariance[loudest, channels] < 0, -1, 1) / len(channels)
    return (weights * _gain(power[channels].mean(axis=0))).tolist()


def _gain(power: np.ndarray) -> float:
    return math.sqrt(SPEECH_POWER / max(float(np.quantile(power[loud_frames(power)], 0.9)), 1e-10))


def _microphones(channels: list[int], levels: list[Levels], power: np.ndarray) -> list[Microphone]:
    found = []
    for channel in channels:
        balances = [balance(levels[channel], levels[other]) for other in channels if other != channel]
        gain = _gain(power[channel])
        # The least-squares fit of one offset a microphone to the middles of all pairs.
        offset = -sum(one.middle for one in balances) / len(channels) - 20 * math.log10(gain)
        found.append(Microphone(channel + 1, gain, offset, min(one.contrast for one in balances)))
    return found


def _blocks(path: str, contents: Contents | None = None) -> Iterator[np.ndarray]:
    """Channels by samples, in whole frames."""
    for block in decode(path, contents):
        yield np.pad(block, ((0, 0), (0, -block.shape[1] % FRAME)))
