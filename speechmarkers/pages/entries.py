"""What the pages know of a run: every recording's row and scores, and one recording's words at a time."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from speechmarkers.corpora.ids import file_names
from speechmarkers.errors import UsageError
from speechmarkers.finished import Finished
from speechmarkers.records import Label
from speechmarkers.scores import SCORES

Row = dict[str, Any]

_SHOWN = """id speaker file status error warning duration speech_found too_short other_language
transcript_source voice chosen first_heard first_words""".split()
NOT_LABELS = {
    *_SHOWN,
    *"clipping speech_to_noise untranscribed words_dropped utterances_unusable".split(),
    *"clean_text acoustic_text corrected_text".split(),
}
_LONGEST_LABEL = 120
_ROWS = 2_000


@dataclass(frozen=True, slots=True)
class Part:
    """The scores of a recording or of one of its tasks."""

    task: str | None
    short: bool
    numbers: np.ndarray
    """In the registry's order. As an array, since the scores of the whole run are held at once."""

    def values(self) -> dict[str, float | None]:
        return {name: x if x == x else None for name, x in zip(SCORES, self.numbers.tolist(), strict=True)}


@dataclass(slots=True)
class Entry:
    """A row of the recordings table. The defaults are what an older run's missing columns mean."""

    id: str
    labels: dict[str, Label]
    file: str = ""
    status: str = "ok"
    speaker: str | None = None
    error: str | None = None
    warning: str | None = None
    duration: float | None = None
    speech_found: bool = True
    too_short: bool = False
    other_language: str | None = None
    transcript_source: str = "automatic"
    voice: str | int | None = None
    chosen: bool = True
    first_heard: float | None = None
    first_words: str | None = None
    page: str = ""
    whole: Part | None = None
    tasks: list[Part] = field(default_factory=list)

    @property
    def scored(self) -> bool:
        return self.whole is not None and self.speech_found and not self.other_language

    @property
    def warnings(self) -> list[str]:
        """A sentence each. Of a voice that isn't chosen, the pages say more than its warning does."""
        sentences = re.split(r"(?<=\.) (?=[A-Z0-9])", self.warning) if self.warning else []
        return [sentence for sentence in sentences if self.chosen or "several voices" not in sentence]

    @property
    def notes(self) -> str:
        """In a word or two, for the study's table."""
        if self.status != "ok":
            return "failed"
        if not self.scored:
            return "other language" if self.speech_found else "no speech"
        found = {
            "voice not chosen": not self.chosen,
            "no audio": self.duration is None,
            "short": self.too_short,
            "warning": len(self.warnings) > self.too_short,
        }
        return ", ".join(note for note, holds in found.items() if holds)

    @property
    def stem(self) -> str:
        """The id of the recording that this is one voice of."""
        return self.id if self.chosen else self.id.removesuffix(f"#{self.voice}")


def read_entries(run: Finished) -> list[Entry]:
    entries = {
        row["id"]: _entry(row) for batch in run.batches("recordings", rows=256) for row in batch.to_pylist()
    }
    # One flat folder, so that no folder's name outlives the recordings that were in it.
    flat = {name: name.replace("+", "+-").replace("/", "++") for name in entries}
    names = file_names(flat.values())
    for entry in entries.values():
        entry.page = f"{names[flat[entry.id]]}.html"
    for table in ("scores", "task_scores"):
        for row, numbers in _scores(run, table):
            if (owner := entries.get(row["id"])) is None:
                raise _mismatch(run, table)
            if table == "scores":
                owner.whole = Part(None, owner.too_short, numbers)
            else:
                owner.tasks.append(Part(row["task"], bool(row["short"]), numbers))
    return list(entries.values())


def _entry(row: Row) -> Entry:
    labels = {
        name: f"{value[:_LONGEST_LABEL]}…" if isinstance(value, str) and value[_LONGEST_LABEL:] else value
        for name, value in row.items()
        if name not in NOT_LABELS and value is not None and value == value
    }
    return Entry(labels=labels, **{name: row[name] for name in _SHOWN if row.get(name) is not None})


def _scores(run: Finished, table: str) -> Iterator[tuple[Row, np.ndarray]]:
    for batch in run.batches(table, rows=_ROWS):
        numbers = np.full((len(batch), len(SCORES)), np.nan)
        for place, name in enumerate(SCORES):
            if name in batch.schema.names:
                # Arrow's own conversions to numpy import pandas.
                numbers[:, place] = np.array(batch[name].to_pylist(), float)
        yield from zip(_without_scores(batch).to_pylist(), numbers, strict=True)


def _without_scores(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.select([name for name in batch.schema.names if name not in SCORES])


def _mismatch(run: Finished, table: str) -> UsageError:
    return UsageError(
        f"{run.path}/{table}.parquet: it doesn't match recordings.parquet; if a job is writing this run, "
        "wait for it, or else delete the table, and `rescore` writes it again"
    )


class Stream:
    """A long table's rows, taken a recording at a time, in the run's order."""

    def __init__(self, run: Finished, table: str, columns: str) -> None:
        self._run, self._table = run, table
        batches = run.batches(table, ["id", *columns.split()], rows=_ROWS)
        self._groups = groupby((row for batch in batches for row in batch.to_pylist()), itemgetter("id"))
        self._next = next(self._groups, None)

    def take(self, recording: str) -> list[Row]:
        if self._next is None or self._next[0] != recording:
            return []
        rows = list(self._next[1])
        self._next = next(self._groups, None)
        return rows

    def finish(self) -> None:
        """Rows that nobody took would have left pages without their words."""
        if self._next is not None:
            raise _mismatch(self._run, self._table)


@dataclass(frozen=True)
class Speech:
    words: list[Row]
    pauses: list[Row]
    missing: dict[str, str]


def with_speech(run: Finished, entries: list[Entry]) -> Iterator[tuple[Entry, Speech]]:
    streams = words, pauses, chunks, missing = (
        Stream(run, "words", "text written heard start end kind sentence turn task"),
        Stream(run, "pauses", "start end"),
        Stream(run, "chunks", "task start"),
        Stream(run, "missing", "score reason"),
    )
    for entry in entries:
        said = _with_tasks(words.take(entry.id), chunks.take(entry.id))
        reasons = {row["score"]: row["reason"] for row in missing.take(entry.id)}
        yield entry, Speech(said, pauses.take(entry.id), reasons)
    for stream in streams:
        stream.finish()


def _with_tasks(words: list[Row], chunks: list[Row]) -> list[Row]:
    """In format 1, only the chunks say where a task is."""
    if words and "task" not in words[0]:
        task, ahead = None, chunks[::-1]
        for word in words:
            while ahead and ahead[-1]["start"] <= word["start"]:
                task = ahead.pop()["task"]
            word["task"] = task
    return words


def voices_by_recording(entries: list[Entry]) -> dict[str, list[Entry]]:
    voices = defaultdict(list)
    for entry in entries:
        if not entry.chosen:
            voices[entry.stem].append(entry)
    return voices
