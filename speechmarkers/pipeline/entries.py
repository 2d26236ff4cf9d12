"""A run's rows: one for each recording, or for each of its voices while none is chosen."""

import posixpath
from dataclasses import dataclass, replace

from speechmarkers.corpora.chat_writer import Origin
from speechmarkers.corpora.diagnoses import combined
from speechmarkers.errors import UsageError
from speechmarkers.pipeline.descriptions import as_amended
from speechmarkers.pipeline.index import Index, Member, Speaker
from speechmarkers.pipeline.store import Shelf
from speechmarkers.records import Analysis, Recording

_UNFINISHED = "it has not been analysed yet; `speechmarkers rescore` does that"


@dataclass(frozen=True)
class Entry:
    id: str
    recording: Recording
    """With the labels of this row."""
    speaker: Speaker | None
    error: str | None = None
    outdated: bool = False
    """It was scored with other settings or versions than the run's."""

    @property
    def origin(self) -> Origin:
        assert self.speaker
        content, channel = posixpath.dirname(self.speaker.result), str(self.recording.channel or "")
        return Origin(self.recording.id, self.speaker.voice or "", self.id, "", content, channel)

    def analysis(self, store: str) -> Analysis:
        assert self.speaker
        shelf, name = posixpath.split(self.speaker.result)
        return Shelf(f"{store}/{shelf}").get(name, Analysis)


def all_entries(index: Index) -> list[Entry]:
    """The rows of the run's tables. They follow from the index alone."""
    entries = [entry for member in index.active for entry in _entries_of(member, index)]
    taken = {entry.id for entry in entries if entry.id == entry.recording.id}
    return [
        replace(one, id=f"{one.id}#voice") if one.id in taken and one.id != one.recording.id else one
        for one in entries
    ]


def finished_entries(index: Index, path: str = "") -> list[Entry]:
    """Those that have an analysis. With a path, a run that can't say where they are is refused."""
    if path and index.intakes and not index.published:
        raise UsageError(
            f"{path}: run `speechmarkers rescore` on it first; it is unfinished, or of an earlier format"
        )
    return [entry for entry in all_entries(index) if entry.speaker and not entry.error]


def _entries_of(member: Member, index: Index) -> list[Entry]:
    recording = as_amended(member, index)
    if done := index.done.get(recording.id):
        outdated = bool(index.recipe) and done.facets[-1] != index.recipe
        return [entry_of(recording, speaker, outdated=outdated) for speaker in done.speakers]
    if member.failed_rows:
        return [entry_of(recording, speaker, error) for speaker, error in member.failed_rows]
    return [Entry(recording.id, recording, None, member.error or _UNFINISHED)]


def entry_of(
    recording: Recording, speaker: Speaker, error: str | None = None, outdated: bool = False
) -> Entry:
    id = recording.id
    if not speaker.chosen:
        # The sheet describes the participant, and an unchosen voice may be the clinician's.
        recording = replace(recording, speaker=None, labels=dict.fromkeys(recording.labels))
        id = f"{id}#{speaker.voice}"
    if speaker.labels:
        recording = replace(recording, labels=combined(speaker.labels, recording.labels))
    return Entry(id, recording, speaker, error, outdated)
