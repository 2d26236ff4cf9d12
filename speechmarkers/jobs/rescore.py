"""Brings a run up to date, doing only what changed."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from speechmarkers import storage
from speechmarkers.config import Device, Runner, load_config
from speechmarkers.corpora.sheet import read_labels
from speechmarkers.dialogue import EVERYONE
from speechmarkers.errors import UsageError
from speechmarkers.jobs.follow_up import Wanted
from speechmarkers.jobs.session import bring_up_to_date, pick_runner, result_for
from speechmarkers.pipeline.corrections import take_up
from speechmarkers.pipeline.index import Index, tag
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.roster import as_amended, footing, list_again
from speechmarkers.pipeline.run_folder import open_run
from speechmarkers.storage import Given


def rescore(
    run: Given,
    *,
    labels: Given | None = None,
    corrections: Given | Iterable[Given] = (),
    participant: Mapping[str, str | int] | Iterable[str] = (),
    norms: Given | None = None,
    model: Given | None = None,
    config: str | Path | None = None,
    runner: Runner | None = None,
    device: Device | None = None,
    prune: bool = False,
    report: bool = True,
    progress: bool = True,
) -> Run:
    """Lists the run's inputs again, and takes up corrections, labels and choices of voice.

    `participant` maps ids to voices, or lists them as "ID=VOICE".
    """
    runner, result = pick_runner(runner), result_for(run)
    places = storage.several(corrections)
    with open_run(run) as folder:
        index = folder.index
        settings = load_config(config, earlier=index.settings, device=device)
        result.notes += list_again(folder, settings.language, prune)
        index.choices |= _choices(participant, index)
        if labels:
            result.notes += _take_labels(storage.locate(labels), index)
        given = {name: storage.locate(file) for name, file in (("norms", norms), ("model", model)) if file}
        take_up(folder, map(storage.locate, places), settings.spoken)
        return bring_up_to_date(
            folder, settings, result, runner, progress, Wanted(report, True, given), named=set()
        )


def _choices(given: Mapping[str, str | int] | Iterable[str], index: Index) -> dict[str, tuple[str, str]]:
    pairs = [f"{name}={voice}" for name, voice in given.items()] if isinstance(given, Mapping) else given
    ids, choices = {recording.id: recording for recording in index.recordings}, {}
    for pair in [pairs] if isinstance(pairs, str) else pairs:
        name, _, voice = pair.rpartition("=")
        voice = voice.removeprefix(name).removeprefix("#").strip() if "#" in voice else voice.strip()
        if name not in ids or not voice:
            raise UsageError(f"--participant {pair}: write ID=VOICE, with the id of a recording in the run")
        speakers = index.done[name].speakers if name in index.done else []
        voices = [one.voice or "1" for one in speakers if not one.chosen]
        if voices and voice.casefold() not in [EVERYONE, *map(str.casefold, voices)]:
            raise UsageError(f"--participant {pair}: {name} has the voices {', '.join(voices)}")
        choices[name] = voice, footing(ids[name], index)
    return choices


def _take_labels(sheet: str, index: Index) -> list[str]:
    key, rows = read_labels(sheet)
    recordings = [as_amended(one, index) for one in index.recordings]
    known = {one.id if key == "id" else tag(key, one.speaker or "") for one in recordings}
    matched = {name if key == "id" else tag(key, name): row for name, row in rows.items()}
    if not (matched := {name: row for name, row in matched.items() if name in known}):
        raise UsageError(f"{sheet}: no `{key}` in it is one of the run's")
    stored = index.labels.setdefault(key, {})
    stored |= {name: stored.get(name, {}) | row for name, row in matched.items()}
    unmatched = [name for name in rows if (name if key == "id" else tag(key, name)) not in known]
    return (
        [f"Labels: {len(unmatched)} rows match nothing in the run, such as {unmatched[0]!r}."]
        if unmatched
        else []
    )
