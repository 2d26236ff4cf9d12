"""Brings a run up to date with its recordings, corrections and settings."""

import json
import time
from dataclasses import asdict
from importlib import metadata

import msgspec

from speechmarkers import storage
from speechmarkers.finished import FORMAT
from speechmarkers.pipeline import corrections
from speechmarkers.pipeline.entries import Entry, entries_of
from speechmarkers.pipeline.execute import Executor
from speechmarkers.pipeline.index import Index, Summary
from speechmarkers.pipeline.publish import publish
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.roster import as_amended, tags
from speechmarkers.pipeline.routes import versions
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.sources import REASONS, Source, analyse_all, done_of, find_source, recipe_of
from speechmarkers.pipeline.stages import Context

_WAVE = 5000
"""Recordings that are in hand at once, which bounds the driver's memory."""


def update(folder: RunFolder, execute: Executor, run: Run, named: set[str]) -> None:
    """A recording that isn't `named` in this call stands even if its file is gone."""
    index, context = folder.index, execute.context
    sources = [find_source(as_amended(one, index), folder, one.id not in named) for one in index.recordings]
    corrections.attach(sources, folder, context)
    recipe, changed, todo = recipe_of(context), _what_changed(index, context), []
    for source in (source for source in sources if not source.error):
        index.owners.setdefault(source.digest, set()).update(tags(source.recording))
        done, facets = index.done.get(source.recording.id), source.facets(recipe)
        if done and done.facets == facets:
            source.speakers = [(speaker, None) for speaker in done.speakers]
            continue
        todo.append(source)
        reason = (
            next(why for why, old, new in zip(REASONS, done.facets, facets, strict=True) if old != new)
            if done
            else "new"
        )
        run.redone[source.recording.id] = changed if reason == REASONS[-1] and changed else reason
    index.settings, index.models = msgspec.to_builtins(context.config), context.models
    for at in range(0, len(todo), _WAVE):
        folder.save()
        count = f" ({at // _WAVE + 1} of {-(-len(todo) // _WAVE)})" * (len(todo) > _WAVE)
        analyse_all(wave := todo[at : at + _WAVE], execute, count)
        _remember(wave, index, recipe)
    _remember([source for source in sources if source.error], index, recipe)
    index.done = {
        one.recording.id: index.done[one.recording.id] for one in sources if one.recording.id in index.done
    }
    index.held &= {source.recording.id for source in sources}
    entries = entries_of((source.recording, source.speakers, source.error) for source in sources)
    _summarise(run, entries, publish(entries, folder, execute))
    index.versions, run.stages = versions(context.config), dict(execute.tallies)
    folder.save()


def _remember(sources: list[Source], index: Index, recipe: str) -> None:
    for source in sources:
        if any(not error for _, error in source.speakers):
            index.held.add(source.recording.id)
        if done := done_of(source, recipe):
            index.done[source.recording.id] = done
        else:
            index.done.pop(source.recording.id, None)


def _what_changed(index: Index, context: Context) -> str:
    now, settings = versions(context.config), msgspec.to_builtins(context.config)
    names = [
        f"the setting {name}"
        for name in settings
        if name != "models" and index.settings.get(name, settings[name]) != settings[name]
    ]
    names += [f"the {job} model" for job, model in context.models.items() if index.models.get(job) != model]
    for kind in index.versions:
        names += [
            f"the {kind[:-1]} {name}"
            for name, version in now[kind].items()
            if index.versions[kind].get(name) != version
        ]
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


def describe(run: Run, folder: RunFolder, execute: Executor, started: float) -> None:
    """Writes run.json."""
    description = {
        "format": FORMAT,
        # None when run from a working directory, as under `ray job submit`.
        "speechmarkers": next(
            (found.version for found in metadata.distributions(name="speechmarkers")), None
        ),
        "runner": execute.runner.name,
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
        "pools": execute.runner.plan,
        "stages": {
            name: asdict(tally) | {"times_real_time": round(tally.audio_seconds / (tally.seconds or 1), 1)}
            for name, tally in run.stages.items()
        },
    }
    storage.write(f"{folder.path}/run.json", json.dumps(description, indent=2) + "\n")
