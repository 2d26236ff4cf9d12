"""A run's rows: one for each recording, or for each of its voices while none is chosen."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, replace

from speechmarkers.corpora.diagnoses import combined
from speechmarkers.errors import UsageError
from speechmarkers.pipeline.index import Index, Speaker
from speechmarkers.pipeline.roster import as_amended
from speechmarkers.pipeline.store import Shelf
from speechmarkers.records import Analysis, Recording


@dataclass(frozen=True)
class Entry:
    id: str
    recording: Recording
    """With the labels of this row."""
    speaker: Speaker | None
    error: str | None = None

    def analysis(self, store: str) -> Analysis:
        assert self.speaker
        shelf, name = posixpath.split(self.speaker.result)
        return Shelf(f"{store}/{shelf}").get(name, Analysis)


def entries_of(
    found: Iterable[tuple[Recording, list[tuple[Speaker, str | None]], str | None]],
) -> list[Entry]:
    """From each recording with its speakers and their errors, or with its own."""
    entries = []
    for recording, speakers, error in found:
        entries += [Entry(recording.id, recording, None, error)] if error else []
        for speaker, failure in speakers:
            # The sheet describes the participant, and an unchosen voice may be the clinician's.
            own = (
                recording
                if speaker.chosen
                else replace(recording, speaker=None, labels=dict.fromkeys(recording.labels))
            )
            own = replace(own, labels=combined(speaker.labels, own.labels)) if speaker.labels else own
            entries.append(
                Entry(recording.id + f"#{speaker.voice}" * (not speaker.chosen), own, speaker, failure)
            )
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
    return entries_of(
        (as_amended(one, index), [(speaker, None) for speaker in index.done[one.id].speakers], None)
        for one in index.recordings
        if one.id in index.done
    )
