"""The files that hold a person, and how the index forgets them."""

import posixpath
from dataclasses import dataclass, field

from speechmarkers import storage
from speechmarkers.corpora.chat import is_chat
from speechmarkers.corpora.chat_writer import Origin
from speechmarkers.pipeline.corrections import corrections_register
from speechmarkers.pipeline.exclusion import forget_inputs, row_tag
from speechmarkers.pipeline.identity import content_of
from speechmarkers.pipeline.index import Correction, Tracked, tag
from speechmarkers.pipeline.person import Person
from speechmarkers.pipeline.publish import EDITED, tables_register
from speechmarkers.pipeline.run_folder import CORRECTIONS, EXPORT, RunFolder
from speechmarkers.pipeline.store import SHELF_NAME, Shelf
from speechmarkers.pipeline.transcripts import is_as_tracked, origin_in
from speechmarkers.pipeline.update import forget_unused_files

ELSEWHERE = "it lies outside the run; delete it"
_NOT_OURS = "speechmarkers did not write it, and it seems to be theirs; delete it"


@dataclass
class Traces:
    shelves: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """Recorded files in the run, which can be deleted."""
    outside: list[str] = field(default_factory=list)
    """Files in other folders that the run exported or took up, and that are still there."""
    left: dict[str, str] = field(default_factory=dict)
    """By location, why we may not delete it."""
    kept_by_user: list[str] = field(default_factory=list)
    """Those of `left` that lie in the run."""


def find_traces(person: Person, folder: RunFolder, report_files: list[str]) -> Traces:
    """`report_files` are the user's own files in the report's folder."""
    traces = Traces()
    _add_stored(traces, person, folder)
    _add_tracked(traces, person, folder)
    _add_unrecorded(traces, person, folder, report_files)
    return traces


def keep_out(person: Person, folder: RunFolder, traces: Traces) -> None:
    """Tags their name and their files, so that no later call lets them in again."""
    index = folder.index
    listed = [
        said for intake in index.intakes for serial, said in intake.said.items() if serial in person.members
    ]
    theirs = [*listed, *(member.recording for member in person.members.values())]
    in_use = {file for one in person.others.values() for file in (one.recording.path, one.recording.turns)}
    files = {file for one in theirs for file in (one.path, one.turns) if file} - in_use
    contents = person.contents | {digest for file in files if (digest := folder.known_digest(file))}
    contents |= {digest for file in traces.outside if (digest := content_of(file, folder, remember=False))}
    contents -= {one.content for one in person.others.values()}
    index.erased |= {
        person.tag,
        *map(row_tag, theirs),
        *(tag("path", file) for file in [*files, *traces.outside]),
        *(tag("file", content) for content in contents),
    }


def retire(person: Person, folder: RunFolder) -> list[str]:
    """Takes them out of the tables and the inputs, but not yet out of the index. Gives the dropped inputs."""
    index, dropped = folder.index, []
    for member in (one for one in person.members.values() if not one.pruned):
        member.pruned = True
        index.done.pop(member.recording.id, None)
    for intake in index.intakes:
        theirs = [intake.said.pop(serial) for serial in person.members if serial in intake.said]
        dropped += forget_inputs(intake, theirs)
    index.intakes = [intake for intake in index.intakes if intake.said]
    return dropped


def strike_out(person: Person, folder: RunFolder) -> None:
    """The last step, since afterwards nothing can be found by their name."""
    index = folder.index
    index.corrections = {
        name: one for name, one in index.corrections.items() if not _owns_correction(person, one)
    }
    index.tracked = {
        name: one
        for name, one in index.tracked.items()
        if not (one.origin and person.owns(one.origin))
        if storage.is_absolute(name) or storage.stat(folder.full(name))
        if not person.is_in_name(name) or (one.origin and one.origin.content)
    }
    for member in person.others.values():
        member.speakers = [name for name in member.speakers if not person.is_named(name)]
        member.former_ids = [id for id in member.former_ids if id not in person.ids]
    index.members = {serial: one for serial, one in index.members.items() if serial not in person.members}
    index.speaker_labels.pop(person.tag, None)
    forget_unused_files(index)


def _add_stored(traces: Traces, person: Person, folder: RunFolder) -> None:
    """A shelf that the index knows nothing of may be anyone's, and is only stored work, so it goes too."""
    known = {content for one in person.others.values() for content in one.contents} - person.contents
    for shelf in sorted(storage.subfolders(folder.store)):
        if SHELF_NAME.fullmatch(name := posixpath.basename(shelf)) and name not in known:
            traces.shelves.append(shelf)
    needed = {
        speaker.result
        for id, done in folder.index.done.items()
        if id not in person.ids
        for speaker in done.speakers
    }
    needed |= {
        f"{one.shelf}/{one.script}"
        for one in folder.index.corrections.values()
        if not _owns_correction(person, one)
    }
    for content in person.shared:
        names = (f"{content}/{name}" for name in Shelf(f"{folder.store}/{content}").names())
        traces.files += [f"{folder.store}/{name}" for name in names if name not in needed]


def _add_tracked(traces: Traces, person: Person, folder: RunFolder) -> None:
    index = folder.index
    for name, correction in index.corrections.items():
        if _owns_correction(person, correction):
            traces.files += map(folder.full, [f"{CORRECTIONS}/{name}", *correction.versions.values()])
    for name, tracked in index.tracked.items():
        path, is_workbook = folder.full(name), tracked.ours and not tracked.origin
        if not (bool(person.members) if is_workbook else _owns_tracked(person, path, tracked, folder)):
            continue
        if name == path and folder.files.reaches(path):
            traces.outside.append(path)
            traces.left[path] = ELSEWHERE
        elif name == path and not storage.subfolders(posixpath.dirname(path)):
            traces.outside.append(path)
            traces.left[path] = (
                "its folder is out of reach; if that was moved or unplugged, delete the file there"
            )
        elif (
            is_workbook
            and tracked.digest
            and folder.files.stat(path)
            and not is_as_tracked(path, tracked, folder)
        ):
            traces.left[path] = "it holds everyone, and has been changed; take their rows out, or delete it"
            traces.kept_by_user.append(path)
        elif name != path and (tracked.ours or name.startswith((f"{EXPORT}/", f"{CORRECTIONS}/"))):
            traces.files.append(path)
        elif name != path and folder.files.stat(path):
            traces.left[path] = _NOT_OURS
            traces.kept_by_user.append(path)


def _add_unrecorded(traces: Traces, person: Person, folder: RunFolder, report_files: list[str]) -> None:
    """What a crash left of a correction is ours to delete. The user's own files are only named."""
    ours, known = corrections_register(folder).names, {*traces.files, *traces.left}
    places = [f"{folder.path}/{name}" for name in (EXPORT, CORRECTIONS)]
    for path in [*report_files, *(file for place in places for file in folder.files.under(place, True))]:
        if (
            path in known
            or folder.inside(path) in folder.index.tracked
            or path.endswith("/speechmarkers.txt")
        ):
            continue
        origin = origin_in(path, folder) if ".cha" in posixpath.basename(path).lower() else None
        if not (person.owns(origin) if origin else person.is_in_name(path)):
            continue
        if folder.inside(path) in ours:
            traces.files.append(path)
        else:
            traces.left[path] = _NOT_OURS
            traces.kept_by_user.append(path)


def edited_tables(person: Person, folder: RunFolder) -> list[str]:
    """The copies of tables that someone had changed, where they have a row of the person's."""
    copies = [f"{folder.path}/{name}" for name in sorted(tables_register(folder).names) if EDITED in name]
    names = [name.encode() for name in [*person.ids, *person.spellings]]
    return [
        file for file in filter(storage.stat, copies) if any(name in storage.read(file) for name in names)
    ]


def _owns_correction(person: Person, correction: Correction) -> bool:
    return person.owns(Origin(correction.recording, "", "", content=correction.shelf))


def _owns_tracked(person: Person, path: str, tracked: Tracked, folder: RunFolder) -> bool:
    """The file itself is asked where the record can't say: format 2 didn't note whose a copy was."""
    origin = tracked.origin
    if is_chat(path) and not (origin and origin.content and is_as_tracked(path, tracked, folder)):
        origin = origin_in(path, folder) or origin
        if tracked.origin and person.owns(tracked.origin) and not (origin and origin.content):
            return True
    return bool(origin and person.owns(origin))
