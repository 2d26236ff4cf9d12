"""Which recordings a run holds after a call: those that it names, and those of earlier calls."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from speechmarkers.corpora.listing import Call, find_recordings
from speechmarkers.errors import UsageError
from speechmarkers.pipeline.index import Index, Intake, tag
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.store import key_of
from speechmarkers.records import Recording


def take_in(call: Call | None, named: list[Recording], folder: RunFolder, prune: bool) -> None:
    """With no call, `rescore` keeps these recordings and lists nothing again."""
    named = _admitted(named, folder)
    earlier = [
        Intake(one.call, _not_named(one.recordings, named, folder))
        for one in folder.index.intakes
        if not prune
    ]
    again = [one for one in earlier if call and one.call and one.call.inputs == call.inputs]
    left = [recording for one in again for recording in one.recordings]
    folder.index.intakes = [one for one in earlier if one.recordings and one not in again] + [
        Intake(call, left + named)
    ]


def list_again(folder: RunFolder, language: str, prune: bool) -> list[str]:
    """For `rescore`. Returns why any input could not be listed, which removes nothing."""
    problems = []
    for intake in folder.index.intakes:
        try:
            named = (
                find_recordings(intake.call, folder.files, language).recordings
                if intake.call
                else intake.recordings
            )
        except UsageError as error:
            problems.append(f"{error}; its recordings are kept")
            continue
        elsewhere = {
            one.file for other in folder.index.intakes if other is not intake for one in other.recordings
        }
        own = {one.id: one for one in intake.recordings}
        named = [one for one in _admitted(named, folder) if one.file not in elsewhere or one.id in own]
        lost = {one.id for one in named if one.id in own and (one.problem or not folder.files.stat(one.file))}
        if prune and len(lost) < len(named):
            intake.recordings = [one for one in named if intake.call or one.id not in lost]
        else:
            named = [own[one.id] if one.id in lost else one for one in named]
            intake.recordings = _not_named(intake.recordings, named, folder) + named
    for name, count in Counter(one.id for one in folder.index.recordings).items():
        if count > 1:
            raise UsageError(
                f"two inputs of the run now have a recording {name!r}; name both in one `analyze`"
            )
    return problems


def as_amended(recording: Recording, index: Index) -> Recording:
    """With what `rescore` was told about it."""
    if (choice := index.choices.get(recording.id)) and choice[1] == footing(recording, index):
        recording = replace(recording, participant=choice[0], participant_at=None)
    by_id = dict(index.labels.get("id", {}).get(recording.id, {}))
    speaker = by_id.pop("speaker", None) or recording.speaker
    by_speaker = index.labels.get("speaker", {}).get(tag("speaker", str(speaker)), {}) if speaker else {}
    if not (by_id or by_speaker or speaker != recording.speaker):
        return recording
    labels = recording.labels | by_speaker | by_id
    return replace(recording, speaker=str(speaker) if speaker else None, labels=labels)


def footing(recording: Recording, index: Index) -> str:
    """In a replaced file voice 2 may be the clinician's, and a newer hint goes before an older choice."""
    digest = index.files.get(recording.file, (0, 0, ""))[2]
    return key_of(
        digest, bool(recording.turns), recording.channel, recording.participant, recording.participant_at
    )


def tags(recording: Recording) -> set[str]:
    return {tag("id", recording.id), *([tag("speaker", recording.speaker)] if recording.speaker else [])}


def _admitted(named: list[Recording], folder: RunFolder) -> list[Recording]:
    """Without the erased, who are known by their name, or where none is given by their file's content."""
    kept, erased = [], folder.index.erased
    for recording in named:
        speaker = as_amended(recording, folder.index).speaker
        if speaker and tag("speaker", speaker) in erased:
            continue
        with suppress(OSError):
            digest = tag("file", folder.digest(recording.file))
            if digest in erased or (not speaker and tag("path", recording.file) in erased):
                del folder.index.files[recording.file]
                continue
        kept.append(recording)
    return kept


def _not_named(earlier: list[Recording], named: list[Recording], folder: RunFolder) -> list[Recording]:
    """The earlier recordings that the call doesn't name again, by their old path or a new one."""
    by_id = {recording.id: recording for recording in named}
    paths = {
        path for recording in named for path in (recording.path, recording.paired and recording.turns) if path
    }
    digests = {folder.known_digest(recording.file) for recording in named} - {None}
    kept = []
    for old in earlier:
        if old.file in paths or old.id not in folder.index.held:
            continue
        there = bool(folder.files.stat(old.file))
        if folder.known_digest(old.file) in digests and (old.id in by_id or not there):
            continue
        if old.id not in by_id:
            kept.append(old)
        elif there:
            raise UsageError(
                f"the run has {old.file} under the id {old.id!r}, which {by_id[old.id].file} would take; "
                "name both in one call, or pass --prune to replace it"
            )
    return kept
