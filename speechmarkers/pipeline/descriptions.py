"""How a listing changes what the run knows of a recording: only where it says something."""

from dataclasses import dataclass, replace
from typing import Any

from speechmarkers.corpora.pairs import stem
from speechmarkers.pipeline.identity import named_after_its_file
from speechmarkers.pipeline.index import Index, Member, person_tag
from speechmarkers.pipeline.store import key_of
from speechmarkers.records import Label, Recording

_GROUPS = {
    "speaker": ("speaker",),
    "tasks": ("tasks",),
    "text": ("text",),
    "channel": ("channel",),
    "turns": ("turns", "paired"),
    "participant": ("participant", "participant_at"),
    "human": ("human",),
}
"""The fields of a recording that change together."""
_BLANK = Recording("", "")


@dataclass(frozen=True)
class Statement:
    """What some inputs say of a recording now, and what the same inputs said last time."""

    now: Recording
    before: Recording | None
    from_sheet: bool = False
    named: bool = False
    """The user named these inputs in this call, where `rescore` only lists them again."""
    options: frozenset[str] = frozenset()
    """The groups of fields that this call has an option for."""

    def decides(self, group: str, now: Any, before: Any, held: Any, blank: Any = None) -> bool:
        """Whether the value `now` takes the place of the one that the run has `held`."""
        if self.before and now != before:
            return now != blank or held == before
        if now == blank:
            return False
        if group in self.options or held == blank:
            return True
        if group in ("speaker", "label", "tasks", "text"):
            # What a corpus's layout implies never overrules what a sheet has said.
            return self.from_sheet and (self.named or not self.before)
        return not self.before


def described(held: Recording, statement: Statement) -> Recording:
    """The recording with what is new in the statement, apart from its id and its file."""
    now = statement.now
    changes: dict[str, Any] = {}
    for group, names in _GROUPS.items():
        values = [
            tuple(getattr(one, name) for name in names)
            for one in (now, statement.before or _BLANK, held, _BLANK)
        ]
        if statement.decides(group, *values):
            changes |= dict(zip(names, values[0], strict=True))
    if now.paired and held.turns and not held.paired and not statement.from_sheet:
        changes |= {"turns": held.turns, "paired": False}
    if held.path and not now.path:
        # The audio is out of reach, which doesn't make this a transcript without any.
        changes["human"] = held.human
    elif "human" in statement.options or not held.path:
        changes["human"] = now.human
    elif statement.before and now.human == statement.before.human:
        changes["human"] = held.human
    return replace(held, **changes, labels=_labels(held.labels, statement))


def _labels(held: dict[str, Label], statement: Statement) -> dict[str, Label]:
    now, before = statement.now.labels, statement.before.labels if statement.before else {}
    labels = {
        name: value
        for name, value in held.items()
        if name in now or name not in before or before[name] != value
    }
    for name, value in now.items():
        if name not in held or statement.decides("label", value, before.get(name), held[name]):
            labels[name] = value
    return labels


def wanted_id(held: Recording, statement: Statement) -> str:
    """An id that a person gave stays until they give another. One made of a path follows the file's name."""
    now, before = statement.now, statement.before
    if not named_after_its_file(now):
        return now.id if statement.decides("label", now.id, before and before.id, held.id) else held.id
    if not named_after_its_file(held):
        id_was_taken_back = before and before.id == held.id and statement.from_sheet
        return now.id if id_was_taken_back else held.id
    if before and before.file == now.file:
        return held.id
    renamed = stem(now.file) != stem(held.file) and not (now.turns and now.turns == held.turns)
    return now.id if renamed or (statement.from_sheet and not before) else held.id


def overrule_labels(member: Member, earlier: Recording, index: Index) -> None:
    """A value that the inputs have changed is newer than one from `rescore --labels`, so it wins."""
    now = member.recording
    changed = {
        name: value for name, value in now.labels.items() if value not in (None, earlier.labels.get(name))
    }
    if now.speaker and now.speaker != earlier.speaker:
        member.labels.pop("speaker", None)
    speaker = member.labels.get("speaker") or now.speaker
    by_speaker = index.speaker_labels.get(person_tag(str(speaker)), {}) if speaker and changed else {}
    for name, value in changed.items():
        member.labels.pop(name, None)
        if by_speaker.get(name) is not None:
            member.labels[name] = value


def as_amended(member: Member, index: Index) -> Recording:
    """With what `rescore` was told about it."""
    recording = member.recording
    if member.choice and member.choice[1] == footing(recording, index):
        recording = replace(recording, participant=member.choice[0], participant_at=None)
    if not (member.labels or index.speaker_labels):
        return recording
    own = dict(member.labels)
    speaker = own.pop("speaker", None) or recording.speaker
    labels = dict(recording.labels)
    for given in (index.speaker_labels.get(person_tag(str(speaker)), {}) if speaker else {}, own):
        labels |= {name: value for name, value in given.items() if value is not None or name not in labels}
    return replace(recording, speaker=str(speaker) if speaker else None, labels=labels)


def footing(recording: Recording, index: Index) -> str:
    """In a replaced file voice 2 may be the clinician's, and a newer hint goes before an older choice."""
    digest = index.files.get(recording.file, (0, 0, ""))[2]
    return key_of(
        digest, bool(recording.turns), recording.channel, recording.participant, recording.participant_at
    )
