"""Brings a run up to date, doing only what changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path

from speechmarkers import storage
from speechmarkers.config import Device, Runner, load_config
from speechmarkers.corpora.sheet import read_labels
from speechmarkers.dialogue import EVERYONE
from speechmarkers.errors import UsageError
from speechmarkers.jobs.follow_up import Wanted
from speechmarkers.jobs.opening import open_to_change
from speechmarkers.jobs.preview import preview_rescore
from speechmarkers.jobs.session import bring_up_to_date, pick_runner, result_for
from speechmarkers.pipeline.descriptions import as_amended, footing
from speechmarkers.pipeline.edits import find_edits
from speechmarkers.pipeline.index import Index, Member, person_tag
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.roster import leave_out_erased, list_again
from speechmarkers.pipeline.run_folder import read_run
from speechmarkers.storage import Given


def rescore(
    run: Given,
    *,
    labels: Given | None = None,
    corrections: Given | Iterable[Given] = (),
    use_correction: Given | Iterable[Given] = (),
    participant: Mapping[str, str | int] | Iterable[str] = (),
    norms: Given | None = None,
    model: Given | None = None,
    config: str | Path | None = None,
    runner: Runner | None = None,
    device: Device | None = None,
    prune: bool = False,
    dry_run: bool = False,
    report: bool = True,
    progress: bool = True,
) -> Run:
    """Lists the run's inputs again, and takes up corrections, labels and choices of voice.

    `participant` maps ids to voices, or lists them as "ID=VOICE". A file in `use_correction` holds
    whatever it conflicts with, and may be an earlier version. With `dry_run` nothing is written.
    """
    runner, result = pick_runner(runner), result_for(run)
    with nullcontext(read_run(run)) if dry_run else open_to_change(run) as folder:
        index = folder.index
        before = {serial for serial, member in index.members.items() if not member.pruned}
        settings = load_config(config, earlier=index.settings, device=device)
        result.skipped, result.notes = list_again(folder, settings.language, prune)
        _choose(participant, index)
        if labels:
            result.notes += _take_labels(storage.locate(labels), index) + leave_out_erased(folder)
        named, to_hold = (map(storage.locate, storage.several(one)) for one in (corrections, use_correction))
        edits = find_edits(folder, settings.spoken, named, to_hold)
        if dry_run:
            return preview_rescore(folder, settings, edits, before, result.notes)
        given = {name: storage.locate(file) for name, file in (("norms", norms), ("model", model)) if file}
        wanted = Wanted(report, True, given)
        return bring_up_to_date(folder, settings, edits, result, runner, progress, wanted, named=None)


def _choose(given: Mapping[str, str | int] | Iterable[str], index: Index) -> None:
    pairs = [f"{name}={voice}" for name, voice in given.items()] if isinstance(given, Mapping) else given
    members = {member.recording.id: member for member in index.active}
    for pair in [pairs] if isinstance(pairs, str) else pairs:
        name, _, voice = pair.rpartition("=")
        voice = voice.removeprefix(name).removeprefix("#").strip() if "#" in voice else voice.strip()
        if name not in members or not voice:
            raise UsageError(f"--participant {pair}: write ID=VOICE, with the id of a recording in the run")
        speakers = index.done[name].speakers if name in index.done else []
        voices = [one.voice or "1" for one in speakers if not one.chosen]
        if voices and voice.casefold() not in [EVERYONE, *map(str.casefold, voices)]:
            raise UsageError(f"--participant {pair}: {name} has the voices {', '.join(voices)}")
        members[name].choice = voice, footing(members[name].recording, index)


def _take_labels(sheet: str, index: Index) -> list[str]:
    """Returns notes."""
    key, rows = read_labels(sheet)
    members: dict[str, list[Member]] = defaultdict(list)
    for member in index.active:
        if name := (member.recording.id if key == "id" else as_amended(member, index).speaker):
            members[name if key == "id" else person_tag(name)].append(member)
    first_spelling: dict[str, str] = {}
    unmatched = []
    for name, row in rows.items():
        whose = name if key == "id" else person_tag(name)
        if rows[first := first_spelling.setdefault(whose, name)] != row:
            raise UsageError(f"{sheet}: {first!r} and {name!r} are one person, and have different labels")
        if whose not in members:
            unmatched.append(name)
        elif key == "id":
            members[whose][0].labels |= row
        else:
            index.speaker_labels[whose] = index.speaker_labels.get(whose, {}) | row
            for member in members[whose]:
                member.labels = {label: value for label, value in member.labels.items() if label not in row}
    if len(unmatched) == len(rows):
        raise UsageError(f"{sheet}: no `{key}` in it is one of the run's")
    if unmatched:
        return [f"Labels: {len(unmatched)} rows match nothing in the run, such as {unmatched[0]!r}."]
    return []
