"""How a page gets at its recording's sound: by a link, or by a small copy inside it."""

import base64
import posixpath
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from urllib.parse import quote

import numpy as np

from speechmarkers import storage
from speechmarkers.errors import BadRecording
from speechmarkers.pages.entries import Entry, Row, Speech
from speechmarkers.records import RATE, Kind, Span

COPY = "<!--copy-->"
"""Where the player's template leaves room for an embedded copy."""
_PLAYABLE = ".aac .flac .m4a .m4v .mkv .mov .mp3 .mp4 .oga .ogg .opus .wav .webm".split()
_UNINDEXED = (".mp3", ".aac")
"""A browser guesses where a time is in these from the bit rate."""
_BITS_PER_SECOND = 32_000
_SAME_SECONDS = 0.1
_MARGIN_SECONDS = 0.05
"""Kept on each side of a word, whose edges are known to about that much."""
_BRIDGED_SECONDS = 0.25
"""A shorter gap between two words is no room for someone else's."""
_MUTED = "Only this speaker's words can be heard. `--embed-others` keeps the rest of the recording too."
_EMBED = "`speechmarkers report --embed-audio` puts a copy in the page."


@dataclass(frozen=True)
class Sound:
    links: list[str] = field(default_factory=list)
    """The browser takes the first that it can play."""
    embedded: bool = False
    note: str | None = None
    """Why there is neither."""
    caveats: tuple[str, ...] = ()


@dataclass(frozen=True)
class Copy:
    """What of a recording goes into its page."""

    entry: Entry
    channel: int | None = None
    audible: list[tuple[float, float]] | None = None
    """The rest is silenced. None keeps everything."""

    @property
    def caveats(self) -> tuple[str, ...]:
        return () if self.audible is None else (_MUTED,)


@dataclass(frozen=True)
class Embedding:
    with_others: bool
    channels: dict[str, int]
    """By row, the speaker's channel, where they have one of their own."""

    def copy_for(self, entry: Entry, speech: Speech) -> Copy:
        """Where others may speak, it keeps what is known to be this speaker's, and nothing in between."""
        channel = self.channels.get(entry.id)
        alone = entry.voice is None and not channel and entry.transcript_source == "automatic"
        if self.with_others or alone:
            return Copy(entry)
        audible: list[tuple[float, float]] = []
        for word in filter(_is_surely_theirs, speech.words):
            start, end = word["start"] - _MARGIN_SECONDS, word["end"] + _MARGIN_SECONDS
            if audible and word["start"] - (audible[-1][1] - _MARGIN_SECONDS) < _BRIDGED_SECONDS:
                start = audible.pop()[0]
            audible.append((start, end))
        return Copy(entry, channel, audible)


def _is_surely_theirs(word: Row) -> bool:
    """A sound that no transcript has, and that is no filler or fragment, may be another speaker's."""
    return word["start"] is not None and (word["kind"] != Kind.OTHER or bool(word.get("written")))


def has_audio(entry: Entry) -> bool:
    return entry.duration is not None


def linked(entry: Entry, folders: list[str]) -> Sound:
    """`folders` are where the page is and has been: a link from there holds if the audio moved with it."""
    if not has_audio(entry):
        return Sound(note="This is a transcript with no audio, so there is nothing to play.")
    suffix = posixpath.splitext(entry.file)[1].lower()
    rough = f"In {suffix} files a click may miss its word. With `--embed-audio` it is exact."
    caveats = (rough,) if suffix in _UNINDEXED else ()
    if storage.on_s3(entry.file):
        return Sound(note=f"The audio is on S3, where a page can't link to it. {_EMBED}", caveats=caveats)
    if suffix not in _PLAYABLE:
        return Sound(note=f"Browsers can't play {suffix or 'such'} files. {_EMBED}")
    near = (folder for folder in folders if folder.split("/")[:2] == entry.file.split("/")[:2])
    relative = [quote(posixpath.relpath(entry.file, folder)) for folder in near if not storage.on_s3(folder)]
    return Sound(list(dict.fromkeys([*relative, Path(entry.file).absolute().as_uri()])), caveats=caveats)


def write_copy(wanted: Copy, page: IO[bytes]) -> None:
    """As a data URL. Opus in WebM is small, and unlike MP3 has an index by which a seek is exact."""
    with tempfile.TemporaryFile() as copy:
        _transcode(wanted, copy)
        copy.seek(0)
        page.write(b"data:audio/webm;base64,")
        while block := copy.read(3 * 2**18):
            page.write(base64.b64encode(block))


def _transcode(wanted: Copy, copy: IO[bytes]) -> None:
    """From what the models heard, so the clock is the words' own, and inverted channels don't cancel."""
    import av

    from speechmarkers import audio

    entry = wanted.entry
    try:
        plan = audio.survey(entry.file, wanted.channel)
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise BadRecording(str(error.strerror).lower()) from None
    if abs(plan.seconds - (entry.duration or 0)) > _SAME_SECONDS:
        raise BadRecording("its length has changed since it was analysed")
    with av.open(copy, "w", format="webm") as container:
        stream = container.add_stream(
            "libopus", RATE, {"compression_level": "3"}, layout="mono", bit_rate=_BITS_PER_SECOND
        )
        assert isinstance(stream, av.AudioStream)
        for span in audio.spans(entry.file, plan):
            frame = av.AudioFrame.from_ndarray(_audible(span, wanted).clip(-1, 1)[None], "flt", "mono")
            frame.sample_rate, frame.pts = RATE, round(span.start * RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def _audible(span: Span, wanted: Copy) -> np.ndarray:
    if wanted.audible is None:
        return span.samples
    samples = np.zeros_like(span.samples)
    for times in wanted.audible:
        start, end = (max(round((time - span.start) * RATE), 0) for time in times)
        samples[start:end] = span.samples[start:end]
    return samples
