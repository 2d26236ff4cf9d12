"""The files that hold a person."""

import csv
import io
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from speechmarkers import storage
from speechmarkers.corpora.chat import is_chat
from speechmarkers.corpora.chat_writer import PARTICIPANT, Origin
from speechmarkers.errors import UsageError
from speechmarkers.pipeline.corrections import corrections_register
from speechmarkers.pipeline.edits import VERSIONS
from speechmarkers.pipeline.exclusion import spare_work
from speechmarkers.pipeline.index import Correction, Tracked
from speechmarkers.pipeline.person import Person
from speechmarkers.pipeline.run_folder import CORRECTIONS, EXPORT, RunFolder
from speechmarkers.pipeline.store import SHELF_NAME
from speechmarkers.pipeline.tables import OUTPUTS
from speechmarkers.pipeline.transcripts import is_as_tracked, origin_in, read_chat_file

_ELSEWHERE = "it lies outside the run; delete it"
_NOT_OURS = "speechmarkers did not write it, and it seems to be theirs; delete it"
_OWN_PLACES = {"store", "fitted", "predictions", "report", "predictions.parquet", *OUTPUTS}
"""What `erase` clears by other means than a search of the run's folder."""
_TABLE_HEADER = re.compile(r'"?id"?([,;\t])"?speaker\b(?!.*\bfile\b)')
"""That of our CSV tables. With a `file` column it is a sheet of inputs."""
_SPEAKER_LINE = re.compile(r"^\*(\w+):\s+(\S+)", re.MULTILINE)


@dataclass
class Traces:
    shelves: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """Recorded files in the run, which can be deleted."""
    outside: list[str] = field(default_factory=list)
    """Files in other folders that the run exported or took up."""
    left: dict[str, str] = field(default_factory=dict)
    """By location, why we may not delete it."""
    kept_by_user: list[str] = field(default_factory=list)
    """Those of `left` that the run did not write."""
    out_of_reach: list[str] = field(default_factory=list)
    """Those of `outside` whose folder is gone. They may have been moved with it."""
    missing: list[str] = field(default_factory=list)
    """Exported files that are no longer in their folder."""


def find_traces(person: Person, folder: RunFolder, report_files: list[str]) -> Traces:
    """`report_files` are the user's own files in the report's folder."""
    traces = Traces()
    _add_stored(traces, person, folder)
    _add_tracked(traces, person, folder)
    _add_unrecorded(traces, person, folder, report_files)
    _add_copies_beside_exports(traces, person, folder)
    return traces


def _add_stored(traces: Traces, person: Person, folder: RunFolder) -> None:
    """A shelf that the index knows nothing of may be anyone's, and is only stored work, so it goes too."""
    known = {content for one in person.others.values() for content in one.contents} - person.contents
    for shelf in sorted(storage.subfolders(folder.store)):
        if SHELF_NAME.fullmatch(name := posixpath.basename(shelf)) and name not in known:
            traces.shelves.append(shelf)
    others = [one for one in person.others.values() if not one.pruned]
    traces.files += spare_work(folder, person.shared, others, others_corrections(person, folder).values())


def _add_tracked(traces: Traces, person: Person, folder: RunFolder) -> None:
    index = folder.index
    for name, correction in index.corrections.items():
        if _owns_correction(person, correction):
            traces.files += _files_of(name, correction, folder)
    for name, tracked in index.tracked.items():
        path, is_workbook = folder.full(name), tracked.ours and not tracked.origin
        if not (bool(person.members) if is_workbook else _owns_tracked(person, path, tracked, folder)):
            continue
        if name == path and folder.files.reaches(path):
            traces.outside.append(path)
            traces.left[path] = _ELSEWHERE
        elif name == path and not storage.subfolders(posixpath.dirname(path)):
            traces.outside.append(path)
            traces.out_of_reach.append(path)
        elif name == path:
            traces.missing.append(path)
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
    ours, known = corrections_register(folder).names, {*traces.files, *traces.left, *_inputs(folder)}
    for name, correction in others_corrections(person, folder).items():
        known.update(_files_of(name, correction, folder))
    for path in [*report_files, *_searched_files(folder)]:
        name = folder.inside(path)
        if path in known or name in folder.index.tracked or path.endswith("/speechmarkers.txt"):
            continue
        if not _seems_theirs(person, path, folder):
            continue
        if name in ours:
            traces.files.append(path)
        else:
            traces.left[path] = _NOT_OURS
            traces.kept_by_user.append(path)


def _add_copies_beside_exports(traces: Traces, person: Person, folder: RunFolder) -> None:
    """An export in another folder may have been renamed there, or saved under a second name."""
    exports = [path for path in [*traces.outside, *traces.missing] if is_chat(path)]
    inputs = _inputs(folder)
    for place in sorted({posixpath.dirname(path) for path in exports}):
        with suppress(PermissionError):
            for path in storage.listing(place):
                if path in inputs or path in folder.index.tracked:
                    continue
                if (origin := _origin_of_copy(path, folder)) and person.owns(origin):
                    traces.left[path] = _ELSEWHERE
                    traces.kept_by_user.append(path)


def _seems_theirs(person: Person, path: str, folder: RunFolder) -> bool:
    if origin := _origin_of_copy(path, folder):
        return person.owns(origin)
    name = folder.inside(path)
    if name.startswith(f"{VERSIONS}/"):
        # A version's own name is its number, which may be anyone's id.
        return person.is_in_name(f"{posixpath.dirname(name)}.cha")
    # `is_in_name` expects a suffix after the id.
    folders = [f"{one}." for one in PurePosixPath(name).parents[:-1]]
    return any(map(person.is_in_name, [name, *folders]))


def _origin_of_copy(path: str, folder: RunFolder) -> Origin | None:
    """Also for a backup, such as `p01.cha.bak`."""
    return origin_in(path, folder) if ".cha" in posixpath.basename(path).lower() else None


def _searched_files(folder: RunFolder) -> list[str]:
    """The files in the run among which the user's own may lie, apart from those in the report."""
    files = []
    for entry in sorted(storage.subfolders(folder.path)):
        if (name := posixpath.basename(entry)) in _OWN_PLACES or name.startswith("."):
            continue
        with suppress(PermissionError):
            files += [entry] if folder.files.stat(entry) else folder.files.under(entry, with_hidden=True)
    return files


def _inputs(folder: RunFolder) -> set[str]:
    """They may lie in the run's folder, and `erase` leaves them to the user."""
    index = folder.index
    recordings = [member.recording for member in index.members.values()]
    recordings += [said for intake in index.intakes for said in intake.said.values()]
    sheets = {one for intake in index.intakes if intake.call for one in intake.call.inputs}
    return sheets | {file for one in recordings for file in (one.path, one.turns) if file}


def copies_of_tables(person: Person, folder: RunFolder) -> list[str]:
    """Edited tables and the user's copies of tables, where they have a row of the person's."""
    sheets = [path for path in _searched_files(folder) if path.lower().endswith(".csv")]
    return [path for path in sheets if _is_table_with_their_row(person, path)]


def _is_table_with_their_row(person: Person, path: str) -> bool:
    # The predictions of the run and of its models lose their rows by other means.
    if posixpath.basename(path) == "predictions.csv":
        return False
    with suppress(OSError, csv.Error), storage.opened(path) as content:
        text = io.TextIOWrapper(content, encoding="utf-8-sig", errors="replace", newline="")
        # A spreadsheet may have saved it with another delimiter.
        if not (header := _TABLE_HEADER.match(text.readline())):
            return False
        rows = (row for row in csv.reader(text, delimiter=header[1]) if len(row) > 1)
        return any(person.is_named(row[1]) or person.owns_row(row[0], None) for row in rows)
    return False


def corrections_with_other_voices(person: Person, folder: RunFolder) -> list[str]:
    """Someone else's corrections of a file that they share, where these write out what others said."""
    found = []
    for name, correction in others_corrections(person, folder).items():
        for path in _files_of(name, correction, folder) if correction.shelf in person.shared else ():
            with suppress(UsageError, OSError):
                lines = _SPEAKER_LINE.findall(read_chat_file(path, folder).text)
                if any(speaker != PARTICIPANT and word != "www" for speaker, word in lines):
                    found.append(path)
    return found


def _files_of(name: str, correction: Correction, folder: RunFolder) -> list[str]:
    return [folder.full(file) for file in (f"{CORRECTIONS}/{name}", *correction.versions.values())]


def others_corrections(person: Person, folder: RunFolder) -> dict[str, Correction]:
    return {name: one for name, one in folder.index.corrections.items() if not _owns_correction(person, one)}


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
