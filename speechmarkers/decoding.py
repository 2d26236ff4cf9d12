"""A file's first audio track at 16 kHz, or the reason why not all of it can be had.

FFmpeg passes over most damage in silence, and a recording that is silently shorter gives wrong scores.
"""

import os
from collections.abc import Iterator
from typing import IO

import av
import numpy as np
from av.container import InputContainer

from speechmarkers import storage
from speechmarkers.errors import BadRecording
from speechmarkers.records import RATE

MAX_HOURS = 12
_TOO_LONG = f"longer than the limit of {MAX_HOURS} hours; split it"
_CUT_SHORT = "damaged or cut short"
_LOST_SECONDS = 0.25
"""Codecs pad and trim by less than this."""
_TAG_BYTES = 8192


def decode(path: str) -> Iterator[np.ndarray]:
    """Channels by samples, a codec's frame at a time."""
    with storage.opened(path) as file:
        yield from _decode(file)


def stated_seconds(path: str) -> float | None:
    """From the header alone."""
    try:
        with storage.peek(path) as file, _open(file) as container:
            return container.duration and container.duration / av.time_base
    except (OSError, BadRecording):
        return None


def _open(file: IO[bytes]) -> InputContainer:
    try:
        # A playlist named like a recording must not make FFmpeg open anything else.
        return av.open(file, "r", options={"protocol_whitelist": "none"}, metadata_errors="ignore")
    except (av.FFmpegError, OSError):
        raise BadRecording("not an audio or video file, or its header is damaged") from None


def _bytes(file: IO[bytes], start: int, count: int) -> bytes:
    """Without moving FFmpeg's place in the file."""
    place = file.tell()
    file.seek(max(start, 0))
    found = file.read(count + min(start, 0))
    file.seek(place)
    return found


def _decode(file: IO[bytes]) -> Iterator[np.ndarray]:
    if not (size := os.fstat(file.fileno()).st_size):
        raise BadRecording("the file is empty")
    with _open(file) as container:
        if not container.streams.audio:
            raise BadRecording("it has no audio track")
        if _ends_early(file, size):
            raise BadRecording(f"{_CUT_SHORT}: it ends in the middle of its sound")
        resampler = av.AudioResampler(format="fltp", rate=RATE)
        for index, frame in enumerate(_whole_frames(container, file, size)):
            if index == 0 and container.streams.video:
                # Times are on the video's clock, and its sound may start late.
                late = (frame.time or 0) - (container.start_time or 0) / av.time_base
                if _LOST_SECONDS / 2 < late < 600:
                    yield np.zeros((frame.layout.nb_channels, round(late * RATE)), np.float32)
            frame.pts = None
            try:
                yield from (part.to_ndarray() for part in resampler.resample(frame))
            except ValueError:
                raise BadRecording("damaged: its rate or channels change part of the way through") from None
        yield from (part.to_ndarray() for part in resampler.resample(None))


def _whole_frames(container: InputContainer, file: IO[bytes], size: int) -> Iterator[av.AudioFrame]:
    stream = container.streams.audio[0]
    if stream.codec_context is None:
        raise BadRecording("its audio is in a format that FFmpeg can't decode")
    stream.codec_context.options = {"err_detect": "crccheck+explode"}
    declared = float((stream.duration or 0) * (stream.time_base or 0))
    if declared > MAX_HOURS * 3600:
        raise BadRecording(_TOO_LONG)
    seconds, broken_at, first_byte, last_byte = 0.0, 0.0, None, 0
    expected: float | None = None
    try:
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                # Tags and padding at either end of a file are not damage: only sound on both sides is.
                broken_at = broken_at or seconds
                continue
            if packet.pos is not None:
                first_byte, last_byte = packet.pos if first_byte is None else first_byte, packet.pos
            for frame in frames:
                if broken_at or (expected and frame.time and frame.time - expected > _LOST_SECONDS):
                    raise BadRecording(f"damaged: sound is missing at {broken_at or seconds:.1f} s")
                seconds += frame.samples / frame.sample_rate
                expected = frame.time and frame.time + frame.samples / frame.sample_rate
                yield frame
            if seconds > MAX_HOURS * 3600:
                raise BadRecording(_TOO_LONG)
    except av.InvalidDataError:
        raise BadRecording(f"{_CUT_SHORT}: nothing can be read after {seconds:.1f} s") from None
    if _length_is_a_guess(container, file, first_byte or 0):
        if size - last_byte > _TAG_BYTES:
            raise BadRecording(f"{_CUT_SHORT}: nothing can be read after {seconds:.1f} s")
    elif declared - seconds > _LOST_SECONDS:
        raise BadRecording(f"{_CUT_SHORT}: only {seconds:.1f} of its {declared:.1f} s can be read")


def _length_is_a_guess(container: InputContainer, file: IO[bytes], first_byte: int) -> bool:
    """Without a header frame, FFmpeg guesses a bare stream's length from its first bit rate."""
    if container.format.name not in ("mp3", "aac", "amr"):
        return False
    header = _bytes(file, first_byte - 1500, 1500)
    return not any(mark in header for mark in (b"Xing", b"Info", b"VBRI"))


def _ends_early(file: IO[bytes], size: int) -> bool:
    """FFmpeg takes a WAV or Ogg file's length from what is there, not from what should be."""
    head, tail = _bytes(file, 0, 8), _bytes(file, size - 2**16, 2**16)
    if head.startswith(b"RIFF"):
        # A recorder that can't go back to the header leaves the largest size there.
        return size + 4096 < int.from_bytes(head[4:], "little") < 0x7FFF0000
    if not head.startswith(b"OggS"):
        return False
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) < 27 or not 0 <= len(page) - 27 - page[26] - sum(page[27 : 27 + page[26]]) < _TAG_BYTES
