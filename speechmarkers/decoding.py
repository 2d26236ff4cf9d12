"""A file's audio tracks at 16 kHz, or the reason why not all of them can be had.

FFmpeg passes over most damage in silence, and a recording that is silently shorter gives wrong scores.
"""

import re
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby
from typing import IO, cast

import av
import numpy as np
from av.container import InputContainer

from speechmarkers import storage
from speechmarkers.containers import TAG_BYTES, Reader, ends_early, ogg_pages_are_missing, states_its_length
from speechmarkers.errors import BadRecording
from speechmarkers.records import RATE, Interval

MAX_HOURS = 12
_TOO_LONG = f"longer than the limit of {MAX_HOURS} hours; split it"
_CUT_SHORT = "damaged or cut short"
_LOST_SECONDS = 0.25
"""Codecs pad and trim by less than this."""
_ROUNDING_SECONDS = 0.01
"""Timestamps are rounded, and clocks drift, by less than this from one frame to the next."""
_LONGEST_GAP_SECONDS = 600
_BARE_STREAMS = ("mp3", "aac", "amr")
"""These formats hold no timestamps, and need not state their length."""
_BLOCK = 10 * RATE


@dataclass
class Contents:
    """What decoding finds out about a file."""

    tracks: list[int] = field(default_factory=list)
    """For each channel, the track that it belongs to."""
    gaps: list[Interval] = field(default_factory=list)
    """Where the timestamps jump ahead. Silence takes that place, so that later times stay right."""


def decode(path: str, contents: Contents | None = None) -> Iterator[np.ndarray]:
    """Channels by samples, in blocks of 10 s. The channels of each track follow those of the last."""
    contents = contents or Contents()
    with storage.opened(path) as file, ExitStack() as stack:
        with _open(reader := Reader(file)) as container:
            indices = [stream.index for stream in _checked_tracks(container, reader)]
        tracks = [stack.enter_context(closing(_track(Reader(file), at, contents.gaps))) for at in indices]
        yield from _side_by_side([_in_blocks(track) for track in tracks], contents)


def check_header(path: str, channel: int | None = None) -> float | None:
    """Raises what decoding would, as far as the file's ends show it. Gives the seconds that it states."""
    with storage.peek(path) as file, _open(reader := Reader(file)) as container:
        counts = [stream.channels for stream in _checked_tracks(container, reader)]
        if all(counts):
            check_channel(channel, sum(counts))
        return container.duration / av.time_base if container.duration else None


def check_channel(channel: int | None, count: int) -> None:
    if channel and channel > count:
        raise BadRecording(f"channel {channel} was asked for, but it has only {count}")


def _open(file: Reader) -> InputContainer:
    if not file.size:
        raise BadRecording("the file is empty")
    try:
        # A playlist named like a recording must not make FFmpeg open anything else.
        options = {"protocol_whitelist": "none"}
        return av.open(cast(IO[bytes], file), "r", options=options, metadata_errors="ignore")
    except (av.FFmpegError, OSError):
        raise BadRecording("not an audio or video file, or its header is damaged") from None


def _checked_tracks(container: InputContainer, file: Reader) -> list[av.AudioStream]:
    if not container.streams.audio:
        raise BadRecording("it has no audio track")
    # A phone may add a spatial copy of its sound, in a format of its maker's own.
    tracks = [stream for stream in container.streams.audio if stream.codec_context is not None]
    if not tracks:
        raise BadRecording("its audio is in a format that FFmpeg can't decode")
    if ends_early(file) or any(_index_passes_the_end(stream, file) for stream in tracks):
        raise BadRecording(f"{_CUT_SHORT}: it ends in the middle of its sound")
    if max(map(_declared_seconds, tracks)) > MAX_HOURS * 3600:
        raise BadRecording(_TOO_LONG)
    return tracks


def _index_passes_the_end(stream: av.AudioStream, file: Reader) -> bool:
    """An MP4 file lists where each of its packets is."""
    if "mp4" not in stream.container.format.name or not len(entries := stream.index_entries):
        return False
    return entries[len(entries) - 1].pos > file.size


def _declared_seconds(stream: av.AudioStream) -> float:
    return float((stream.duration or 0) * (stream.time_base or 0))


def _matroska_end_time(stream: av.AudioStream) -> float:
    """When the track ends by its tag. 0 if it has none."""
    container = cast(InputContainer, stream.container)
    if "matroska" not in container.format.name:
        return 0
    whole = (container.duration or 0) / av.time_base
    if tag := re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", stream.metadata.get("DURATION", "")):
        return min(3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3]), whole)
    return 0


def _side_by_side(tracks: list[Iterator[np.ndarray]], contents: Contents) -> Iterator[np.ndarray]:
    """A track that ends before the others goes on as silence."""
    blocks = [next(track, np.empty((0, 0), np.float32)) for track in tracks]
    contents.tracks = [number for number, block in enumerate(blocks) for _ in block]
    while size := max(block.shape[1] for block in blocks):
        yield np.vstack([np.pad(block, ((0, 0), (0, size - block.shape[1]))) for block in blocks])
        blocks = [next(track, block[:, :0]) for track, block in zip(tracks, blocks, strict=True)]


def _in_blocks(parts: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    waiting: list[np.ndarray] = []
    size = 0
    for part in parts:
        waiting.append(part)
        size += part.shape[1]
        if size >= _BLOCK:
            *blocks, rest = np.hsplit(np.hstack(waiting), range(_BLOCK, size + 1, _BLOCK))
            yield from blocks
            waiting, size = [rest], rest.shape[1]
    if size:
        yield np.hstack(waiting)


def _track(file: Reader, index: int, gaps: list[Interval]) -> Generator[np.ndarray, None, None]:
    """In its first frame's channels, whatever becomes of its rate and channels later."""
    with _open(file) as container:
        layout = None
        for _, frames in groupby(_Track(container, file, index, gaps).frames(), key=_form):
            first = next(frames)
            layout = layout or first.layout
            resampler = av.AudioResampler("fltp", layout, RATE)
            for frame in chain([first], frames):
                frame.pts = None
                yield from (part.to_ndarray() for part in resampler.resample(frame))
            yield from (part.to_ndarray() for part in resampler.resample(None))


def _form(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


class _Track:
    """Reads one track's frames, and checks that none is lost unnoticed."""

    def __init__(self, container: InputContainer, file: Reader, index: int, gaps: list[Interval]) -> None:
        self.container, self.file, self.gaps = container, file, gaps
        self.stream = cast(av.AudioStream, container.streams[index])
        self.stream.codec_context.options = {"err_detect": "crccheck+explode"}
        self.seconds = 0.0
        self.skipped = 0.0
        """By how much the timestamps have jumped ahead since the last gap was filled."""
        self.origin = 0.0
        """The timestamp at which the track's sound would have begun, had it no gaps."""
        self.first_byte: int | None = None
        self.last_byte = 0

    def frames(self) -> Iterator[av.AudioFrame]:
        """With silence before a late start, and in the gaps."""
        expected, late = None, None
        for frame in self._decoded():
            if late is None:
                late, self.origin = self._late_start(frame), frame.time or 0
                yield from _silence(late, frame)
            if expected is not None and frame.time is not None and (gap := self._gap(frame.time, expected)):
                self.gaps.append(Interval(late + self.seconds, late + self.seconds + gap))
                self.seconds += gap
                yield from _silence(gap, frame)
            seconds = frame.samples / frame.sample_rate
            expected = None if frame.time is None else frame.time + seconds
            self.seconds += seconds
            if self.seconds > MAX_HOURS * 3600:
                raise BadRecording(_TOO_LONG)
            yield frame
        self._check_end(expected or self.seconds)

    def _decoded(self) -> Iterator[av.AudioFrame]:
        broken_at = 0.0
        try:
            for packet in self.container.demux(self.stream):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    # Padding at either end of a file is no damage, nor are the tags between joined files.
                    if not bytes(packet).startswith((b"ID3", b"TAG")):
                        broken_at = broken_at or self.seconds
                    continue
                if frames and broken_at:
                    raise BadRecording(f"damaged: sound is missing at {broken_at:.1f} s")
                if packet.pos is not None:
                    self.last_byte = packet.pos
                    if self.first_byte is None:
                        self.first_byte = packet.pos
                yield from frames
        except av.InvalidDataError:
            raise self._unreadable() from None

    def _late_start(self, first: av.AudioFrame) -> float:
        """Times are on the clock of the video, or of the track that starts first."""
        if not self.container.streams.video and len(self.container.streams.audio) == 1:
            return 0
        late = (first.time or 0) - (self.container.start_time or 0) / av.time_base
        return late if _LOST_SECONDS / 2 < late < _LONGEST_GAP_SECONDS else 0

    def _gap(self, time: float, expected: float) -> float:
        """The seconds of silence that are due after a jump in the timestamps. Small jumps add up."""
        name, jump = self.container.format.name, time - expected
        if abs(jump) < _ROUNDING_SECONDS or name in _BARE_STREAMS:
            return 0
        if jump < -_LOST_SECONDS:
            # Timestamps that go far back are those of a second recording, joined to the first.
            self.origin += jump
            return 0
        # A jump that only makes up for timestamps that ran slow skips nothing.
        self.skipped = min(self.skipped + jump, time - self.origin - self.seconds)
        if self.skipped <= _LOST_SECONDS:
            return 0
        # FLAC numbers its samples, so only damage makes a gap in it.
        damaged = name == "flac" or (name == "ogg" and self._pages_are_missing)
        if damaged or self.skipped > _LONGEST_GAP_SECONDS:
            raise BadRecording(f"damaged: sound is missing at {self.seconds:.1f} s")
        gap, self.skipped = self.skipped, 0
        return gap

    @cached_property
    def _pages_are_missing(self) -> bool:
        return ogg_pages_are_missing(self.file)

    def _check_end(self, last_time: float) -> None:
        if self.container.format.name in _BARE_STREAMS and not states_its_length(
            self.file, self.first_byte or 0
        ):
            # FFmpeg has guessed the length from the first bit rate, so only the bytes can tell.
            if self.file.size - self.last_byte > TAG_BYTES:
                raise self._unreadable()
            return
        unread = _declared_seconds(self.stream) - self.seconds - max(self.skipped, 0)
        unread = max(unread, _matroska_end_time(self.stream) - last_time)
        if unread > _LOST_SECONDS:
            whole = self.seconds + unread
            raise BadRecording(f"{_CUT_SHORT}: only {self.seconds:.1f} of its {whole:.1f} s can be read")

    def _unreadable(self) -> BadRecording:
        return BadRecording(f"{_CUT_SHORT}: nothing can be read after {self.seconds:.1f} s")


def _silence(seconds: float, like: av.AudioFrame) -> Iterator[av.AudioFrame]:
    """A second at a time, so that a long gap takes little memory."""
    size = round(seconds * like.sample_rate)
    for start in range(0, size, like.sample_rate):
        frame = av.AudioFrame("flt", like.layout, min(size - start, like.sample_rate))
        frame.sample_rate = like.sample_rate
        frame.planes[0].update(bytes(frame.planes[0].buffer_size))
        yield frame
