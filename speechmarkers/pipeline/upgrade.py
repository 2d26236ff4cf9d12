"""Converts the index of a run of an earlier format. It reads no file, and redoes no work."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from speechmarkers.corpora.chat_writer import Origin
from speechmarkers.corpora.ids import printable
from speechmarkers.corpora.listing import Call
from speechmarkers.dialogue import EVERYONE
from speechmarkers.pipeline.descriptions import as_amended
from speechmarkers.pipeline.index import (
    Correction,
    Done,
    Index,
    Intake,
    Member,
    Tracked,
    old_speaker_tag,
    person_tag,
    tag,
)
from speechmarkers.pipeline.store import corrections_facet, key_of
from speechmarkers.records import Recording

Fields = dict[str, Any]
_UNCHANGED = "files settings models versions erased done parts published applied".split()


def upgraded(fields: Fields) -> Index:
    if fields["format"] == 1:
        fields = _from_format_1(fields)
    index = msgspec.convert({name: fields[name] for name in _UNCHANGED if name in fields}, Index)
    _add_members(index, fields)
    _add_owners(index, fields["owners"])
    _add_corrections(index, fields.get("corrections", {}))
    _add_exports(index, fields.get("exported", {}), fields.get("seen", {}))
    return index


def _from_format_1(fields: Fields) -> Fields:
    """It had no voices. Where the audio is gone they can't be found now, so those stay one speaker."""
    for recording in fields["recordings"]:
        if not Path(recording["path"]).exists():
            recording["participant"] = EVERYONE
    return {
        "files": fields["files"],
        "intakes": [{"call": None, "recordings": fields["recordings"]}],
        "held": [recording["id"] for recording in fields["recordings"]],
        "owners": {},
    }


def _add_members(index: Index, fields: Fields) -> None:
    held, labels = set(fields["held"]), fields.get("labels", {})
    errors = [summary.error for part in index.parts.values() for summary in part if summary.error]
    causes = {file: cause for file, _, cause in (error.partition(": ") for error in errors)}
    for old in fields["intakes"]:
        index.intakes.append(intake := Intake(msgspec.convert(old["call"], Call | None)))
        for recording in msgspec.convert(old["recordings"], list[Recording]):
            member = Member(recording, scored=recording.id in held)
            member.labels = labels.get("id", {}).get(recording.id, {})
            if choice := fields.get("choices", {}).get(recording.id):
                member.choice = (choice[0], choice[1])
            if recording.id in index.done:
                member.contents = [index.done[recording.id].facets[0]]
            else:
                member.contents = [index.files[recording.file][2]] if recording.file in index.files else []
                member.error = causes.get(printable(recording.file))
            if speaker := as_amended(member, index).speaker:
                member.speakers = [speaker]
                if by_speaker := labels.get("speaker", {}).get(old_speaker_tag(speaker)):
                    index.speaker_labels[person_tag(speaker)] = by_speaker
            serial = str(len(index.members) + 1)
            index.members[serial], intake.said[serial] = member, recording


def _add_owners(index: Index, owners: dict[str, list[str]]) -> None:
    """Each shelf goes to the members that it is or was the content of, or else to a pruned member."""
    by_id = {tag("id", member.recording.id): member for member in index.members.values()}
    by_content: dict[str | None, list[Member]] = {}
    for member in index.members.values():
        by_content.setdefault(member.content, []).append(member)
    for shelf, tags in owners.items():
        if holders := by_content.get(shelf):
            # The tags of a file that two recordings share may be either's.
            if len(holders) == 1:
                holders[0].old_tags += tags
            continue
        earlier = [by_id[one] for one in tags if one in by_id]
        for member in earlier:
            member.contents.insert(0, shelf)
        nameless = Member(Recording("", ""), [shelf], old_tags=tags, scored=True, pruned=True)
        index.members[str(len(index.members) + 1)] = nameless


def _add_corrections(index: Index, corrections: dict[str, Fields]) -> None:
    channels = {recording.id: recording.channel for recording in index.recordings}
    by_recording: dict[str, dict[str, Correction]] = {}
    for name, old in corrections.items():
        index.corrections[name] = correction = msgspec.convert(old, Correction)
        correction.channel = channels.get(correction.recording)
        correction.script = f"correction-{key_of(correction.digest, correction.acoustic)}"
        by_recording.setdefault(correction.recording, {})[name] = correction
    for id, its in by_recording.items():
        if done := index.done.get(id):
            index.done[id] = _with_corrections(done, its)


def _with_corrections(done: Done, corrections: dict[str, Correction]) -> Done:
    speakers = []
    for speaker in done.speakers:
        names = [name for name, one in corrections.items() if one.voice == speaker.voice]
        if speaker.source == "corrected":
            names += [name for name, one in corrections.items() if one.chosen]
        speakers.append(replace(speaker, correction=next(iter(names), None)))
    facet = corrections_facet({name: one.digest for name, one in corrections.items()})
    return Done((*done.facets[:2], facet, *done.facets[3:]), speakers)


def _add_exports(index: Index, exported: dict[str, str], seen: dict[str, str]) -> None:
    owners = {one: member for member in index.members.values() for one in member.old_tags}
    owners |= {tag("id", member.recording.id): member for member in index.active}
    for name in {**seen, **exported}:
        origin = None
        if exported.get(name) != "":
            owner = owners.get(exported.get(name, ""), Member(Recording("", "")))
            origin = Origin(owner.recording.id, "", owner.recording.id, content=owner.content or "")
        index.tracked[name] = Tracked(
            origin, ours=name in exported, watched=name.endswith(".cha"), digest=seen.get(name, "")
        )
