"""Takes one participant out of a run, for good."""

from dataclasses import replace

from speechmarkers import storage
from speechmarkers.config import Runner, load_config
from speechmarkers.errors import UsageError
from speechmarkers.jobs.follow_up import Wanted
from speechmarkers.jobs.session import bring_up_to_date, pick_runner, result_for
from speechmarkers.pipeline.corrections import CORRECTIONS
from speechmarkers.pipeline.entries import finished_entries
from speechmarkers.pipeline.index import Index, tag
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.roster import as_amended
from speechmarkers.pipeline.run_folder import RunFolder, open_run
from speechmarkers.records import Recording


def erase(run: storage.Given, speaker: str, *, runner: Runner | None = None, progress: bool = True) -> Run:
    """`speaker` may also be the id of a recording that has none. The audio files are not touched."""
    from speechmarkers.jobs.fitted import forget

    runner, result = pick_runner(runner), result_for(run)
    with open_run(run) as folder:
        index, person = folder.index, tag("speaker", speaker)
        amended = [as_amended(one, index) for one in index.recordings]
        theirs = [
            one
            for one in amended
            if (tag("speaker", one.speaker) == person if one.speaker else one.id == speaker)
        ]
        marks = {person, *(tag("id", one.id) for one in theirs)}
        shelves = [
            shelf
            for shelf, owners in index.owners.items()
            if owners & (marks | {tag("id", speaker)} - {tag("id", one.id) for one in amended if one.speaker})
        ]
        if not (theirs or shelves or person in index.erased):
            raise UsageError(f"{folder.path}: no recording has the speaker {speaker!r}")
        owners = marks.union(*(index.owners[shelf] for shelf in shelves)) - {
            tag("id", one.id) for one in amended if one not in theirs
        }
        # Deleting comes first, so that a call which is cut short can be made again.
        for shelf in shelves:
            storage.remove_folder(f"{folder.store}/{shelf}")
        _remove_files(folder, owners)
        stale = forget(folder.path, speaker, _rows(folder, {one.id for one in theirs}))
        _strike_out(index, person, theirs, amended, set(shelves), owners)
        result.notes += [
            f"Erased {len(theirs)} recording{'s' * (len(theirs) != 1)}.",
            *(f"Stale, until `rescore` refits it: {file}" for file in stale),
        ]
        report = bool(folder.files.stat(f"{folder.path}/report/index.html"))
        settings = load_config(earlier=index.settings)
        return bring_up_to_date(folder, settings, result, runner, progress, Wanted(report), named=set())


def _rows(folder: RunFolder, ids: set[str]) -> list[str]:
    """With those of their voices."""
    return [*ids, *(entry.id for entry in finished_entries(folder.index) if entry.recording.id in ids)]


def _remove_files(folder: RunFolder, owners: set[str]) -> None:
    """Their corrections and exported files, and the workbook, which holds everyone."""
    index = folder.index
    corrected = [name for name, one in index.corrections.items() if tag("id", one.recording) in owners]
    exported = [name for name, owner in index.exported.items() if not owner or owner in owners]
    files = [
        *(f"{folder.path}/{CORRECTIONS}/{name}" for name in corrected),
        *(storage.locate(name, folder.path) for name in exported),
    ]
    storage.remove(file for file in files if file.startswith(f"{folder.path}/") and folder.files.stat(file))
    for name in exported:
        index.seen.pop(name, None)
        del index.exported[name]
    for file in files:
        index.files.pop(file, None)


def _strike_out(
    index: Index,
    person: str,
    theirs: list[Recording],
    everyone: list[Recording],
    shelves: set[str],
    owners: set[str],
) -> None:
    ids = {one.id for one in theirs}
    shared = {file for one in everyone if one.id not in ids for file in (one.path, one.turns)}
    files = {file for one in theirs for file in (one.path, one.turns) if file} - shared
    files |= {file for file, (*_, digest) in index.files.items() if digest in shelves} - shared
    in_use = {index.files[file][2] for file in shared if file in index.files}
    index.erased |= {
        person,
        *(tag("file", shelf) for shelf in shelves - in_use),
        *(tag("path", file) for file in files),
    }
    for intake in index.intakes:
        intake.recordings = [one for one in intake.recordings if one.id not in ids]
        if intake.call:
            inputs = tuple(one for one in intake.call.inputs if one not in files)
            intake.call = replace(intake.call, inputs=inputs) if inputs else None
    index.files = {file: known for file, known in index.files.items() if file not in files}
    index.owners = {shelf: tags for shelf, tags in index.owners.items() if shelf not in shelves}
    index.corrections = {name: one for name, one in index.corrections.items() if one.shelf not in shelves}
    index.done = {name: done for name, done in index.done.items() if done.facets[0] not in shelves}
    index.choices = {name: voice for name, voice in index.choices.items() if tag("id", name) not in owners}
    index.labels["id"] = {
        name: row for name, row in index.labels.get("id", {}).items() if tag("id", name) not in owners
    }
    index.labels.get("speaker", {}).pop(person, None)
