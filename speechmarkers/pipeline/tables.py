"""A run's tables, written a few recordings at a time and put in place only when all are whole."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from speechmarkers.corpora.listing import printable
from speechmarkers.pipeline.store import atomically
from speechmarkers.records import Analysis, Recording, Scores
from speechmarkers.scores import SCORES

_TEXT, _NUMBER, _COUNT, _FLAG = pa.string(), pa.float64(), pa.int64(), pa.bool_()
_SCORES = dict.fromkeys(SCORES, _NUMBER)
_TIMES = {"start": _NUMBER, "end": _NUMBER}
COLUMNS: dict[str, dict[str, Any]] = {
    "recordings": {
        **dict.fromkeys(["id", "speaker", "file", "status", "error", "warning"], _TEXT),
        "duration": _NUMBER,
        "speech_found": _FLAG,
        **dict.fromkeys(["clipping", "speech_to_noise", "untranscribed"], _NUMBER),
        "words_dropped": _COUNT,
        "too_short": _FLAG,
        "other_language": _TEXT,
        **dict.fromkeys(["transcript_source", "clean_text", "acoustic_text", "corrected_text"], _TEXT),
    },
    "scores": {"id": _TEXT, "speaker": _TEXT, **_SCORES},
    "task_scores": {"id": _TEXT, "task": _TEXT, "short": _FLAG, **_SCORES},
    "chunks": {"id": _TEXT, "task": _TEXT, **_TIMES, "short": _FLAG, **_SCORES},
    "words": {
        **dict.fromkeys(["id", "text", "heard"], _TEXT),
        **_TIMES,
        **dict.fromkeys(["kind", "pos", "lemma"], _TEXT),
        **dict.fromkeys(["phonemes", "sentence", "turn"], _COUNT),
    },
    "pauses": {"id": _TEXT, **_TIMES},
    "missing": dict.fromkeys(["id", "score", "reason"], _TEXT),
}
OUTPUTS = [*(f"{name}.parquet" for name in COLUMNS), "scores.csv", "run.json"]
_ROW_GROUP = 20_000

Row = dict[str, Any]
Result = tuple[Recording, Analysis | str]
"""A recording with its analysis, or with the cause of its failure."""


def write_tables(folder: Path, recordings: list[Recording], results: Iterable[Result]) -> None:
    labels = _label_columns(recordings)
    schemas = {name: pa.schema(columns) for name, columns in COLUMNS.items()}
    schemas["recordings"] = pa.schema(COLUMNS["recordings"] | dict(labels.values()))
    with ExitStack() as placed, ExitStack() as opened:
        paths = {name: placed.enter_context(atomically(folder / f"{name}.parquet")) for name in schemas}
        writers = {
            name: opened.enter_context(pq.ParquetWriter(paths[name], schemas[name])) for name in schemas
        }
        sheet_path = placed.enter_context(atomically(folder / "scores.csv"))
        sheet_file = opened.enter_context(sheet_path.open("w", newline="", encoding="utf-8-sig"))
        sheet = csv.DictWriter(sheet_file, list(COLUMNS["scores"]))
        sheet.writeheader()
        waiting: dict[str, list[Row]] = {name: [] for name in schemas}

        def flush() -> None:
            for name, rows in waiting.items():
                writers[name].write_table(pa.Table.from_pylist(rows, schemas[name]))
                rows.clear()

        for recording, result in results:
            for name, row in _rows(recording, result):
                waiting[name].append({"id": recording.id, **row})
                if name == "scores":
                    sheet.writerow({column: _inert(value) for column, value in waiting[name][-1].items()})
            for label, value in recording.labels.items():
                column, kind = labels[label]
                waiting["recordings"][-1][column] = (
                    str(value) if kind == _TEXT and value is not None else value
                )
            if sum(map(len, waiting.values())) > _ROW_GROUP:
                flush()
        flush()


def _label_columns(recordings: list[Recording]) -> dict[str, tuple[str, Any]]:
    """By label: its column, renamed if one of ours has that name, and its type."""
    columns: dict[str, tuple[str, Any]] = {}
    for recording in recordings:
        for label, value in recording.labels.items():
            name = f"sheet_{label}" if label in COLUMNS["recordings"] or label in SCORES else label
            if label not in columns or isinstance(value, str):
                columns[label] = (name, _TEXT if isinstance(value, str) else _NUMBER)
    return columns


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return (
        f"'{value}"
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        else value
    )


def _rows(recording: Recording, result: Analysis | str) -> Iterator[tuple[str, Row]]:
    about = {"speaker": recording.speaker, "file": printable(recording.path)}
    if isinstance(result, str):
        yield "recordings", {**about, "status": "failed", "error": result}
        return
    heard = "".join(token.heard for sentence in result.sentences for token in sentence.tokens)
    yield (
        "recordings",
        {
            **about,
            "status": "ok",
            "duration": result.duration,
            **asdict(result.quality),
            "transcript_source": "automatic",
            "clean_text": " ".join(sentence.text for sentence in result.sentences if sentence.words),
            "acoustic_text": heard.strip(),
        },
    )
    yield "scores", {"speaker": recording.speaker, **result.whole.values}
    yield from (("task_scores", _part(scores)) for scores in result.tasks)
    yield from (("chunks", _part(scores)) for scores in result.chunks)
    yield from (("pauses", asdict(pause)) for pause in result.pauses)
    yield from (("missing", {"score": name, "reason": why}) for name, why in result.whole.missing.items())
    for number, sentence in enumerate(result.sentences):
        for token in sentence.tokens:
            lexical = {"lemma": token.lemma or None, "phonemes": token.phonemes or None}
            place = {"sentence": number, "turn": sentence.turn}
            yield (
                "words",
                {**vars(token), "heard": token.heard.strip(), "kind": token.kind.value, **lexical, **place},
            )


def _part(scores: Scores) -> Row:
    return {
        "task": scores.task,
        "start": scores.start,
        "end": scores.end,
        "short": scores.short,
        **scores.values,
    }
