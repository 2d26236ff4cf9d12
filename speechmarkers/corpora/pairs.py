"""Each CHAT transcript with its media: by its own stem, or else by the name in `@Media`."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from speechmarkers import storage
from speechmarkers.corpora.aphasiabank import place_of
from speechmarkers.corpora.chat import Header
from speechmarkers.corpora.diagnoses import combined
from speechmarkers.corpora.headers import header_of, participant_labels
from speechmarkers.records import Recording

_AUDIO = """.wav .flac .aif .aiff .aifc .caf .w64 .rf64 .bwf .wave .au .sph .nsp .wv .ape .m4a .m4b .mp3 .mp2
.mpga .ogg .aac .ac3 .amr .awb .3ga .oga .opus .spx .mka .weba .wma .dss .gsm .voc"""
_VIDEO = """.mp4 .mov .avi .m4v .mkv .mpg .mpeg .webm .3gp .3g2 .mts .m2ts .ts .wmv .asf .flv .ogv .vob .mod
.mxf .dv"""
MEDIA_SUFFIXES = tuple(f"{_AUDIO} {_VIDEO}".split())
"""Of several forms of one recording, the first of these is taken."""
_NOT_MEDIA = re.compile(
    r"readme|licen[cs]e|(speeches|segments)\.\w+|.*\.(txt|md|rtf|docx?|odt|pdf|pptx?|html?|css|js|xml|jsonl?|ya?ml"
    r"|toml|ini|log|lst|csv|tsv|xls[xm]?|ods|sav|parquet|db|jpe?g|png|gif|bmp|tiff?|heic|svg|py|r|sh|ipynb"
    r"|cha|cex|cut|cdc|eaf|pfsx|lab|phn|wrd|rttm|textgrid|vtt|srt)"
)
_KIND_OF_FILE = re.compile(
    r"(.*[ _-])?(media|audio|video|sound|recording|wav|mp[34]|transcript|chat?)s?([ _-].*)?"
)


def is_media(location: str) -> bool:
    return location.lower().endswith(MEDIA_SUFFIXES)


def may_be_media(location: str) -> bool:
    """It isn't known by its name to be a document, a table, a picture or the like."""
    return not _NOT_MEDIA.fullmatch(posixpath.basename(location).lower())


def stem(location: str) -> str:
    return posixpath.splitext(posixpath.basename(location))[0]


def with_media(
    transcripts: list[Recording], media: Iterable[str], human: bool
) -> tuple[list[Recording], set[str]]:
    """The transcripts' recordings, and every media file that belongs to one of them."""
    shelved: dict[tuple[object, str], list[str]] = defaultdict(list)
    for location in media:
        for place in _places(location):
            shelved[place, stem(location).casefold()].append(location)
    namesakes = Counter(stem(recording.file).casefold() for recording in transcripts)

    def candidates(transcript: str, name: str) -> list[str]:
        """Any other file of that name may be someone else's "interview.wav"."""
        places = list(_places(transcript))
        if namesakes[name.casefold()] <= 1:
            folders = _bare(transcript)
            places += [
                (*folders[:depth], *site)
                for depth in range(len(folders), 0, -1)
                for site in ((), folders[-1:])
            ]
        return next((shelved[key] for place in places if (key := (place, name.casefold())) in shelved), [])

    def paired(recording: Recording) -> tuple[Recording, list[str]]:
        header, found = Header(), candidates(recording.file, stem(recording.file))
        if not found:
            header = header_of(recording.file)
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
        labels = combined(participant_labels(header), recording.labels)
        problem = "its media is missing; `--transcript human` scores the transcript alone"
        return replace(recording, problem=problem, labels=labels), []

    results = list(storage.at_once(paired, transcripts))
    return [recording for recording, _ in results], {location for _, found in results for location in found}


def _bare(location: str) -> tuple[str, ...]:
    """Its folders, without those that only say what kind of file they hold."""
    return tuple(name for name in location.lower().split("/")[:-1] if not _KIND_OF_FILE.fullmatch(name))


def _places(location: str) -> Iterator[object]:
    """What a transcript and its media may have in common, the surest first."""
    yield posixpath.dirname(location)
    yield _bare(location)
    if place := place_of(location):
        yield place.site.lower(), place.control, place.subfolders
        yield place.site.lower(), place.control
