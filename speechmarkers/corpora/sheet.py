"""A clinic's own sheet: a row a recording, or a row a task of one."""

import math
import posixpath
import re
import unicodedata
from dataclasses import replace
from itertools import pairwise
from typing import Any

from speechmarkers.corpora.grid import read_grid
from speechmarkers.corpora.labels import is_number, label_columns, one_spelling, sure_number
from speechmarkers.corpora.turns import TURNS_ENDINGS, TURNS_SUFFIXES
from speechmarkers.errors import UsageError
from speechmarkers.records import Label, Recording, Task
from speechmarkers.storage import Files, locate

_NOT_LABELS = (
    "file",
    "id",
    "speaker",
    "channel",
    "task",
    "start",
    "end",
    "participant_at",
    "participant_voice",
)
_TIMES = ("start", "end", "participant_at")
_CHANNELS = {"left": 1, "l": 1, "right": 2, "r": 2}

Row = dict[str, str]


def read_sheet(path: str, files: Files, human: bool = False) -> list[Recording]:
    """A recording's id is empty where the sheet gives none. With `human`, its `text` is the transcript."""
    rows = {
        line: {
            re.sub(r"^participant[ -](at|voice)$", r"participant_\1", name): cell
            for name, cell in row.items()
        }
        for line, row in read_grid(path, "file").items()
    }
    if not rows:
        raise UsageError(f"{path}: it lists no recording")
    _check_hours(path, rows)
    rows = _with_files_filled_in(rows)
    columns = _columns(rows)
    # A column `turns` that holds only numbers is a count, and so a label.
    has_turns = not all(is_number(cell) for cell in columns.get("turns", {}).values() if cell)
    others = {*_NOT_LABELS, *["turns"] * has_turns}
    labels = label_columns(path, {name: cells for name, cells in columns.items() if name not in others})
    speakers = one_spelling(columns.get("speaker", {}))
    tasks = one_spelling(columns.get("task", {}))
    found: dict[tuple[str, str, int | None], Recording] = {}
    for line, row in rows.items():
        place = f"{path}, line {line}"
        recording = Recording(
            id=row.get("id") or ("" if row["file"] else f"{posixpath.basename(path)}, line {line}"),
            path=_file(path, row["file"], files),
            speaker=speakers.get(line),
            channel=_channel(place, row.get("channel", "")),
            tasks=_tasks(place, tasks.get(line), row),
            labels={name: values[line] for name, values in labels.items()},
            turns=_turns(place, _file(path, row["turns"], files)) if has_turns else None,
            participant=row.get("participant_voice") or None,
            participant_at=_seconds(place, at) if (at := row.get("participant_at")) else None,
            text=row.get("text") or None if human else None,
        )
        key = (recording.id, recording.path, recording.channel)
        found[key] = _joined(place, found[key], recording) if key in found else recording
    return list(found.values())


def read_labels(path: str) -> tuple[str, dict[str, dict[str, Label]]]:
    """A sheet of labels alone: the column that says whose they are, and the labels by its value."""
    rows = read_grid(path, "id", "speaker")
    columns = _columns(rows) if rows else {"id": {}}
    key = "id" if "id" in columns else "speaker"
    labels = label_columns(path, {name: cells for name, cells in columns.items() if name not in _NOT_LABELS})
    if key == "id" and "speaker" in columns:
        speakers = one_spelling(columns["speaker"])
        labels["speaker"] = {line: speakers.get(line) for line in rows}
    found: dict[str, dict[str, Label]] = {}
    for line, name in columns[key].items():
        row = {label: values[line] for label, values in labels.items()}
        if not name or found.setdefault(name, row) != row:
            cause = f"{name!r} is listed again with other labels" if name else f"it has no `{key}`"
            raise UsageError(f"{path}, line {line}: {cause}")
    return key, found


def _columns(rows: dict[int, Row]) -> dict[str, dict[int, str]]:
    return {name: {line: row[name] for line, row in rows.items()} for name in next(iter(rows.values()))}


def _file(sheet: str, typed: str, files: Files) -> str:
    """As typed, or else as it would be typed on this system: its slashes, its way of storing accents."""
    if not typed:
        return ""
    forms = [typed, *(unicodedata.normalize(form, typed.replace("\\", "/")) for form in ("NFC", "NFD"))]
    paths = [locate(form, posixpath.dirname(sheet)) for form in dict.fromkeys(forms)]
    return next((path for path in paths if len(paths) == 1 or files.stat(path)), paths[0])


def _turns(place: str, file: str) -> str | None:
    if file and not file.lower().endswith(TURNS_SUFFIXES):
        raise UsageError(f"{place}: a `turns` file ends in {TURNS_ENDINGS}")
    return file or None


def _joined(place: str, earlier: Recording, row: Recording) -> Recording:
    """A further row of the same recording marks another task, and may leave the other cells empty."""
    tasks = sorted({*earlier.tasks, *row.tasks}, key=lambda task: task.start)
    for one, other in pairwise(tasks):
        if other.start < one.end:
            raise UsageError(f"{place}: the tasks {one.name} and {other.name} overlap")
    labels = dict(earlier.labels)
    for name, value in row.labels.items():
        if labels[name] is None:
            labels[name] = value
        elif value not in (None, labels[name]):
            if not row.tasks:
                raise UsageError(
                    f"{place}: the file is listed again with another `{name}`; give each row an `id`"
                )
            labels[name] = f"{labels[name]}; {value}"
    shared: dict[str, Any] = {}
    for name in ("speaker", "turns", "participant", "participant_at"):
        values = {getattr(earlier, name), getattr(row, name)} - {None}
        if len(values) > 1:
            raise UsageError(f"{place}: the file is listed again with another `{name}`")
        shared[name] = next(iter(values), None)
    first, second = (earlier, row) if not row.tasks or tasks[-1] in row.tasks else (row, earlier)
    text = "\n".join(dict.fromkeys(filter(None, [first.text, second.text]))) or None
    return replace(earlier, tasks=tuple(tasks), labels=labels, text=text, **shared)


def _channel(place: str, cell: str) -> int | None:
    if re.fullmatch(r"[1-9][0-9]?([.,]0+)?", cell):
        return int(float(cell.replace(",", ".")))
    if cell and cell.lower() not in _CHANNELS:
        raise UsageError(f"{place}: channel {cell!r} is not left, right or a number from 1")
    return _CHANNELS.get(cell.lower())


def _tasks(place: str, name: str | None, row: Row) -> tuple[Task, ...]:
    start, end = row.get("start", ""), row.get("end", "")
    if not name:
        if start or end:
            raise UsageError(f"{place}: `start` and `end` mark a task, but the row names no `task`")
        return ()
    task = Task(name, _seconds(place, start or "0"), _seconds(place, end) if end else math.inf)
    if task.end < task.start + 1:
        found = f"{task.start:g} s to {task.end:g} s"
        raise UsageError(f"{place}: the task would be from {found}; write seconds, with no thousands mark")
    return (task,)


def _seconds(place: str, cell: str) -> float:
    if not re.fullmatch(r"([0-9]+:){0,2}[0-9]+([.,][0-9]+)?", cell):
        # With both marks, as in "1,250.5", it can't be minutes and seconds.
        if re.fullmatch(r"[0-9]+[.,'’\s][0-9]{3}[.,][0-9]+", cell) and (seconds := sure_number(cell)):
            return seconds
        raise UsageError(f"{place}: {cell!r} is not a time; write seconds or minutes:seconds")
    parts = [float(part) for part in cell.replace(",", ".").split(":")]
    return sum(part * 60**power for power, part in enumerate(reversed(parts)))


def _check_hours(path: str, rows: dict[int, Row]) -> None:
    """A spreadsheet saves a typed 1:30 as 01:30:00. One time with seconds shows that the hours are meant."""
    times = [(line, row[name]) for line, row in rows.items() for name in _TIMES if name in row]
    clocks = [(line, cell) for line, cell in times if re.fullmatch(r"[0-9]+:[0-9]+:[0-9.,]+", cell)]
    if not all(cell.endswith(":00") for _, cell in clocks):
        return
    for line, cell in clocks:
        if int(cell.split(":")[0]):
            raise UsageError(
                f"{path}, line {line}: {cell!r} may be minutes:seconds that a spreadsheet took for hours; "
                "write seconds"
            )


def _with_files_filled_in(rows: dict[int, Row]) -> dict[int, Row]:
    """A task with no `file` is one more of the recording above it, as when merged cells are saved as CSV."""
    filled: dict[int, Row] = {}
    above: Row = {}
    for line, row in rows.items():
        whose = [name for name in ("file", "id", "speaker", "channel") if name in row]
        further_task = not row["file"] and row.get("task") and row.get("start") and above.get("task")
        if further_task and all(row[name] in ("", above[name]) for name in whose):
            filled[line] = row | {name: above[name] for name in whose}
        else:
            filled[line] = row
        above = filled[line]
    return filled
