"""Puts a run's tables in place. Workers join them from stored parts, and redo only the changed parts."""

import csv
import io
import posixpath
import zlib
from contextlib import ExitStack
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from speechmarkers import storage
from speechmarkers.corpora.cells import inert
from speechmarkers.pipeline.entries import Entry
from speechmarkers.pipeline.execute import Executor
from speechmarkers.pipeline.index import Summary
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.store import Shelf, check_reach, key_of
from speechmarkers.pipeline.tables import (
    COLUMNS,
    OUTPUTS,
    SHEETS,
    VERSION,
    Labels,
    label_columns,
    schemas,
    tabulate,
)

_PART_ROWS = 64
_ROW_GROUP = 50_000


def publish(entries: list[Entry], folder: RunFolder, execute: Executor) -> list[Summary]:
    """Returns each entry's summary."""
    index, shelf, labels = folder.index, Shelf(f"{folder.store}/tables"), label_columns(entries)
    parts = {key_of(VERSION, list(COLUMNS["scores"]), labels, part): part for part in _parts(entries)}
    there = {posixpath.basename(file) for file in storage.listing(folder.path)}
    if key_of(*parts) != index.published or not there >= set(OUTPUTS) - {"run.json"}:
        stored = shelf.names()
        new = [key for key in parts if key not in stored or key not in index.parts]
        made = execute.runner.map(
            partial(_make_part, folder.store, labels), [(key, parts[key]) for key in new]
        )
        index.parts = {key: index.parts.get(key, []) for key in parts} | dict(zip(new, made, strict=True))
        folder.check_lease()
        list(execute.runner.map(partial(_join, folder.path, shelf, labels), [list(parts)]))
        index.published = key_of(*parts)
        list(storage.at_once(lambda name: storage.remove([f"{shelf.folder}/{name}"]), stored - set(parts)))
    summaries = [summary for key in parts for summary in index.parts[key]]
    for key, part in parts.items():
        # An analysis that could not be read is made again by the next call.
        for entry in (
            one
            for one, summary in zip(part, index.parts[key], strict=True)
            if summary.error and not one.error
        ):
            index.done.pop(entry.recording.id, None)
            storage.remove([f"{shelf.folder}/{key}"])
            index.published = "incomplete"
    return summaries


def _parts(entries: list[Entry]) -> list[list[Entry]]:
    """Cut by the ids themselves, so that a row more or less moves no other cut."""
    parts: list[list[Entry]] = [[]]
    for entry in entries:
        if len(parts[-1]) == 4 * _PART_ROWS or (
            parts[-1] and zlib.crc32(entry.id.encode()) % _PART_ROWS == 0
        ):
            parts.append([])
        parts[-1].append(entry)
    return parts


def _make_part(store: str, labels: Labels, part: tuple[str, list[Entry]]) -> list[Summary]:
    key, entries = part
    check_reach(store)
    tables, summaries = tabulate(entries, store, labels)
    encoded = {}
    for name, table in tables.items():
        pq.write_table(table, buffer := io.BytesIO())
        encoded[name] = buffer.getvalue()
    Shelf(f"{store}/tables").put(key, encoded)
    return summaries


def _join(run: str, shelf: Shelf, labels: Labels, keys: list[str]) -> None:
    """No table takes the old one's place before all are whole."""
    with ExitStack() as placed, ExitStack() as opened:
        files = {name: placed.enter_context(storage.writing(f"{run}/{name}.parquet")) for name in COLUMNS}
        writers = {
            name: opened.enter_context(pq.ParquetWriter(files[name], schema))
            for name, schema in schemas(labels).items()
        }
        sheets = {name: placed.enter_context(storage.writing(f"{run}/{SHEETS[name][0]}")) for name in SHEETS}
        for name, sheet in sheets.items():
            sheet.write("\ufeff".encode() + _csv([SHEETS[name][1]]))
        waiting: dict[str, list[pa.Table]] = {name: [] for name in COLUMNS}
        for key in keys:
            for name, content in shelf.get(key, dict[str, bytes]).items():
                waiting[name].append(table := pq.read_table(io.BytesIO(content)))
                if name in sheets:
                    rows = table.select(SHEETS[name][1]).to_pylist()
                    sheets[name].write(_csv([list(row.values()) for row in rows]))
                if key == keys[-1] or sum(map(len, waiting[name])) >= _ROW_GROUP:
                    writers[name].write_table(pa.concat_tables(waiting[name]))
                    waiting[name] = []
        opened.close()
        for file in [*files.values(), *sheets.values()]:
            file.flush()


def _csv(rows: list[list[Any]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows([inert(value) for value in row] for row in rows)
    return text.getvalue().encode()
