"""Which of a run's members each listed recording is.

A recording is known by its content first, and by its path second. Its id never decides alone: different
content at a different path is a different recording.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from speechmarkers.corpora.chat import is_chat
from speechmarkers.corpora.ids import printable
from speechmarkers.pipeline.index import Intake, Member
from speechmarkers.records import Recording

if TYPE_CHECKING:
    from speechmarkers.pipeline.run_folder import RunFolder

_Sign = Callable[[Recording, str | None], Hashable]
"""From a recording and its content, what it must share with a member to be that member."""


@dataclass
class Listed:
    """A recording as a call's inputs describe it."""

    recording: Recording
    content: str | None
    """None if its file can't be read."""
    serials: list[str] = field(default_factory=list)
    """The members that it is. Naming a file alone names every row that a sheet made of it."""


def identify(listed: list[Listed], intake: Intake, folder: "RunFolder") -> None:
    """Fills in the `serials` of those that the run knows, from the surest sign to the least sure."""
    members = folder.index.members
    as_before = {(said.file, said.id): serial for serial, said in intake.said.items()}
    for one in listed:
        serial = as_before.get((one.recording.file, one.recording.id))
        if serial and one.content in (None, members[serial].content):
            one.serials = [serial]
    if all(one.serials for one in listed):
        return
    _recognise_copies(listed, folder)

    def left_its_place(member: Member) -> bool:
        return member.pruned or content_of(member.recording.file, folder, remember=False) != member.content

    def pair(sign: _Sign, eligible: Callable[[Member], bool] = bool, only_bare: bool = False) -> None:
        for candidates, alike in _groups(listed, members, sign):
            waiting = [one for one in alike if not only_bare or _says_nothing(one.recording)]
            _pair(waiting, {serial: one for serial, one in candidates.items() if eligible(one)})

    # The same content: where it was, under the same id, as a copy of the same name, or moved.
    pair(lambda one, content: content and (one.file, content))
    pair(lambda one, content: content and (one.id, content))
    pair(lambda one, content: content and (_file_name(one), content), only_bare=True)
    pair(lambda _, content: content, left_its_place)
    # Other content in the same place: a replaced file, or a transcript that has gained or lost its audio.
    pair(lambda one, _: one.file, lambda member: not member.pruned)
    pair(lambda one, _: is_chat(one.turns) and one.turns, lambda member: not member.pruned)


def content_of(file: str, folder: "RunFolder", remember: bool = True) -> str | None:
    try:
        return folder.digest(file, remember)
    except OSError:
        return None


def named_after_its_file(recording: Recording) -> bool:
    """Whether its id is one that a listing makes of a path, and not one that a person gave."""
    names = {recording.id, recording.id.rpartition("#")[0]} - {""}
    paths = [printable(path) for path in (recording.path, recording.turns) if path]
    paths += [posixpath.splitext(path)[0] for path in paths]
    return any(path.endswith(f"/{name}") for path in paths for name in names)


def longer_ids(recording: Recording) -> Iterator[str]:
    """Ids for a recording whose own is taken: with more of its folders, and then with a number."""
    folders = printable(recording.turns if recording.paired and recording.turns else recording.file).split(
        "/"
    )
    longer = recording.id
    for name in filter(None, reversed(folders[: -1 - recording.id.count("/")])):
        yield (longer := f"{name}/{longer}")
    yield from (f"{recording.id}#{number}" for number in range(2, 10**6))


def part_of(recording: Recording) -> tuple[object, ...]:
    """What tells two rows of one file apart."""
    return recording.channel, recording.participant, recording.participant_at, recording.tasks


def _file_name(recording: Recording) -> str:
    return posixpath.basename(recording.file)


def _recognise_copies(listed: list[Listed], folder: "RunFolder") -> None:
    """Reads a file only where the run has one of the same name and size on the other kind of storage."""
    by_name = defaultdict(list)
    for member in folder.index.active:
        file = member.recording.file
        if known := folder.index.files.get(file):
            by_name[posixpath.basename(file), known[0]].append(file)
    for one in (one for one in listed if one.content and not one.serials):
        file = one.recording.file
        originals = by_name.get((posixpath.basename(file), folder.index.files[file][0]), [])
        if any(folder.recognise_copy(file, original) for original in originals):
            one.content = folder.known_digest(file)


def _groups(
    listed: list[Listed], members: dict[str, Member], sign: _Sign
) -> Iterator[tuple[dict[str, Member], list[Listed]]]:
    """The members and the listed recordings, of those still unpaired, that have the same sign."""
    waiting: dict[Hashable, list[Listed]] = defaultdict(list)
    for one in listed:
        if not one.serials and (key := sign(one.recording, one.content)):
            waiting[key].append(one)
    taken = {serial for one in listed for serial in one.serials}
    candidates: dict[Hashable, dict[str, Member]] = defaultdict(dict)
    for serial, member in members.items() if waiting else ():
        if serial not in taken and (key := sign(member.recording, member.content)) in waiting:
            candidates[key][serial] = member
    return ((found, waiting[key]) for key, found in candidates.items())


def _pair(listed: list[Listed], candidates: dict[str, Member]) -> None:
    """Pairs the rows of one file: by their ids, then by their channels or voices, then by elimination."""
    for detail in (lambda one: one.id, part_of):
        by_detail = defaultdict(list)
        for serial, member in candidates.items():
            by_detail[detail(member.recording)].append(serial)
        for one in listed:
            same = by_detail[detail(one.recording)]
            if not one.serials and len(same) == 1:
                one.serials = [same.pop()]
                del candidates[one.serials[0]]
    waiting = [one for one in listed if not one.serials]
    if len(waiting) != 1 or not candidates:
        return
    [one], recordings = waiting, [member.recording for member in candidates.values()]
    if len(candidates) == 1 and not _two_people(one.recording, recordings[0]):
        one.serials = list(candidates)
    elif _says_nothing(one.recording) and len({recording.file for recording in recordings}) == 1:
        one.serials = [serial for serial, member in candidates.items() if not member.pruned]


def _says_nothing(recording: Recording) -> bool:
    return named_after_its_file(recording) and not any([recording.speaker, *part_of(recording)])


def _two_people(one: Recording, other: Recording) -> bool:
    """Two sheets may each describe another channel, voice or task of one file."""
    differs = any(
        ours and theirs and ours != theirs for ours, theirs in zip(part_of(one), part_of(other), strict=True)
    )
    named = not (named_after_its_file(one) or named_after_its_file(other))
    return differs and (named or bool(one.speaker and other.speaker and one.speaker != other.speaker))
