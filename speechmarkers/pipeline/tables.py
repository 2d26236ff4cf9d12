"""The columns of a run's tables, and the rows that an analysis gives."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from speechmarkers import storage
from speechmarkers.corpora.ids import printable
from speechmarkers.finished import OUTDATED
from speechmarkers.pipeline.checks import failure
from speechmarkers.pipeline.index import Summary
from speechmarkers.records import Analysis, Scores, Timing
from speechmarkers.scores import SCORES

if TYPE_CHECKING:
    from speechmarkers.pipeline.entries import Entry

VERSION = 2
"""Raise it when the same analysis would give other rows."""
_TEXT, _NUMBER, _COUNT, _FLAG = pa.string(), pa.float64(), pa.int64(), pa.bool_()
_SCORES = dict.fromkeys(SCORES, _NUMBER)
_TIMES = {"start": _NUMBER, "end": _NUMBER}
COLUMNS: dict[str, dict[str, Any]] = {
    "recordings": {
        **dict.fromkeys(["id", "speaker", "file", "status", "error", "warning"], _TEXT),
        "duration": _NUMBER,
        "voice": _TEXT,
        "chosen": _FLAG,
        "first_heard": _NUMBER,
        "first_words": _TEXT,
        "speech_found": _FLAG,
        **dict.fromkeys(["clipping", "speech_to_noise", "untranscribed"], _NUMBER),
        **dict.fromkeys(["words_dropped", "utterances_unusable"], _COUNT),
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
        **dict.fromkeys(["written", "task"], _TEXT),
    },
    "pauses": {"id": _TEXT, **_TIMES},
    "missing": dict.fromkeys(["id", "score", "reason"], _TEXT),
}
SHEETS = {
    "scores": ("scores.csv", list(COLUMNS["scores"])),
    "recordings": (
        "transcripts.csv",
        ["id", "speaker", "status", "clean_text", "acoustic_text", "corrected_text"],
    ),
}
"""By table: a copy for a spreadsheet, and its columns."""
OUTPUTS = [*(f"{name}.parquet" for name in COLUMNS), *(file for file, _ in SHEETS.values()), "run.json"]
_FIRST_WORDS = 12
_UNCHOSEN = "This is one of several voices, and may be the interviewer's."

Row = dict[str, Any]
Labels = dict[str, tuple[str, bool]]
"""By label: its column, renamed if one of ours has that name, and whether it holds text."""
UNANSWERED = "Requests to which the corrector's LLM gave no usable reply"


def label_columns(entries: "list[Entry]") -> Labels:
    columns: Labels = {}
    for entry in entries:
        for label, value in entry.recording.labels.items():
            if label not in columns or isinstance(value, str):
                name = f"sheet_{label}" if label in COLUMNS["recordings"] or label in SCORES else label
                columns[label] = (name, isinstance(value, str))
    return columns


def schemas(labels: Labels) -> dict[str, pa.Schema]:
    extra = {name: _TEXT if text else _NUMBER for name, text in labels.values()}
    return {
        name: pa.schema(columns | (extra if name == "recordings" else {}))
        for name, columns in COLUMNS.items()
    }


def tabulate(entries: "list[Entry]", store: str, labels: Labels) -> tuple[dict[str, pa.Table], list[Summary]]:
    def read(entry: "Entry") -> Analysis | str:
        try:
            return entry.error or entry.analysis(store)
        except OSError as error:
            return str(error)

    types = schemas(labels)
    tables = {name: [schema.empty_table()] for name, schema in types.items()}
    summaries = []
    for entry, result in zip(entries, storage.at_once(read, entries, 16), strict=True):
        rows: dict[str, list[Row]] = defaultdict(list)
        for name, row in _rows(entry, result):
            rows[name].append({"id": entry.id, **row})
        [about] = rows["recordings"]
        for label, value in entry.recording.labels.items():
            column, text = labels[label]
            about[column] = str(value) if text and value is not None else value
        for name, found in rows.items():
            tables[name].append(pa.Table.from_pylist(found, types[name]))
        first = (None, None) if about["chosen"] else (about.get("first_heard"), about.get("first_words"))
        summaries.append(
            Summary(about.get("error"), about.get("warning"), about.get("duration") or 0, *first)
        )
    return {name: pa.concat_tables(parts).combine_chunks() for name, parts in tables.items()}, summaries


def _rows(entry: "Entry", result: Analysis | str) -> Iterator[tuple[str, Row]]:
    recording, speaker = entry.recording, entry.speaker
    about = {
        "speaker": recording.speaker,
        "file": printable(recording.file),
        "voice": speaker and speaker.voice,
        "chosen": not speaker or speaker.chosen,
    }
    if isinstance(result, str):
        yield "recordings", {**about, "status": "failed", "error": failure(recording, result)}
        return
    heard = "".join(token.heard for sentence in result.sentences for token in sentence.tokens)
    text = " ".join(sentence.text for sentence in result.sentences if sentence.words)
    warnings = [_UNCHOSEN * (not about["chosen"]), result.quality.warning]
    if entry.outdated:
        warnings.append(OUTDATED)
    if speaker and speaker.doubt is not None:
        warnings.append(
            f"The voice at {speaker.doubt:.0f} s may be someone else's, and is scored all the same."
        )
    if result.corrected and (count := result.corrected.unanswered):
        warnings.append(f"{UNANSWERED}: {count}.")
    yield (
        "recordings",
        {
            **about,
            "status": "ok",
            "duration": result.duration,
            "first_heard": next((one.tokens[0].start for one in result.sentences if one.timing), None),
            "first_words": " ".join((text or heard).split(maxsplit=_FIRST_WORDS)[:_FIRST_WORDS]),
            **asdict(result.quality),
            "warning": " ".join(filter(None, warnings)) or None,
            "transcript_source": speaker and speaker.source,
            "clean_text": text,
            "acoustic_text": heard.strip() if result.duration else None,
            "corrected_text": result.corrected and result.corrected.text,
        },
    )
    if result.whole.values or result.whole.missing:
        yield "scores", {"speaker": recording.speaker, **result.whole.values}
    yield from (("task_scores", _part(scores)) for scores in result.tasks)
    yield from (("chunks", _part(scores)) for scores in result.chunks)
    yield from (("pauses", asdict(pause)) for pause in result.pauses)
    yield from (("missing", {"score": name, "reason": why}) for name, why in result.whole.missing.items())
    for number, sentence in enumerate(result.sentences):
        for token in sentence.tokens:
            lexical = {"lemma": token.lemma or None, "phonemes": token.phonemes or None}
            place = {"sentence": number, "turn": sentence.turn, "task": sentence.task}
            place |= (
                {} if sentence.timing >= Timing.WORDS or token.own_bullet else {"start": None, "end": None}
            )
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
