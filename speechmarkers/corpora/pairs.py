"""Each CHAT transcript with its media: by its own stem, or else by the name in `@Media`."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from speechmarkers import storage
from speechmarkers.corpora.aphasiabank import place_of
from speechmarkers.corpora.chat import Header, read_chat_text, read_header
from speechmarkers.corpora.diagnoses import combined
from speechmarkers.errors import BadRecording
from speechmarkers.records import Recording

_AUDIO = ".wav .flac .aif .aiff .m4a .mp3 .ogg .aac .amr .oga .opus .wma"
_VIDEO = ".mp4 .mov .avi .m4v .mkv .mpg .webm .3gp"
MEDIA_SUFFIXES = tuple(f"{_AUDIO} {_VIDEO}".split())
"""Of several forms of one recording, the first of these is taken."""


def is_media(location: str) -> bool:
    return location.lower().endswith(MEDIA_SUFFIXES)


def stem(location: str) -> str:
    return posixpath.splitext(posixpath.basename(location))[0]


def with_media(
    transcripts: list[Recording], media: Iterable[str], human: bool
) -> tuple[list[Recording], set[str]]:
    """The transcripts' recordings, and every media file that belongs to one of them."""
    by_stem: dict[str, list[str]] = defaultdict(list)
    for location in media:
        by_stem[stem(location).casefold()].append(location)
    namesakes: dict[str, list[str]] = defaultdict(list)
    for recording in transcripts:
        namesakes[stem(recording.file).casefold()].append(recording.file)

    def candidates(transcript: str, name: str) -> list[str]:
        """The nearest files of that name, but none that lies nearer to a transcript of its own."""
        scored = [
            (nearness, location)
            for location in by_stem.get(name.casefold(), [])
            if (nearness := _nearness(transcript, location)) is not None
            and all(
                (_nearness(other, location) or 0) <= nearness
                for other in namesakes[name.casefold()]
                if name == stem(transcript)
            )
        ]
        return [location for nearness, location in scored if nearness == max(scored)[0]]

    def paired(recording: Recording) -> tuple[Recording, list[str]]:
        header, found = Header(), candidates(recording.file, stem(recording.file))
        if not found:
            header = _header(recording.file)
            name = stem(header.media) if is_media(header.media) else header.media
            found = candidates(recording.file, name)
        if len({posixpath.dirname(location) for location in found}) > 1:
            return replace(
                recording, problem=f"its media may be {' or '.join(found)}; a sheet can say which"
            ), found
        if found:
            best = min(found, key=lambda one: MEDIA_SUFFIXES.index(posixpath.splitext(one)[1].lower()))
            return replace(recording, path=best), found
        if human or not place_of(recording.file):
            return replace(recording, human=True), []
        labels = combined(header.labels.get(header.participant or "", {}), recording.labels)
        problem = "its media is missing; `--transcript human` scores the transcript alone"
        return replace(recording, problem=problem, labels=labels), []

    results = list(storage.at_once(paired, transcripts))
    return [recording for recording, _ in results], {location for _, found in results for location in found}


def _header(location: str) -> Header:
    try:
        return read_header(read_chat_text(location))
    except (BadRecording, FileNotFoundError, PermissionError):
        # Reading it for its turns will name the cause.
        return Header()


def _nearness(transcript: str, media: str) -> float | None:
    """How alike their folders are. None if the media is another site's, or a control's for a patient's."""
    one, other = place_of(transcript), place_of(media)
    if one and other and (one.site.lower(), one.control) != (other.site.lower(), other.control):
        return None
    ours, theirs = (posixpath.dirname(location).lower().split("/") for location in (transcript, media))
    return 1000 if ours == theirs else len(set(ours) & set(theirs))
