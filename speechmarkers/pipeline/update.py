"""Brings a run up to date with its recordings, corrections and settings."""

import json
import time
from dataclasses import asdict, dataclass, field
from importlib import metadata

import msgspec

from speechmarkers import storage
from speechmarkers.finished import FORMAT
from speechmarkers.pipeline.corrections import Corrections, store_scripts
from speechmarkers.pipeline.descriptions import as_amended
from speechmarkers.pipeline.entries import Entry, all_entries
from speechmarkers.pipeline.exclusion import clear_shared_work
from speechmarkers.pipeline.execute import Executor
from speechmarkers.pipeline.index import Done, Index, Member, Summary
from speechmarkers.pipeline.local_runner import LocalRunner
from speechmarkers.pipeline.publish import Mapper, publish
from speechmarkers.pipeline.ray_runner import RayRunner
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.roster import note_content
from speechmarkers.pipeline.routes import versions
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.sources import REASONS, Source, analyse_all, done_of, find_source, recipe_of
from speechmarkers.pipeline.stages import Context

_WAVE = 5000
"""Recordings that are in hand at once, which bounds the driver's memory."""
_NAMED_CHANGES = 3
"""More stages or scores than this, as after an upgrade, are counted and not named."""


@dataclass
class Plan:
    recipe: str
    todo: list[tuple[Member, Source]] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)
    """By id, why each of those must be done."""
    failed: list[tuple[Member, Source]] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    """The files that are out of reach, of recordings that were named."""


def plan(folder: RunFolder, context: Context, named: set[str] | None) -> Plan:
    """What there is to do. The files of a recording that isn't `named` are not looked at; None names all."""
    index, found = folder.index, Plan(recipe_of(context))
    changed, corrections = _what_changed(index, context), Corrections(index)
    for member in index.active:
        recording = as_amended(member, index)
        done = index.done.get(recording.id)
        if named is not None and recording.id not in named and done:
            known = Source(recording, done.facets[0], folder.known_digest(recording.turns or ""))
            known.corrections = corrections.of(member)
            if known.facets(found.recipe) == done.facets:
                continue
        source = find_source(recording, folder, member.scored)
        if source.error:
            found.failed.append((member, source))
            continue
        note_content(member, source.digest)
        source.corrections = corrections.of(member)
        found.gone += [source.gone] if source.gone else []
        facets = source.facets(found.recipe)
        if not (done and done.facets == facets):
            found.todo.append((member, source))
            found.reasons[recording.id] = _reason(done, facets, changed)
    return found


def update(folder: RunFolder, execute: Executor, run: Run, named: set[str] | None) -> None:
    index, context = folder.index, execute.context
    work = plan(folder, context, named)
    run.redone = work.reasons
    earlier = index.settings, index.models, index.versions, index.recipe
    index.settings, index.models = msgspec.to_builtins(context.config), context.models
    index.versions, index.recipe = versions(context.config), work.recipe
    for at in range(0, len(work.todo), _WAVE):
        folder.save()
        wave = work.todo[at : at + _WAVE]
        count = f" ({at // _WAVE + 1} of {-(-len(work.todo) // _WAVE)})" if len(work.todo) > _WAVE else ""
        store_scripts([source for _, source in wave], folder, context)
        analyse_all([source for _, source in wave], execute, count)
        _remember(wave, index, run)
    _remember(work.failed, index, run)
    if run.outdated and not any(done.facets[-1] == work.recipe for done in index.done.values()):
        # Nothing could be redone, so the run is still what its earlier settings made it.
        index.settings, index.models, index.versions, index.recipe = earlier
    if work.gone:
        run.notes.append(
            f"Files out of reach, whose rows are kept: {len(work.gone)}, such as {work.gone[0]}."
        )
    run.notes += Corrections(index).unused()
    run.stages = dict(execute.tallies)
    republish(folder, run, execute.runner.map)
    clear_shared_work(folder)


def republish(folder: RunFolder, run: Run, mapper: Mapper) -> None:
    """Makes the tables say what the index says."""
    forget_unused_files(folder.index)
    entries = all_entries(folder.index)
    _summarise(run, entries, publish(entries, folder, mapper))
    folder.save()


def forget_unused_files(index: Index) -> None:
    recordings = [*index.recordings, *(said for intake in index.intakes for said in intake.said.values())]
    used = {file for one in recordings for file in (one.path, one.turns)}
    index.files = {file: known for file, known in index.files.items() if file in used}


def _reason(done: Done | None, facets: tuple[str, ...], changed: str) -> str:
    if not done:
        return "new"
    reason = next(why for why, old, new in zip(REASONS, done.facets, facets, strict=True) if old != new)
    return changed if reason == REASONS[-1] and changed else reason


def _remember(sources: list[tuple[Member, Source]], index: Index, run: Run) -> None:
    for member, source in sources:
        id = member.recording.id
        member.error, member.failed_rows = None, []
        member.scored = member.scored or any(not error for _, error in source.speakers)
        if done := done_of(source, index.recipe):
            index.done[id] = done
        elif source.gone and id in index.done and index.done[id].facets[0] == source.digest:
            run.outdated[id] = (
                f"{run.redone.pop(id)}, but {source.gone} is out of reach; its earlier row is kept"
            )
        else:
            index.done.pop(id, None)
            member.error, member.failed_rows = source.error, source.speakers


def _what_changed(index: Index, context: Context) -> str:
    now, settings = versions(context.config), msgspec.to_builtins(context.config)
    names = [
        f"the setting {name}"
        for name in settings
        if name != "models" and index.settings.get(name, settings[name]) != settings[name]
    ]
    names += [f"the {job} model" for job, model in context.models.items() if index.models.get(job) != model]
    for kind, earlier in index.versions.items():
        changed = [name for name, version in now[kind].items() if earlier.get(name) != version]
        if len(changed) > _NAMED_CHANGES:
            names.append(f"{len(changed)} {kind}")
        else:
            names += [f"the {kind[:-1]} {name}" for name in changed]
    return f"{', '.join(names)} changed" if names else ""


def _summarise(run: Run, entries: list[Entry], summaries: list[Summary]) -> None:
    lengths = {}
    for entry, summary in zip(entries, summaries, strict=True):
        if summary.error:
            run.failed[entry.id] = summary.error
            run.redone.pop(entry.recording.id, None)
            continue
        run.ok.append(entry.id)
        lengths[entry.recording.id] = summary.seconds
        if entry.speaker and not entry.speaker.chosen:
            run.voices[entry.id] = (summary.first_heard, summary.first_words)
        elif summary.warning:
            run.warnings[entry.id] = summary.warning
    run.audio_seconds = sum(lengths.values())


def describe(run: Run, folder: RunFolder, runner: LocalRunner | RayRunner, started: float) -> None:
    """Writes run.json."""
    description = {
        "format": FORMAT,
        # None when run from a working directory, as under `ray job submit`.
        "speechmarkers": next(
            (found.version for found in metadata.distributions(name="speechmarkers")), None
        ),
        "runner": runner.name,
        "settings": folder.index.settings,
        "models": {job: asdict(model) for job, model in folder.index.models.items()},
        "versions": folder.index.versions,
        "published": folder.index.published,
        "counts": {
            "ok": len(run.ok),
            "failed": len(run.failed),
            "audio_seconds": round(run.audio_seconds, 2),
        },
        "seconds": round(time.perf_counter() - started, 2),
        "pools": runner.plan,
        "stages": {
            name: asdict(tally) | {"times_real_time": round(tally.audio_seconds / (tally.seconds or 1), 1)}
            for name, tally in run.stages.items()
        },
    }
    storage.write(f"{folder.path}/run.json", json.dumps(description, indent=2) + "\n")
