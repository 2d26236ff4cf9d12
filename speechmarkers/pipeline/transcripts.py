"""The CHAT files that may hold corrections: which there are, which have changed, and whose they are."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from speechmarkers import storage
from speechmarkers.corpora.chat import check_size, is_chat, read_chat, read_chat_text
from speechmarkers.corpora.chat_writer import PARTICIPANT, Origin, checksum, origin_of
from speechmarkers.corpora.ids import file_names
from speechmarkers.corpora.listing import Call
from speechmarkers.dialogue import Script
from speechmarkers.errors import BadRecording, UsageError
from speechmarkers.languages import Language
from speechmarkers.pipeline.entries import finished_entries
from speechmarkers.pipeline.index import Member, Tracked, tag
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.records import Recording


@dataclass(frozen=True)
class ChatFile:
    path: str
    text: str

    @cached_property
    def checksum(self) -> str:
        return checksum(self.text)

    @cached_property
    def origin(self) -> Origin | None:
        return origin_of(self.text)

    def script(self, language: Language) -> Script:
        try:
            script = read_chat(self.text, language)
        except BadRecording as error:
            raise UsageError(f"{self.path}: {error}") from None
        if PARTICIPANT not in script.labels and PARTICIPANT not in script.speakers:
            raise UsageError(f"{self.path}: a correction's participant must be *{PARTICIPANT}")
        return script


def read_chat_file(path: str, folder: RunFolder) -> ChatFile:
    try:
        check_size_of(path, folder)
        return ChatFile(path, read_chat_text(path))
    except BadRecording as error:
        raise UsageError(f"{path}: {error}") from None


def check_size_of(path: str, folder: RunFolder) -> None:
    """By the listing, since reading a file on S3 fetches all of it."""
    if stat := folder.files.stat(path):
        check_size(stat.size)


def origin_in(path: str, folder: RunFolder) -> Origin | None:
    """None also for a file that can't be read."""
    try:
        return read_chat_file(path, folder).origin
    except (UsageError, OSError):
        return None


def chat_files_in(place: str, folder: RunFolder) -> list[str]:
    return [path for path in folder.files.under(place, with_hidden=True) if is_chat(path)]


def is_as_tracked(path: str, tracked: Tracked | None, folder: RunFolder) -> bool:
    """Whether its bytes are those last written or taken up. It is read only if its size or time differs."""
    if not (tracked and (stat := folder.files.stat(path))):
        return False
    if stat != tracked.stat and tracked.digest and folder.digest(path, remember=False) == tracked.digest:
        tracked.stat = stat
    return stat == tracked.stat


def track_stray_exports(recordings: list[Recording], call: Call, folder: RunFolder) -> bool:
    """Whether any new input is an export of this run that was copied there. Such a file is then watched."""
    index = folder.index
    new = [one.turns for one in recordings if one.paired and one.turns and one.turns not in index.files]
    if not (new and (index.done or index.erased)):
        return False
    owners = Owners(folder)
    names = {f"{posixpath.basename(name)}.cha" for name in owners.row_names.values()}
    # On S3 each look is a request, so only files with the name of an export get one.
    named = set(call.inputs)
    suspects = [
        path
        for path in new
        if path not in named and (not storage.on_s3(path) or posixpath.basename(path) in names)
    ]
    origins = storage.at_once(lambda path: origin_in(path, folder), suspects)
    strays = []
    for path, origin in zip(suspects, origins, strict=True):
        if origin and owners.of(origin):
            index.tracked.setdefault(folder.inside(path), Tracked(origin)).watched = True
            strays.append(path)
        elif origin and tag("file", origin.content) in index.erased:
            strays.append(path)
    folder.files.hidden.update(strays)
    return bool(strays)


class Owners:
    """Finds the member that a file is the transcript of."""

    def __init__(self, folder: RunFolder) -> None:
        self.index = folder.index
        self._by_content: dict[str, list[Member]] = defaultdict(list)
        self._by_id: dict[str, list[Member]] = defaultdict(list)
        for member in self.index.members.values():
            for content in member.contents:
                self._by_content[content].append(member)
            for id in member.ids:
                self._by_id[id].append(member)

    def of(self, origin: Origin) -> Member | None:
        """By its content. Files that were exported before format 3 give only an id."""
        found = self._by_content[origin.content] if origin.content else self._by_id[origin.recording]

        def fit(member: Member) -> tuple[bool, ...]:
            recording = member.recording
            same_channel = str(recording.channel or "") == origin.channel
            same_id = recording.id == origin.recording
            return not member.pruned, member.content == origin.content, same_channel, same_id

        return max(found, key=fit, default=None)

    def origin_by_name(self, path: str) -> Origin | None:
        """For a transcript that `export` did not write."""
        parts = path.removesuffix(posixpath.splitext(path)[1]).split("/")
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((self._origins[tail] for tail in tails if tail in self._origins), None)

    @cached_property
    def row_names(self) -> dict[str, str]:
        return file_names(entry.id for entry in finished_entries(self.index))

    @cached_property
    def _origins(self) -> dict[str, Origin]:
        return {self.row_names[entry.id]: entry.origin for entry in finished_entries(self.index)}
