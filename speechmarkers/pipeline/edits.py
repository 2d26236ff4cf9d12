"""Takes edited CHAT files up as versions of a correction.

An edit holds only if it was made to the version that held, so that nobody's work replaces another's unseen.
Every version is kept as a file of its own.
"""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from itertools import chain, count

from speechmarkers import storage
from speechmarkers.corpora.chat_writer import Origin, is_unedited
from speechmarkers.corpora.ids import file_names
from speechmarkers.corpora.listing import mark_as_ours
from speechmarkers.errors import UsageError
from speechmarkers.languages import Language
from speechmarkers.pipeline.ancestry import adopt_old_correction, has_every_edit
from speechmarkers.pipeline.corrections import corrections_register, fits
from speechmarkers.pipeline.index import Correction, Member, Tracked, tag
from speechmarkers.pipeline.run_folder import CORRECTIONS, EXPORT, RunFolder
from speechmarkers.pipeline.transcripts import (
    ChatFile,
    Owners,
    chat_files_in,
    is_as_tracked,
    origin_in,
    read_chat_file,
)

VERSIONS = f"{CORRECTIONS}/versions"


class _Named(IntEnum):
    """How directly the user asked for a file."""

    NOT = 0
    IN_A_FOLDER = 1
    ITSELF = 2
    TO_HOLD = 3


def find_edits(
    folder: RunFolder, language: Language, named: Iterable[str] = (), to_hold: Iterable[str] = ()
) -> "Edits":
    """Changes the index in memory, and no file. `to_hold` are files that hold whatever they conflict with."""
    edits, wanted = Edits(folder, language), dict.fromkeys(_watched(folder), _Named.NOT)
    for place in named:
        if folder.files.stat(place):
            wanted[place] = (
                _Named.TO_HOLD if place.startswith(f"{folder.path}/{VERSIONS}/") else _Named.ITSELF
            )
        elif found := [path for path in chat_files_in(place, folder) if not _is_version(path, folder)]:
            wanted |= dict.fromkeys(found, _Named.IN_A_FOLDER)
        else:
            raise UsageError(f"{place}: no such file, or no .cha file in this folder")
    for file in to_hold:
        if not folder.files.stat(file):
            raise UsageError(f"{file}: no such file")
        wanted[file] = _Named.TO_HOLD
    edits.read_corrections()
    for path in sorted(wanted, key=lambda path: wanted[path] is not _Named.TO_HOLD):
        edits.consider(path, wanted[path])
    return edits


def _watched(folder: RunFolder) -> list[str]:
    """Whatever lies in corrections/ and export/, and the CHAT files that were exported elsewhere."""
    own = [path for name in (CORRECTIONS, EXPORT) for path in chat_files_in(f"{folder.path}/{name}", folder)]
    elsewhere = [
        name for name, one in folder.index.tracked.items() if one.watched and storage.is_absolute(name)
    ]
    return [path for path in own if not _is_version(path, folder)] + list(
        filter(folder.files.reaches, elsewhere)
    )


def _is_version(path: str, folder: RunFolder) -> bool:
    return path.startswith(f"{folder.path}/{VERSIONS}/")


@dataclass
class Edits:
    folder: RunFolder
    language: Language
    notes: list[str] = field(default_factory=list)
    taken: list[str] = field(default_factory=list)
    """The files whose text now holds."""
    _versions: dict[str, bytes] = field(default_factory=dict)
    """By location, the versions that are yet to be written."""
    _current: dict[str, bytes] = field(default_factory=dict)
    """The same for the files in corrections/."""
    _settled: set[str] = field(default_factory=set)
    """The corrections for which the user has said which file holds."""

    def write(self) -> None:
        """The files are recorded first, and a crash at any point leaves the edits to be found again."""
        if not (self._versions or self._current):
            return
        # `_begin` and `_keep` have picked names that nobody else's files have.
        corrections_register(self.folder).claim(
            [*map(self.folder.inside, self._versions | self._current)], ()
        )
        if not self.folder.files.stat(self._path("speechmarkers.txt")):
            mark_as_ours(f"{self.folder.path}/{CORRECTIONS}")
        for files in (self._versions, self._current):
            list(storage.at_once(lambda file: storage.write(*file), files.items()))
        self.folder.files.forget_listings()
        for path in self._current:
            self._track(read_chat_file(path, self.folder), None)
        self.folder.save()

    def read_corrections(self) -> None:
        """A file in corrections/ may have been edited where it is, or deleted."""
        for name, correction in self.folder.index.corrections.items():
            path = self._path(name)
            if not self.folder.files.stat(path):
                if correction.digest:
                    self.notes.append(f"{path} was deleted, so it no longer holds. Its versions are kept.")
                correction.digest = ""
            elif not (correction.versions and correction.digest and self._unchanged(path)):
                file = read_chat_file(path, self.folder)
                file.script(self.language)
                if not correction.versions:
                    adopt_old_correction(name, file, self.folder, self.language)
                self._hold(name, file)
                self._track(file, None)

    def consider(self, path: str, named: _Named) -> None:
        index, inside = self.folder.index, self.folder.inside(path)
        name = inside.removeprefix(f"{CORRECTIONS}/")
        if inside != name and name in index.corrections:
            self._confirm(name, named)
            return
        if not named and self._unchanged(path):
            return
        tracked = index.tracked.get(inside)
        if not (named or tracked or origin_in(path, self.folder) or inside in self._recorded):
            self.notes.append(
                f"Not taken up: {path}: `export` did not write it; name it with `--corrections`."
            )
            return
        file = read_chat_file(path, self.folder)
        if not (origin := self._origin(file, tracked)) or not (member := self.owners.of(origin)):
            cause = (
                f"it corrects {origin.row}, which is not" if origin else "its name is that of no recording"
            )
            if named and not (origin and tag("file", origin.content) in index.erased):
                raise UsageError(f"{path}: {cause} in this run")
            self.notes.append(f"Not taken up: {path}: {cause} in this run.")
            return
        origin = replace(origin, content=origin.content or member.content or "")
        self._weigh(file, origin, member, tracked, named)
        if not _is_version(path, self.folder):
            self._track(file, origin)

    @cached_property
    def owners(self) -> Owners:
        return Owners(self.folder)

    @cached_property
    def _recorded(self) -> set[str]:
        return corrections_register(self.folder).names

    def _weigh(
        self, file: ChatFile, origin: Origin, member: Member, tracked: Tracked | None, named: _Named
    ) -> None:
        name = self._correction_for(origin, member)
        correction = self.folder.index.corrections.get(name or "")
        holding = correction.digest if correction else ""
        same_file = bool(tracked and tracked.origin and tracked.origin.checksum == origin.checksum)
        made_to = tracked.checksum if tracked and same_file and tracked.checksum else origin.checksum
        follows = bool(holding) and made_to == holding
        if named is not _Named.TO_HOLD:
            # Undoing an edit that was taken up is an edit too.
            undone = follows and same_file and bool(file.origin and file.origin.content)
            if not undone and is_unedited(file.text, self.language):
                return
            if not named and tracked and file.checksum == tracked.checksum:
                return
        file.script(self.language)
        name = name or self._begin(origin, member, file.path)
        correction = self.folder.index.corrections[name]
        known = file.checksum in correction.versions
        if named is _Named.TO_HOLD:
            self._settle(name, file)
        elif name in self._settled:
            self._set_aside(name, file)
        elif follows or file.checksum == holding or (not holding and (named or not known)):
            self._hold(name, file)
        elif known:
            if named:
                self.notes.append(
                    f"{file.path} is an earlier version of {self._path(name)}, which still holds; "
                    "`rescore --use-correction` goes back to it."
                )
            return
        elif has_every_edit(file, correction, member, self.folder, self.language):
            self._hold(name, file)
        else:
            raise UsageError(self._conflict(name, file, origin))
        if not holding:
            correction.shelf = origin.content
        if named >= _Named.ITSELF and member.content:
            correction.shelf, correction.channel = member.content, member.recording.channel

    def _conflict(self, name: str, file: ChatFile, origin: Origin) -> str:
        source = self.folder.full(self.folder.index.corrections[name].taken_from)
        newer = self._path(name) if source == self._path(name) else f"{source} (as {self._path(name)})"
        return (
            f"{file.path} and {newer} both correct {origin.row}, and the first was not made from the second. "
            "Nothing was changed. Put all edits into one file, and name it with "
            "`rescore --use-correction FILE`; the other is kept as a version"
        )

    def _confirm(self, name: str, named: _Named) -> None:
        """Naming a correction itself makes it hold for a file that has been replaced."""
        correction = self.folder.index.corrections[name]
        origin = Origin(
            correction.recording, "", "", content=correction.shelf, channel=str(correction.channel or "")
        )
        if named >= _Named.ITSELF and (member := self.owners.of(origin)) and member.content:
            correction.shelf, correction.channel = member.content, member.recording.channel
        if named is _Named.TO_HOLD:
            self._settled.add(name)

    def _origin(self, file: ChatFile, tracked: Tracked | None) -> Origin | None:
        known = tracked.origin if tracked and tracked.origin and tracked.origin.content else None
        if not file.origin:
            return known or self.owners.origin_by_name(file.path)
        if known and not file.origin.content and known.recording == file.origin.recording:
            return replace(file.origin, content=known.content)
        return file.origin

    def _correction_for(self, origin: Origin, member: Member) -> str | None:
        found = {
            name: one
            for name, one in self.folder.index.corrections.items()
            if one.shelf in member.contents and (one.voice or "") == origin.voice and fits(one, member)
        }

        def fit(name: str) -> tuple[bool, ...]:
            one = found[name]
            return bool(one.digest), one.shelf == origin.content, one.recording in member.ids

        return max(found, key=fit, default=None)

    def _begin(self, origin: Origin, member: Member, path: str) -> str:
        """Names a new correction as no file is named, unless its own file lies in corrections/."""
        corrections, chosen = self.folder.index.corrections, origin.row == origin.recording
        row = member.recording.id if chosen else f"{member.recording.id}#{origin.voice}"
        stem, taken = file_names([row])[row], {name.casefold() for name in corrections}
        names = chain([f"{stem}.cha"], (f"{stem}-{number}.cha" for number in count(2)))
        name = next(
            one
            for one in names
            if one.casefold() not in taken and not self.folder.files.stat(self._path(one))
        )
        if path.startswith(self._path("")) and not _is_version(path, self.folder):
            name = path.removeprefix(self._path(""))
        channel = int(origin.channel) if origin.channel.isdecimal() else member.recording.channel
        corrections[name] = Correction(
            member.recording.id, origin.voice or None, chosen, origin.content, channel
        )
        done = self.folder.index.done.get(member.recording.id)
        rows = (one for one in done.speakers if (one.voice or "") == origin.voice) if done else ()
        corrections[name].uncorrected = next(iter(rows), None)
        return name

    def _settle(self, name: str, file: ChatFile) -> None:
        if name in self._settled and file.checksum != self.folder.index.corrections[name].digest:
            raise UsageError(f"{file.path}: another file was named for {self._path(name)} too; name one")
        self._settled.add(name)
        self._hold(name, file)

    def _set_aside(self, name: str, file: ChatFile) -> None:
        if file.checksum not in self.folder.index.corrections[name].versions:
            self.notes.append(f"{file.path} does not hold, and is kept as {self._keep(name, file)}.")

    def _hold(self, name: str, file: ChatFile) -> None:
        correction = self.folder.index.corrections[name]
        went_back = file.checksum in correction.versions
        version = self._keep(name, file)
        if correction.digest == file.checksum:
            return
        correction.digest, correction.taken_from = file.checksum, self.folder.inside(file.path)
        self.taken.append(file.path)
        if file.path != self._path(name):
            self._current[self._path(name)] = storage.read(file.path)
        if went_back:
            self.notes.append(f"Went back to {version}.")
        elif len(correction.versions) > 1:
            self.notes.append(f"Took up {file.path} as {version}, beside its earlier versions.")

    def _keep(self, name: str, file: ChatFile) -> str:
        """Returns the location of its version."""
        versions, folder = self.folder.index.corrections[name].versions, self.folder
        if file.checksum not in versions:
            place = f"{VERSIONS}/{posixpath.splitext(name)[0]}"
            for version in (f"{place}/{number}.cha" for number in count(1)):
                there = folder.files.stat(path := folder.full(version))
                # A version that a crash, or the loss of the index, left unrecorded keeps its number.
                if there and storage.read(path) == storage.read(file.path):
                    break
                if not there and version not in versions.values():
                    self._versions[path] = storage.read(file.path)
                    break
            versions[file.checksum] = version
        return folder.full(versions[file.checksum])

    def _track(self, file: ChatFile, origin: Origin | None) -> None:
        tracked = self.folder.index.tracked.setdefault(self.folder.inside(file.path), Tracked(origin))
        tracked.origin, tracked.checksum = origin or tracked.origin, file.checksum
        tracked.stat = self.folder.files.stat(file.path)
        tracked.digest = self.folder.digest(file.path, remember=False)

    def _unchanged(self, path: str) -> bool:
        return is_as_tracked(path, self.folder.index.tracked.get(self.folder.inside(path)), self.folder)

    def _path(self, name: str) -> str:
        return f"{self.folder.path}/{CORRECTIONS}/{name}"
