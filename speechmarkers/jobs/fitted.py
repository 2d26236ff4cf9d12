"""Keeps the norms and models that were fitted on a run in step with it, for `rescore` and `erase`."""

import logging
import posixpath
import re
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


def refit(run: str) -> dict[str, str]:
    """Fits new versions of what is out of date or stale. Gives the new location of each old one.

    What can't be fitted any more, as with too few people left, is logged as a warning and stays as it is.
    """
    notes, renewed = Notes(run), {}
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


def forget(run: str, speaker: str, ids: list[str]) -> list[str]:
    """Takes a person out of all predictions. Gives the locations of what that makes stale."""
    notes, stale = Notes(run), []
    ids = [*ids, *History(notes.run).remove(speaker, ids)]
    theirs = hashed([speaker], ids)
    for note in notes.all():
        location, fitted = notes.full(note.location), _in_place(notes, note)
        if isinstance(fitted, Model) and stored.exists(held_out := f"{location}/predictions.csv"):
            drop_rows(held_out, "id", ids)
            drop_rows(held_out, "speaker", [speaker])
        if theirs.isdisjoint(note.whom):
            continue
        if fitted:
            fitted.stale, fitted.marks = "it was fitted on someone who has been erased from the run", []
            stored.save(_file(notes, note), fitted)
            stale.append(location)
        else:
            _log.warning("%s was fitted on them, but is no longer there; delete any copy of it", location)
        note.whom = sorted(set(note.whom) - theirs)
        notes.put(note)
    return stale


def _renew(notes: Notes, note: Note) -> str | None:
    if not (fitted := _in_place(notes, note)):
        return None
    options = note.options | {
        name: notes.full(one) for name in ("labels", "norms") if (one := note.options.get(name))
    }
    if options.get("norms"):
        options["norms"] = latest(notes.run, options["norms"])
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


def _file(notes: Notes, note: Note) -> str:
    return notes.full(note.location) + f"/{MODEL_FILE}" * (note.fitted == "model")


def _in_place(notes: Notes, note: Note) -> Norms | Model | None:
    """None if the user has deleted it, or put something else there."""
    file = _file(notes, note)
    try:
        found = (
            stored.load(file, Norms, even_stale=True)
            if note.fitted == "norms"
            else stored.load(file, Model, even_stale=True)
        )
    except UsageError:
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
