"""When a project's folder is renamed or moved, the files around its run move with it."""

import json
import posixpath
from contextlib import suppress
from dataclasses import replace

from speechmarkers import storage
from speechmarkers.pipeline.index import Index, Intake


def follow_move(index: Index, run: str) -> None:
    """Looks for what the index names outside the run at the same place from the run's new folder."""
    home = index.home or (_home_by_the_report(run) if index.members else run)
    index.home = run
    if home == run:
        return
    move = _Move(home, run)
    index.applied = {name: move.if_gone(location) for name, location in index.applied.items()}
    index.tuned = {move.if_gone(location): marks for location, marks in index.tuned.items()}
    index.tracked = {move.if_there(name): tracked for name, tracked in index.tracked.items()}
    index.leftovers += [replace(one, root=move.of(one.root)) for one in index.leftovers]
    for intake in index.intakes:
        _follow_inputs(intake, index, move)
    for job, model in index.models.items():
        if model.source == "folder" and index.settings["models"].get(job) == model.name:
            index.settings["models"][job] = move.if_gone(model.name)


def _home_by_the_report(run: str) -> str:
    """Before format 3 only the report knew where the run had been."""
    try:
        return posixpath.dirname(json.loads(storage.read(f"{run}/report/manifest.json"))["places"][0])
    except (OSError, ValueError, KeyError, TypeError, IndexError):
        return run


def _follow_inputs(intake: Intake, index: Index, move: "_Move") -> None:
    """Only if one of its files is there with the size that it had, since `../in` may be another study's."""
    if not (intake.call and any(_came_along(said.file, index, move) for said in intake.said.values())):
        return
    inputs = tuple(map(move.if_gone, intake.call.inputs))
    if inputs == intake.call.inputs:
        return
    turns = intake.call.turns and move.if_gone(intake.call.turns)
    intake.call = replace(intake.call, inputs=inputs, turns=turns)

    def followed(file: str) -> str:
        if not file or move.reaches(file):
            return file
        if file in index.files:
            index.files.setdefault(move.of(file), index.files[file])
        return move.of(file)

    for serial, said in intake.said.items():
        intake.said[serial] = replace(
            said, path=followed(said.path), turns=said.turns and followed(said.turns)
        )


def _came_along(file: str, index: Index, move: "_Move") -> bool:
    known = index.files.get(file)
    return bool(
        known
        and move.reaches(move.of(file))
        and (stat := move.files.stat(move.of(file)))
        and stat.size == known[0]
    )


class _Move:
    def __init__(self, old: str, new: str) -> None:
        self.old, self.new, self.files = old, new, storage.Files()

    def of(self, location: str) -> str:
        """Where it would be if it had moved with the run."""
        if not storage.is_absolute(location) or storage.on_s3(location) != storage.on_s3(self.old):
            return location
        relative = posixpath.relpath(*(f"/{one.removeprefix(storage.S3)}" for one in (location, self.old)))
        moved = storage.locate(relative, self.new)
        return location if moved.startswith(f"{storage.S3}.") else moved

    def if_there(self, file: str) -> str:
        """In a copy of a project, the copy of an export goes before the original."""
        if not storage.is_absolute(file):
            return file
        return self.of(file) if self.reaches(self.of(file)) else file

    def reaches(self, file: str) -> bool:
        return self._bucket_allows(file) and self.files.reaches(file)

    def if_gone(self, location: str) -> str:
        if not storage.is_absolute(location) or self._exists(location):
            return location
        return self.of(location) if self._exists(self.of(location)) else location

    def _exists(self, location: str) -> bool:
        with suppress(PermissionError):
            return self.reaches(location) or (
                self._bucket_allows(location) and bool(storage.subfolders(location))
            )
        return False

    def _bucket_allows(self, location: str) -> bool:
        """A guessed place is never in another bucket than the run's, and a local run asks no server."""
        return not storage.on_s3(location) or location.split("/")[:3] == self.new.split("/")[:3]
