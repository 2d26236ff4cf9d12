"""Any audio or video file as 16 kHz mono, a span at a time, never whole in memory."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import uniform_filter1d

from speechmarkers.decoding import check_channel, decode
from speechmarkers.errors import BadRecording
from speechmarkers.records import FRAME, FRAMES_PER_SECOND, Span, Survey

SPAN = 300 * FRAMES_PER_SECOND
SPEECH_POWER = 0.01
"""Loud vowels are brought to -20 dB of full scale."""


def survey(path: str, channel: int | None = None) -> Survey:
    """Reads the whole file once, so that damage anywhere in it shows before any model runs."""
    powers, peaks, products = [], [], []
    for block in _blocks(path):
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
    own = np.arange(1, len(power) + 1) == channel if channel else np.ones(len(power), bool)
    loudness = power[own].max(axis=0)
    loud = _loud(loudness)
    return Survey(
        seconds=len(loudness) / FRAMES_PER_SECOND,
        mix=_mix(own, power, covariance),
        other_mix=None if own.all() else _mix(~own, power, covariance),
        clipping=float(np.mean(peak[own].max(axis=0)[loud] >= 0.99)),
        spans=cut_spans(loudness, first_sound=int(loud.argmax())),
    )


def spans(path: str, plan: Survey) -> Iterator[Span]:
    mixes = np.array([plan.mix, plan.other_mix] if plan.other_mix else [plan.mix], np.float32)
    blocks = (mixes @ block for block in _blocks(path))
    rest = np.empty((len(mixes), 0), np.float32)
    for start, end in plan.spans:
        size, parts = (end - start) * FRAME, [rest]
        while sum(part.shape[1] for part in parts) < size:
            if (block := next(blocks, None)) is None:
                raise OSError("the file changed while it was being analysed")
            parts.append(block)
        samples, rest = np.hsplit(np.hstack(parts), [size])
        yield Span(start / FRAMES_PER_SECOND, *samples)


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


def _loud(power: np.ndarray) -> np.ndarray:
    """Frames within 25 dB of the loudest half second, so that neither silence nor a bang moves them."""
    return power >= np.sort(power)[-min(len(power), FRAMES_PER_SECOND // 2)] / 300


def _mix(chosen: np.ndarray, power: np.ndarray, covariance: np.ndarray) -> list[float]:
    """The mean of the chosen channels, without dead ones and with inverted ones turned back."""
    energy = covariance.diagonal() * chosen
    live = chosen & (energy >= energy.max() / 10_000)
    mean = power[live].mean(axis=0)
    level = max(float(np.quantile(mean[_loud(mean)], 0.9)), 1e-10)
    signs = np.where(covariance[energy.argmax()] < 0, -1, 1)
    return (live * signs / live.sum() * np.sqrt(SPEECH_POWER / level)).tolist()


def _blocks(path: str) -> Iterator[np.ndarray]:
    """Channels by samples, in whole frames."""
    for block in decode(path):
        yield np.pad(block, ((0, 0), (0, -block.shape[1] % FRAME)))
