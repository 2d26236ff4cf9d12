"""Keeps erased people out of a run, and their names out of its list of inputs."""

from collections.abc import Iterable
from dataclasses import replace

from speechmarkers import storage
from speechmarkers.pipeline.descriptions import as_amended
from speechmarkers.pipeline.identity import content_of
from speechmarkers.pipeline.index import Correction, Intake, Member, is_erased, tag
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.store import Shelf
from speechmarkers.records import Recording


def stays_out(recording: Recording, holders: list[Member], folder: RunFolder) -> bool:
    """The erased are known by their name, by their file's content, or with no name by its path.

    `holders` are the members that have the same file.
    """
    index, erased = folder.index, folder.index.erased
    if not erased:
        return False
    by_name = is_erased(recording.speaker, index)
    if (by_name or not recording.speaker) and row_tag(recording) in erased:
        return True
    if holders:
        # A row that the run holds is let through to learn whose it is, and is pruned afterwards.
        held = (as_amended(member, index) for member in holders)
        return by_name and not any(one.id == recording.id or not one.speaker for one in held)
    if by_name:
        # A folder that holds the same file, or a copy, names no speaker.
        if (path := tag("path", recording.file)) not in erased:
            erased.update([path, tag("unnamed", content_of(recording.file, folder) or path)])
        return True
    if not recording.speaker and tag("path", recording.file) in erased:
        return True
    content = content_of(recording.file, folder) or ""
    return tag("file", content) in erased or (not recording.speaker and tag("unnamed", content) in erased)


def forget_inputs(intake: Intake, erased: list[Recording]) -> list[str]:
    """Drops the inputs that lead only to erased recordings, since a path may name a person. Returns them."""
    if not (intake.call and erased):
        return []
    only_theirs = _places(erased) - _places(list(intake.said.values()))
    dropped = [one for one in intake.call.inputs if one in only_theirs or not intake.said]
    inputs = tuple(one for one in intake.call.inputs if one not in dropped)
    turns = None if intake.call.turns in only_theirs else intake.call.turns
    intake.call = replace(intake.call, inputs=inputs, turns=turns) if inputs else None
    return dropped


def row_tag(recording: Recording) -> str:
    """Keeps an erased row out where its file stays in the run for someone else."""
    return tag("row", f"{recording.file} {recording.id}")


def shared_tag(content: str) -> str:
    """Marks a file that holds an erased person, and stays in the run for someone else."""
    return tag("shared", content)


def spare_work(
    folder: RunFolder, contents: Iterable[str], members: Iterable[Member], corrections: Iterable[Correction]
) -> list[str]:
    """The stored work on those contents, but for these members' results and these corrections' scripts."""
    needed = {f"{one.shelf}/{one.script}" for one in corrections}
    for member in members:
        done = folder.index.done.get(member.recording.id)
        rows = done.speakers if done else [speaker for speaker, _ in member.failed_rows]
        needed.update(speaker.result for speaker in rows)
    names = (
        f"{content}/{name}" for content in contents for name in Shelf(f"{folder.store}/{content}").names()
    )
    return [f"{folder.store}/{name}" for name in names if name not in needed]


def clear_shared_work(folder: RunFolder) -> None:
    """Redoing a row stores work on its whole file, in which an erased person may speak too."""
    index = folder.index
    contents = {one.content for one in index.active if one.content} if index.erased else set()
    if shared := [content for content in contents if shared_tag(content) in index.erased]:
        storage.remove(spare_work(folder, shared, index.active, index.corrections.values()))


def _places(recordings: list[Recording]) -> set[str]:
    """Their files, and every folder above those."""
    places = set()
    for place in (file for one in recordings for file in (one.path, one.turns)):
        while place and place not in places:
            places.add(place)
            place = place.rpartition("/")[0]
    return places
