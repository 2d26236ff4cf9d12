"""One person in a run: which recordings, rows and files are theirs."""

import posixpath
import re
from functools import cached_property

from speechmarkers.corpora.chat_writer import Origin
from speechmarkers.corpora.ids import file_names
from speechmarkers.errors import UsageError
from speechmarkers.people import person_key
from speechmarkers.pipeline.descriptions import as_amended
from speechmarkers.pipeline.identity import part_of
from speechmarkers.pipeline.index import Index, Member, is_erased, old_speaker_tag, person_tag, tag


class Person:
    """`name` is a speaker in any spelling, or the id of a recording that has no speaker."""

    def __init__(self, name: str, index: Index) -> None:
        self.name, self.index, self.tag = name, index, person_tag(name)
        self._speakers = {serial: as_amended(one, index).speaker for serial, one in index.members.items()}
        names = [
            *self._speakers.values(),
            *(one for member in index.members.values() for one in member.speakers),
        ]
        self.spellings = sorted({one for one in names if one and self.is_named(one)})
        self._erased_before = old_speaker_tag(name) in index.erased
        self.members = self._find_members()
        self.others = {serial: one for serial, one in index.members.items() if serial not in self.members}
        in_use = {one.content for one in self.others.values() if not one.pruned}
        self.contents = {content for one in self.members.values() for content in one.contents} - in_use
        """The shelves that hold nobody else who is in the tables."""
        self.shared = {one.content for one in self.members.values() if one.content} & in_use
        """The contents that are also someone else's, as with a channel for each."""
        self.ids = {id for one in self.members.values() for id in one.ids if id}
        self._others_ids = {one.recording.id for one in self.others.values() if not one.pruned}

    def check_known(self) -> None:
        if self.members or is_erased(self.name, self.index):
            return
        whose = (
            self._speakers[serial] for serial, one in self.others.items() if one.recording.id == self.name
        )
        advice = next((f"; that is the id of a recording of {speaker!r}" for speaker in whose if speaker), "")
        for serial, one in self.others.items():
            if any(map(self.is_named, one.speakers)):
                advice = f"; {one.recording.id} once had it, and now has {self._speakers[serial]!r}"
        raise UsageError(f"{self.index.home}: no recording has the speaker {self.name!r}{advice}")

    def is_named(self, speaker: str | None) -> bool:
        return bool(speaker) and person_key(str(speaker)) == person_key(self.name)

    def owns_row(self, id: str, speaker: str | None) -> bool:
        """For a row of predictions, which may be from before the recording got its speaker or its id."""
        if self.is_named(speaker):
            return True
        if speaker:
            return id in self.ids and speaker in self._former_speakers
        return any(self._had_id(one) and one not in self._others_ids for one in (id, id.rpartition("#")[0]))

    def owns(self, origin: Origin) -> bool:
        """For an exported file or a correction."""
        if origin.content in self.contents or self.mark(origin.content) in self.index.erased:
            return True
        if (
            not origin.content
            and self._erased_before
            and tag("id", origin.recording) not in self._all_id_tags
        ):
            # Format 2 forgot an erased person's ids, and left some of their files.
            return bool(origin.recording)
        in_doubt = not origin.content or origin.content in self.shared
        return in_doubt and self._had_id(origin.recording) and origin.recording not in self._others_ids

    def mark(self, id_or_content: str) -> str:
        """Stays in the run, so that a later `erase` still knows which rows and files were theirs."""
        return tag("theirs", f"{self.tag} {id_or_content}")

    def is_in_name(self, path: str) -> bool:
        """Whether a file is named after one of their rows, as `p01.cha.bak` or `p01 printed.pdf` is."""
        return bool(self._file_name and self._file_name.search(path))

    def same_speech(self) -> list[Member]:
        """The recordings under another speaker's name that are one of theirs over again."""
        theirs = {(one.content, part_of(as_amended(one, self.index))) for one in self.members.values()}
        return [
            one
            for one in self.others.values()
            if not one.pruned
            and one.content
            and (one.content, part_of(as_amended(one, self.index))) in theirs
        ]

    def renamed(self) -> list[Member]:
        """The recordings that once had their name, and have another's now."""
        return [one for one in self.others.values() if any(map(self.is_named, one.speakers))]

    def _find_members(self) -> dict[str, Member]:
        members, present = self.index.members, {one.id for one in self.index.recordings}
        old_tags = {old_speaker_tag(one) for one in [self.name, *self.spellings]}
        if self.name not in present:
            old_tags.add(tag("id", self.name))

        def is_theirs(member: Member, speaker: str | None) -> bool:
            if speaker:
                return self.is_named(speaker)
            by_id = self.name == member.recording.id or (self.name in member.ids and self.name not in present)
            return by_id or any(map(self.is_named, member.speakers)) or bool(old_tags & {*member.old_tags})

        found = {serial: one for serial, one in members.items() if is_theirs(one, self._speakers[serial])}
        speech = {(one.content, part_of(one.recording)) for one in found.values() if one.content}
        ids = {tag("id", id) for one in found.values() for id in one.ids}
        for serial, one in members.items():
            is_copy = (one.content, part_of(one.recording)) in speech
            # Format 2 kept no more of a replaced or pruned file than the tags of its id and speaker.
            is_earlier_file = not one.recording.id and bool(ids & {*one.old_tags})
            if not self._speakers[serial] and (is_copy or is_earlier_file):
                found[serial] = one
        return found

    def _had_id(self, id: str) -> bool:
        known = id in self.ids or id == self.name
        return known or tag("id", id) in self._old_tags or self.mark(id) in self.index.erased

    @cached_property
    def _old_tags(self) -> set[str]:
        return {one for member in self.members.values() for one in member.old_tags}

    @cached_property
    def _all_id_tags(self) -> set[str]:
        members = self.index.members.values()
        return {tag("id", id) for one in members for id in one.ids}.union(*(one.old_tags for one in members))

    @cached_property
    def _former_speakers(self) -> set[str]:
        return {one for member in self.members.values() for one in member.speakers}

    @cached_property
    def _file_name(self) -> re.Pattern[str] | None:
        names = [*file_names(self.ids - self._others_ids).values(), *self.spellings]
        names += [name.replace("/", "++") for name in names]
        others = {posixpath.basename(name) for name in file_names(self._others_ids).values()}
        if not (names := [name for name in names if name not in others]):
            return None
        return re.compile(rf"(^|/)({'|'.join(map(re.escape, names))})([.#~ (][^/]*)$")
