"""Which recordings a run holds after a call: those that it names, and those of earlier calls."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import count

from speechmarkers.corpora.grid import SHEET_SUFFIXES
from speechmarkers.corpora.listing import Call, Listing, find_recordings
from speechmarkers.errors import UsageError
from speechmarkers.pipeline.descriptions import Statement, as_amended, described, overrule_labels, wanted_id
from speechmarkers.pipeline.exclusion import forget_inputs, stays_out
from speechmarkers.pipeline.identity import Listed, content_of, identify, longer_ids, named_after_its_file
from speechmarkers.pipeline.index import Index, Intake, Member, is_erased, tag
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.transcripts import track_stray_exports
from speechmarkers.records import Recording


@dataclass(frozen=True)
class Request:
    """What a call of `analyze` or `transcribe` names. With no call, `rescore` lists nothing again."""

    call: Call | None
    listing: Listing
    options: frozenset[str] = frozenset()
    """Which of "channel", "turns", "participant" and "human" it has an option for."""
    prune: bool = False


def request_for(
    call: Call, folder: RunFolder, language: str, prune: bool, names_transcript: bool = False
) -> Request:
    """Lists the inputs. They keep the options that they were last given, unless this call gives others."""
    named = {
        "channel": call.channel is not None,
        "turns": call.turns is not None,
        "participant": (call.participant, call.participant_at) != (None, None),
        "human": names_transcript,
    }
    intakes = folder.index.intakes
    earlier = next((one.call for one in intakes if one.call and one.call.inputs == call.inputs), call)
    kept = {name: getattr(earlier, name) for name in named if not named[name]}
    if not named["participant"]:
        kept["participant_at"] = earlier.participant_at
    call, options = replace(call, **kept), frozenset(name for name in named if named[name])
    return Request(call, list_inputs(call, folder, language), options, prune)


def list_inputs(call: Call, folder: RunFolder, language: str) -> Listing:
    """Without the run's own exports, which may lie beside the audio."""
    listing = find_recordings(call, folder.files, language)
    if track_stray_exports(listing.recordings, call, folder):
        return find_recordings(call, folder.files, language)
    return listing


def take_in(request: Request, folder: RunFolder) -> tuple[set[str], list[str]]:
    """Returns the ids of the recordings that the request names, and notes for the user."""
    roster, call = _Roster(folder), request.call
    same = (one for one in folder.index.intakes if call and one.call and one.call.inputs == call.inputs)
    if (intake := next(same, None)) is None:
        folder.index.intakes.append(intake := Intake(call))
    intake.call = call
    listed = roster.identified(request.listing, intake)
    unnamed = set(folder.index.members) - _serials(listed) - roster.out_of_reach()
    if request.prune:
        # Inputs that still list a pruned recording would bring it back at the next `rescore`.
        scored = {one for one in unnamed if folder.index.members[one].scored}
        folder.index.intakes = [
            one for one in folder.index.intakes if one is intake or scored.isdisjoint(one.said)
        ]
    roster.prune({one for one in unnamed if request.prune or not folder.index.members[one].scored})
    roster.apply(listed, intake, named=True, options=request.options)
    forget_inputs(intake, roster.left_out)
    roster.finish()
    members = [folder.index.members[serial] for serial in _serials(listed)]
    if roster.left_out:
        roster.notes.append(f"Left out, since they were erased from this run: {len(roster.left_out)}.")
    roster.notes += _overruled(members, folder.index)
    return {member.recording.id for member in members if not member.pruned}, roster.notes


def list_again(folder: RunFolder, language: str, prune: bool) -> tuple[dict[str, str], list[str]]:
    """For `rescore`. Returns the skipped files, and notes. An input that can't be listed removes nothing."""
    roster = _Roster(folder)
    skipped: dict[str, str] = {}
    for intake in list(folder.index.intakes):
        try:
            listing = list_inputs(intake.call, folder, language) if intake.call else None
        except UsageError as error:
            roster.notes.append(f"{error}; its recordings are kept")
            continue
        if listing is None:
            listing = Listing(
                [one for one in intake.said.values() if not prune or folder.files.reaches(one.file)]
            )
        skipped |= {file: why for file, why in listing.skipped.items() if file in folder.files.unreadable}
        listed = roster.identified(listing, intake)
        unlisted = set(intake.said) - _serials(listed) - roster.out_of_reach()
        can_prune = prune and any(one.content for one in listed)
        roster.unlink({one for one in unlisted if can_prune or not folder.index.members[one].scored}, intake)
        roster.apply(listed, intake, named=False)
    roster.finish()
    return skipped, roster.notes


def leave_out_erased(folder: RunFolder) -> list[str]:
    """For when labels have named speakers. Returns notes."""
    (roster := _Roster(folder)).finish()
    return roster.notes


def _serials(listed: list[Listed]) -> set[str]:
    return {serial for one in listed for serial in one.serials}


def _overruled(members: list[Member], index: Index) -> list[str]:
    differing = [
        (member.recording.id, name)
        for member in members
        if member.labels or index.speaker_labels
        for name, value in as_amended(member, index).labels.items()
        if member.recording.labels.get(name) not in (None, value)
    ]
    if not differing:
        return []
    id, name = min(differing)
    return [
        f"Labels from `rescore --labels` that are newer than the inputs' own, and stand: {len(differing)}, "
        f"such as `{name}` of {id}."
    ]


@dataclass
class _Roster:
    folder: RunFolder
    notes: list[str] = field(default_factory=list)
    left_out: list[Recording] = field(default_factory=list)
    """Those that were listed, and are erased."""

    def __post_init__(self) -> None:
        self.index, self.members = self.folder.index, self.folder.index.members
        self.by_id = {one.recording.id: serial for serial, one in self.members.items() if not one.pruned}
        self.by_file: dict[str, list[Member]] = defaultdict(list)
        for member in self.index.active:
            self.by_file[member.recording.file].append(member)
        self.serials = map(str, count(max(map(int, self.members), default=0) + 1))

    def identified(self, listing: Listing, intake: Intake) -> list[Listed]:
        admitted: list[Recording] = []
        for recording in listing.recordings:
            (
                self.left_out if stays_out(recording, self.by_file[recording.file], self.folder) else admitted
            ).append(recording)
        listed = [Listed(one, content_of(one.file, self.folder)) for one in admitted]
        identify(listed, intake, self.folder)
        return listed

    def out_of_reach(self) -> set[str]:
        """The members in subfolders that could not be read."""
        folders = tuple(f"{one}/" for one in self.folder.files.unreadable)
        if not folders:
            return set()
        return {serial for serial, one in self.members.items() if one.recording.file.startswith(folders)}

    def apply(
        self, listed: list[Listed], intake: Intake, named: bool, options: frozenset[str] = frozenset()
    ) -> None:
        from_sheet = not intake.call or any(
            one.lower().endswith(SHEET_SUFFIXES) for one in intake.call.inputs
        )
        self._prune_superseded(listed, intake)
        said, wanted = {}, {}
        for one in listed:
            if not one.serials:
                one.serials = [next(self.serials)]
                self.members[one.serials[0]] = Member(replace(one.recording, labels={}), pruned=True)
            for serial in one.serials:
                statement = Statement(one.recording, intake.said.get(serial), from_sheet, named, options)
                wanted[serial] = self._restate(self.members[serial], one, statement, not intake.call)
                said[serial] = one.recording
        intake.said = said | {serial: one for serial, one in intake.said.items() if serial not in said}
        self._give_ids(wanted)

    def unlink(self, serials: set[str], intake: Intake) -> None:
        """They are no longer these inputs'. Those that no other input holds are pruned."""
        for serial in serials:
            del intake.said[serial]
        self.prune({one for one in serials if not any(one in other.said for other in self.index.intakes)})

    def prune(self, serials: set[str]) -> None:
        for serial in (serial for serial in serials if not self.members[serial].pruned):
            member = self.members[serial]
            member.pruned = True
            self.by_id.pop(member.recording.id, None)
            self.index.done.pop(member.recording.id, None)
        for intake in self.index.intakes if serials else ():
            intake.said = {serial: one for serial, one in intake.said.items() if serial not in serials}

    def finish(self) -> None:
        self._prune_erased()
        self.index.intakes = [one for one in self.index.intakes if self._is_of_use(one)]
        order = [serial for intake in self.index.intakes for serial in intake.said]
        self.index.members = {
            serial: member
            for serial in [*order, *self.members]
            if (member := self.members[serial]).contents or not member.pruned
        }
        for member in self.index.active:
            speaker = as_amended(member, self.index).speaker
            if speaker and speaker not in member.speakers:
                member.speakers.append(speaker)

    def _restate(self, member: Member, listed: Listed, statement: Statement, anew: bool) -> str:
        """Returns the id that the member should have."""
        earlier, now = member.recording, statement.now
        if anew and statement.named:
            member.recording = replace(now, id=earlier.id)
        elif statement.before != now or statement.named or not self.folder.files.reaches(earlier.file):
            member.recording = self._with_file(described(earlier, statement), member, listed, statement)
        if member.recording != earlier:
            overrule_labels(member, earlier, self.index)
        if listed.content and member.recording.file == now.file:
            note_content(member, listed.content)
        return now.id if anew and statement.named else wanted_id(earlier, statement)

    def _with_file(
        self, recording: Recording, member: Member, listed: Listed, statement: Statement
    ) -> Recording:
        """A scored recording keeps its file while the listed one is out of reach."""
        now, before, earlier = statement.now, statement.before, member.recording
        gone = not all(map(self.folder.files.reaches, filter(None, (earlier.path, earlier.turns))))
        if member.scored and not (listed.content and (now.path or not earlier.path)):
            return recording
        if member.scored and now.problem and gone:
            return replace(recording, turns=earlier.turns, paired=earlier.paired)
        if gone or statement.named or not before or before.path != now.path:
            recording = replace(recording, path=now.path)
        if now.turns and (not now.path or not self.folder.files.reaches(recording.turns or "")):
            recording = replace(recording, turns=now.turns, paired=now.paired)
        return replace(recording, problem=now.problem)

    def _prune_superseded(self, listed: list[Listed], intake: Intake) -> None:
        """Where a sheet makes other rows of a file, its own earlier rows go, and so does a bare one."""
        if all(one.serials for one in listed):
            return
        files, named = {one.recording.file for one in listed if not one.serials}, _serials(listed)
        self.prune(
            {
                serial
                for serial, one in self.members.items()
                if one.recording.file in files and serial not in named
                if serial in intake.said
                or (not as_amended(one, self.index).speaker and named_after_its_file(one.recording))
            }
        )

    def _give_ids(self, wanted: dict[str, str]) -> None:
        """All who change their id let go of it first, so that two recordings can swap theirs."""
        changing = {
            serial: id
            for serial, id in wanted.items()
            if self.members[serial].pruned or id != self.members[serial].recording.id
        }
        done = {}
        for serial in (serial for serial in changing if not self.members[serial].pruned):
            del self.by_id[self.members[serial].recording.id]
            done[serial] = self.index.done.pop(self.members[serial].recording.id, None)
        for serial, id in changing.items():
            member = self.members[serial]
            id = self._free_id(replace(member.recording, id=id))
            if member.scored and member.recording.id not in (id, "", *member.former_ids):
                member.former_ids.append(member.recording.id)
            member.recording, member.pruned, self.by_id[id] = replace(member.recording, id=id), False, serial
            if finished := done.get(serial):
                self.index.done[id] = finished

    def _free_id(self, recording: Recording) -> str:
        if recording.id not in self.by_id:
            return recording.id
        other = self.members[self.by_id[recording.id]].recording.file
        if not named_after_its_file(recording):
            raise UsageError(
                f"the run has {other} under the id {recording.id!r}, and {recording.file} is another "
                "recording; give it another id, or pass --prune to replace the first"
            )
        id = next(id for id in longer_ids(recording) if id not in self.by_id)
        self.notes.append(f"{recording.file} has the id {id}, since {recording.id} is {other}.")
        return id

    def _prune_erased(self) -> None:
        """A sheet or a label may have shown that a recording is an erased person's."""
        theirs = set()
        for serial, member in self.members.items() if self.index.erased else ():
            speaker, path = as_amended(member, self.index).speaker, tag("path", member.recording.file)
            by_path = not (speaker or member.scored) and path in self.index.erased
            if member.pruned or not (is_erased(speaker, self.index) or by_path):
                continue
            theirs.add(serial)
            self.index.erased.add(path)
            if member.scored:
                self.notes.append(
                    f"{member.recording.id} is an erased speaker's, and has left the tables; "
                    "run `erase` again to remove its stored work."
                )
            else:
                member.contents = []
        self.prune(theirs)

    def _is_of_use(self, intake: Intake) -> bool:
        """Not if it holds no recording, or if all of its files are gone and were found elsewhere."""
        for serial, said in intake.said.items():
            if said.file == self.members[serial].recording.file or self.folder.files.reaches(said.file):
                return True
        return bool(intake.said and intake.call and any(map(self.folder.files.reaches, intake.call.inputs)))


def note_content(member: Member, content: str) -> None:
    if member.content != content:
        member.contents = [*(one for one in member.contents if one != content), content]
