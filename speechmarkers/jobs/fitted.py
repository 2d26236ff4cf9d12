"""Keeps the norms and models that were fitted on a run in step with it, for `rescore` and `erase`."""

import logging
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from speechmarkers import storage
from speechmarkers.errors import UsageError
from speechmarkers.finished import Finished
from speechmarkers.learn import stored
from speechmarkers.learn.fingerprint import fingerprint
from speechmarkers.learn.history import History
from speechmarkers.learn.model import MODEL_FILE, Model, model_folder
from speechmarkers.learn.norms import Norms
from speechmarkers.learn.notes import Note, Notes, hashed
from speechmarkers.learn.sheets import drop_rows

_log = logging.getLogger(__name__)
_ERASED = "it was fitted on someone who has been erased from the run"
_FOLDERS_ABOVE = 3
"""How far above the run a moved file is looked for."""

IsTheirs = Callable[[str, str | None], bool]
"""Tells a person's rows by their id and speaker."""


def refit(run: str) -> dict[str, str]:
    """Fits new versions of what is out of date or stale. Gives the new location of each old one.

    What can't be fitted any more, as with too few people left, is logged as a warning and stays as it is.
    """
    notes, renewed = Notes(run), {}
    _follow_moves(notes)
    newest = [note for note in notes.all() if not note.newer]
    for note in sorted(newest, key=lambda note: (note.fitted != "norms", note.location)):
        location = notes.full(note.location)
        try:
            if newer := _renew(notes, note):
                renewed[location] = newer
        except UsageError as error:
            _log.warning("%s could not be fitted again: %s", location, error)
    return renewed


def latest(run: str, location: str) -> str:
    """The newest version of a norms file or a model, which may be the one given."""
    given = model_folder(location)
    if newest := Notes(run).newest(given):
        return newest
    try:
        # Norms are often another run's, which keeps their versions. It may have been moved with them.
        homes = (posixpath.dirname(given), stored.load(given, Norms, even_stale=True).run)
        return next(filter(None, (Notes(home).newest(given) for home in homes)), given)
    except (UsageError, PermissionError):
        return given


@dataclass
class Forgotten:
    stale: list[str] = field(default_factory=list)
    """The norms and models that were fitted on the person."""
    left: dict[str, str] = field(default_factory=dict)
    """By location, why it may still hold them."""
    unfound: list[str] = field(default_factory=list)
    """Those that were fitted on the person, and are no longer where they were stored."""
    failed: bool = False
    """A file was found, and could not be changed."""


def forget(
    run: str, speaker: str, ids: Iterable[str], is_theirs: IsTheirs, dry_run: bool = False
) -> Forgotten:
    """Takes a person out of all predictions, and marks what was fitted on them as stale."""
    notes, result = Notes(run), Forgotten()
    theirs = hashed([speaker], ids)
    if not dry_run:
        History(notes.run).remove(is_theirs)
        storage.remove_unfinished(f"{notes.run}/fitted")
        _follow_moves(notes)
    for note in notes.all():
        fitted_on_them, places = not theirs.isdisjoint(note.whom), _copies(notes, note)
        try:
            if places and not dry_run:
                _clear(places[0], note, is_theirs, fitted_on_them)
        except (OSError, UsageError) as error:
            result.failed = True
            result.left[places[0]] = f"it could not be changed: {getattr(error, 'strerror', None) or error}"
        if fitted_on_them:
            _tell(notes, note, places, result)
            # Their ids leave the index, so a later `erase` knows this note by their name alone.
            note.missed, note.whom = not places, sorted({*note.whom, *hashed([speaker], [])})
            if not dry_run:
                notes.put(note)
    return result


def check_not_erased(run: str, location: str, fitted: Norms | Model) -> None:
    """`erase` can't mark a file that was moved away, but the run still knows it by its stamp."""
    for note in Notes(run).all():
        if note.missed and note.stamp == fitted.stamp:
            raise UsageError(f"{location}: stale, since {_ERASED}; delete it, and fit a new one")


def _clear(location: str, note: Note, is_theirs: IsTheirs, fitted_on_them: bool) -> None:
    if fitted_on_them and (fitted := _at(location, note)) and not fitted.stale:
        fitted.stale, fitted.marks = _ERASED, []
        stored.save(_file(location, note), fitted)
    if note.fitted == "model" and stored.exists(held_out := f"{location}/predictions.csv"):
        storage.remove_unfinished(location)
        drop_rows(held_out, is_theirs)


def _tell(notes: Notes, note: Note, places: list[str], result: Forgotten) -> None:
    if not places:
        result.unfound.append(notes.full(note.location))
    if places and not note.newer and places[0] not in result.left:
        result.stale.append(places[0])
    for copy in places[1:]:
        if (fitted := _at(copy, note)) and not fitted.stale:
            result.left[copy] = f"a copy of {places[0]}, which was fitted on them"


def _copies(notes: Notes, note: Note) -> list[str]:
    """Where the noted file is, by its stamp. In a renamed or copied project, that is near the run."""
    location, nearby = notes.full(note.location), []
    if location == note.location and storage.on_s3(location) == storage.on_s3(notes.run):
        names, folder = location.removeprefix(storage.S3).strip("/").split("/"), notes.run
        for _ in range(_FOLDERS_ABOVE):
            if (folder := folder.rpartition("/")[0]) in ("", "s3:/"):
                break
            nearby += [f"{folder}/{'/'.join(names[start:])}" for start in range(len(names))]
    return [place for place in dict.fromkeys([*nearby, location]) if _at(place, note)]


def _follow_moves(notes: Notes) -> None:
    """Brings the notes up to date with a project folder that has been renamed."""
    everything = notes.all()
    lost = [note for note in everything if not _at(notes.full(note.location), note)]
    moved = {note.location: places[0] for note in lost if (places := _copies(notes, note))}
    for note in everything if moved else ():
        note.newer = note.newer and moved.get(note.newer, note.newer)
        for name in ("labels", "norms"):
            if (file := note.options.get(name)) and not stored.exists(notes.full(file)):
                note.options[name] = next(filter(stored.exists, _moved_alike(file, moved)), file)
        if note.location in moved:
            notes.move(note, moved[note.location])
        else:
            notes.put(note)


def _moved_alike(file: str, moved: dict[str, str]) -> Iterator[str]:
    for old, new in moved.items():
        yield storage.locate(posixpath.relpath(f"/{file}", f"/{old}"), new)


def _renew(notes: Notes, note: Note) -> str | None:
    if not (fitted := _at(notes.full(note.location), note)):
        return None
    options = note.options | {
        name: notes.full(one) for name in ("labels", "norms") if (one := note.options.get(name))
    }
    if options.get("norms"):
        options["norms"] = latest(notes.run, options["norms"])
    if note.missed:
        fitted.stale = _ERASED
    seen = _inputs(Finished(notes.run), options)
    if seen and seen == note.seen and not fitted.stale:
        return None
    job, newer = _job(notes.run, note, options), None
    if fitted.stale or job.stamp != note.stamp:
        newer = job.store(_next_version(notes, note)).path
        note.newer = notes.short(newer)
    note.seen = seen
    notes.put(note)
    return newer


def _job(run: str, note: Note, options: dict[str, Any]) -> Any:
    # scikit-learn takes a second to import, which a run with nothing to refit needn't pay.
    from speechmarkers.jobs.norms import Norming
    from speechmarkers.jobs.train import Training

    return (Norming if note.fitted == "norms" else Training)(run, **options)


def _inputs(run: Finished, options: dict[str, Any]) -> str:
    """Changes whenever anything that a fit reads does. Empty for a run too old to say when its tables do."""
    if not (tables := run.about.get("published")):
        return ""
    files = [
        (file, storage.Files().stat(file)) for name in ("labels", "norms") if (file := options.get(name))
    ]
    return stored.digest(tables, fingerprint(run, ""), files)


def _file(location: str, note: Note) -> str:
    return f"{location}/{MODEL_FILE}" if note.fitted == "model" else location


def _at(location: str, note: Note) -> Norms | Model | None:
    """None if the user has deleted it, or put something else there."""
    file = _file(location, note)
    try:
        found = (
            stored.load(file, Norms, even_stale=True)
            if note.fitted == "norms"
            else stored.load(file, Model, even_stale=True)
        )
    except (UsageError, PermissionError):
        return None
    return found if found.stamp == note.stamp else None


def _next_version(notes: Notes, note: Note) -> str:
    """norms.json is followed by norms.v2.json, and model by model.v2."""
    location = notes.full(note.location)
    suffix = ".json" * (note.fitted == "norms" and location.endswith(".json"))
    stem = location.removesuffix(suffix)
    if numbered := re.fullmatch(r"(.*)\.v(\d+)", stem):
        stem = numbered[1]
    names = (f"{stem}.v{number}{suffix}" for number in count(int(numbered[2]) + 1 if numbered else 2))
    return next(name for name in names if not (stored.exists(name) or storage.listing(name)))
