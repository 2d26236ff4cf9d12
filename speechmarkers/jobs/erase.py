"""Takes one participant out of a run, for good.

It loads no model, lists no input and redoes no work, so nothing that is amiss elsewhere can stop it. Their
name leaves the index last, so that a call which is cut short can be made again.
"""

import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field

from speechmarkers import storage
from speechmarkers.adapt.tuned import mark
from speechmarkers.config import Runner
from speechmarkers.errors import UsageError
from speechmarkers.jobs.follow_up import Wanted, follow_up
from speechmarkers.jobs.opening import open_to_change
from speechmarkers.jobs.session import note_tuned_models, pick_runner, result_for
from speechmarkers.pages.folder import Folder
from speechmarkers.pages.wording import counted
from speechmarkers.people import person_key
from speechmarkers.pipeline.corrections import corrections_register
from speechmarkers.pipeline.execute import start_runner
from speechmarkers.pipeline.forgetting import keep_out, retire, strike_out
from speechmarkers.pipeline.leftovers import find_leftovers, remember_leftover
from speechmarkers.pipeline.local_runner import LocalRunner
from speechmarkers.pipeline.person import Person
from speechmarkers.pipeline.publish import withdraw
from speechmarkers.pipeline.ray_runner import RayRunner
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.run_folder import INDEX, RunFolder, read_run
from speechmarkers.pipeline.traces import Traces, copies_of_tables, corrections_with_other_voices, find_traces
from speechmarkers.pipeline.update import describe, republish

_OUR_UPLOAD = re.compile(r"(store|report|export|predictions)/.*|[a-z_]+\.(parquet|csv)")
"""The files of a run that can be large enough for S3 to take them in parts."""
_EXPORT_OUT_OF_REACH = "its folder is out of reach; if that was moved or unplugged, delete the file there"
_AN_EXPORT = "an exported file"
"""Stands for its path in the index, since that may name the person."""


@dataclass
class Erasure(Run):
    """`ok` and `failed` are the rows that remain. It is complete if nothing is `left`."""

    erased: list[str] = field(default_factory=list)
    """The ids of their recordings, pruned ones included."""
    spellings: list[str] = field(default_factory=list)
    """Every spelling of their name that the run had."""
    deleted: list[str] = field(default_factory=list)
    """Their corrections and exported files."""
    stale: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)
    """By location, what may still hold them, and why."""
    unchecked: dict[str, str] = field(default_factory=dict)
    """What of that `erase` can't check. It stays in `left` until a call has `confirm`."""
    dry_run: bool = False

    def __str__(self) -> str:
        erased, deleted, left = ("Erased", "Deleted", "Left")
        if self.dry_run:
            erased, deleted, left = ("Would erase", "Would delete", "Would be left")
        lines = (
            [f"Speaker, as the run spells it: {', '.join(map(repr, self.spellings))}."]
            if self.spellings
            else []
        )
        ids = f": {', '.join(self.erased)}" if self.erased else ""
        lines.append(f"{erased} {counted(len(self.erased), 'recording')}{ids}.")
        lines += [f"{deleted}: {file}" for file in self.deleted]
        lines += [
            f"{'Would be stale' if self.dry_run else 'Stale'}, until `rescore` refits it: {one}"
            for one in self.stale
        ]
        lines += [*self.notes, *(f"{left}: {file}: {why}." for file, why in self.left.items())]
        if self.unchecked:
            lines.append(f"{len(self.unchecked)} of these can't be checked; once dealt with, pass --confirm.")
        if self.dry_run:
            return "\n".join([*lines, "Nothing was changed."])
        if self.left:
            return "\n".join(
                [*lines, "The erasure is not complete. Deal with what is left, and erase again."]
            )
        return "\n".join([*lines, "The run holds nothing more of them. Its input files were not touched."])


def erase(
    run: storage.Given,
    speaker: str,
    *,
    dry_run: bool = False,
    confirm: bool = False,
    runner: Runner | None = None,
    progress: bool = True,
) -> Erasure:
    """`speaker` may also be the id of a recording that has none. The input files are not touched.

    With `confirm` the user vouches for what can't be checked, such as a model whose folder is gone.
    """
    runner, result = pick_runner(runner), Erasure(result_for(run).path, dry_run=dry_run)
    with nullcontext(read_run(run)) if dry_run else open_to_change(run) as folder:
        (person := Person(speaker, folder.index)).check_known()
        report = Folder(folder.path)
        traces = find_traces(person, folder, report.other_files())
        _describe(result, person, traces, folder)
        if dry_run:
            _forget_fitted(result, person, folder)
            _settle_unchecked(result, person, confirm)
        else:
            _Eraser(person, folder, result, confirm).erase(traces, report, runner, progress)
        for file in copies_of_tables(person, folder):
            result.left[file] = "it is a copy of a table, with their rows; take those out, or delete it"
    return result


def _describe(result: Erasure, person: Person, traces: Traces, folder: RunFolder) -> None:
    result.erased = [member.recording.id for member in person.members.values() if member.recording.id]
    result.spellings = person.spellings
    result.deleted = [
        one
        for one in dict.fromkeys(traces.files)
        if not one.startswith(f"{folder.store}/") and folder.files.stat(one)
    ]
    result.left = (
        dict.fromkeys(find_leftovers(folder.index, person.tag), "it is still there; delete it") | traces.left
    )
    result.unchecked = dict.fromkeys(traces.out_of_reach, _EXPORT_OUT_OF_REACH)
    for file in corrections_with_other_voices(person, folder):
        result.unchecked[file] = (
            "it corrects someone else in the same recording, and has other speakers' words; if any are "
            "theirs, put `www` in their place, here and in its exports"
        )
    result.notes += [f"No longer there: {file}. If it was moved, delete it." for file in traces.missing]
    for member in person.same_speech():
        result.left[member.recording.file] = (
            f"the run has the same speech as {member.recording.id}, under another speaker; "
            "erase that one too, or correct the sheet"
        )
    result.notes += [
        f"Kept: {one.recording.id}, which once had this speaker, and has another now."
        for one in person.renamed()
    ]
    with suppress(UsageError, OSError):
        note_tuned_models(folder.index, folder.index.models)
    marks = {mark(name) for name in [person.name, person_key(person.name), *person.spellings]}
    for model, heard in folder.index.tuned.items():
        if marks.intersection(heard):
            _name_recogniser(result, model)


def _name_recogniser(result: Erasure, model: str) -> None:
    if storage.subfolders(model):
        result.left[model] = "this recogniser was fine-tuned on them; delete it, and train one without them"
    else:
        result.unchecked[model] = (
            "this recogniser was fine-tuned on them, and is no longer there; if it was moved, delete it"
        )


def _forget_fitted(result: Erasure, person: Person, folder: RunFolder) -> bool:
    """False if a file that holds them could not be changed."""
    # learn/ imports pandas, which a run with neither predictions nor anything fitted does without.
    there = {one.rpartition("/")[2] for one in storage.subfolders(folder.path)}
    if there.isdisjoint(["fitted", "predictions", "predictions.parquet", "predictions.csv"]):
        return True
    from speechmarkers.jobs.fitted import forget

    ids = [id for id in person.ids if person.owns_row(id, None)]
    forgotten = forget(folder.path, person.name, ids, person.owns_row, result.dry_run)
    result.stale, result.left = forgotten.stale, result.left | forgotten.left
    for location in forgotten.unfound:
        result.unchecked[location] = (
            "it was fitted on them, and is no longer there; if it was moved, delete it"
        )
    return not forgotten.failed


def _settle_unchecked(result: Erasure, person: Person, confirm: bool) -> None:
    """Deleting can't be told from moving, so what was not found is left until it is found or confirmed."""
    unchecked = person.index.unchecked
    earlier = unchecked.get(person.tag, {})
    if person.tag in unchecked and not person.members:
        # Whatever has vanished since the first call was found then, and marked as stale or named.
        result.unchecked = {}
    found = {*result.left, *result.stale}
    result.unchecked |= {place: why for place, why in earlier.items() if place not in found}
    if confirm:
        result.notes += [f"Confirmed as dealt with: {place}" for place in result.unchecked]
        result.unchecked = {}
    result.left |= result.unchecked
    unchecked[person.tag] = {
        _AN_EXPORT if why == _EXPORT_OUT_OF_REACH else place: why for place, why in result.unchecked.items()
    }


@dataclass
class _Eraser:
    person: Person
    folder: RunFolder
    result: Erasure
    confirm: bool
    failed: bool = False
    has_tables: bool = False

    def erase(self, traces: Traces, report: Folder, runner: Runner, progress: bool) -> None:
        person, folder, had_report = self.person, self.folder, report.exists
        keep_out(person, folder, traces)
        for file in [*traces.outside, *traces.kept_by_user]:
            remember_leftover(folder.index, person.tag, file)
        dropped = retire(person, folder)
        self.result.notes += [f"No longer an input, since it held only them: {one}" for one in dropped]
        # On a full disk this fails, and the deleting that follows makes room for it.
        with suppress(OSError):
            folder.save()
        self._delete(traces, report)
        with self._step(f"{folder.path}/fitted"):
            self.failed |= not _forget_fitted(self.result, person, folder)
        _settle_unchecked(self.result, person, self.confirm)
        with closing(start_runner(runner, progress)) as machines:
            with self._step(f"{folder.path}/*.parquet, *.csv"):
                self._write_tables(machines)
            if had_report:
                with self._step(report.path):
                    self._write_report(machines)
        with self._step(f"{folder.store}/{INDEX}"):
            if not self.failed:
                strike_out(person, folder)
            folder.save()
        if self.failed:
            self.result.left.setdefault(f"{folder.store}/{INDEX}", "it names them until all the rest is gone")
        self.result.deleted = [file for file in self.result.deleted if file not in self.result.left]

    def _delete(self, traces: Traces, report: Folder) -> None:
        folder = self.folder
        for shelf in traces.shelves:
            with self._step(shelf):
                storage.remove_folder(shelf)
        for file in traces.files:
            with self._step(file):
                storage.remove([file])
        with self._step(report.path):
            report.remove_pages(self.person.is_in_name)
        with self._step(folder.path):
            corrections_register(folder).remove(map(folder.inside, traces.files))
            storage.remove_empty_folders(folder.path, traces.files)
        # Listing unfinished uploads takes a right that nothing else needs.
        with suppress(PermissionError):
            storage.abort_uploads(folder.path, lambda file: bool(_OUR_UPLOAD.fullmatch(folder.inside(file))))
        for place in {file.rpartition("/")[0] for file in traces.outside}:
            with self._step(place):
                storage.remove_unfinished(place)

    def _write_tables(self, machines: LocalRunner | RayRunner) -> None:
        """Tables that can't be written anew are deleted, since they hold the person."""
        started = time.perf_counter()
        try:
            republish(self.folder, self.result, machines.map)
            describe(self.result, self.folder, machines, started)
        except BaseException:
            withdraw(self.folder)
            self.result.notes.append("The tables were deleted; `rescore` writes them again.")
            raise
        self.has_tables = True

    def _write_report(self, machines: LocalRunner | RayRunner) -> None:
        """Any page may show the person, so a report that can't be written anew is deleted."""
        self.folder.index.reported, written = "", Run(self.result.path)
        try:
            if not self.has_tables:
                raise UsageError("the tables are missing")
            follow_up(self.folder, machines.map, written, Wanted(predictions=False))
        except (UsageError, OSError) as error:
            Folder(self.folder.path).remove_pages(lambda _: True)
            self.result.notes.append(f"The report was deleted, since it could not be written again: {error}")
        self.result.report = written.report

    @contextmanager
    def _step(self, place: str) -> Iterator[None]:
        """One step that fails must not keep the others from deleting what they can."""
        try:
            yield
        except (OSError, UsageError) as error:
            self.failed = True
            self.result.left[place] = getattr(error, "strerror", None) or str(error)
