"""Puts a run's tables in place. Workers join them from stored parts, and redo only the changed parts."""

import csv
import io
import posixpath
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from itertools import count
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from speechmarkers import storage
from speechmarkers.corpora.cells import inert
from speechmarkers.errors import UsageError
from speechmarkers.finished import Finished
from speechmarkers.pipeline.entries import Entry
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
from speechmarkers.register import Register

_PART_ROWS = 64
_ROW_GROUP = 50_000
_INCOMPLETE = "incomplete"
_STARTS = {".parquet": b"PAR1", ".csv": "\ufeffid,speaker,".encode(), ".json": b"{"}

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
"""Like `map`, on whichever machines the runner has."""


def tables_register(folder: RunFolder) -> Register:
    """Without a record, a table is ours if the run has published before and the file starts as ours do."""

    def prove() -> Iterator[str]:
        there = _sizes(folder.path)
        described = False
        with suppress(UsageError, AttributeError):
            described = {"settings", "models", "counts"} <= Finished(folder.path).about.keys()
        if described or folder.index.published or (folder.has_index and "recordings.parquet" in there):
            yield from (name for name in there if _starts_as_ours(f"{folder.path}/{name}"))

    return Register(folder.path, "tables", prove)


def check_room(folder: RunFolder) -> None:
    """Before any work: refuses a folder in which a table would take the place of someone else's file."""
    tables_register(folder).check(OUTPUTS, _sizes(folder.path))


def withdraw(folder: RunFolder) -> None:
    """Deletes the tables and their parts, which the next call makes again."""
    index = folder.index
    index.published, index.parts = _INCOMPLETE, {}
    storage.remove_folder(f"{folder.store}/tables")
    storage.remove(
        f"{folder.path}/{name}" for name in tables_register(folder).names & set(OUTPUTS) - {"run.json"}
    )


def publish(entries: list[Entry], folder: RunFolder, mapper: Mapper) -> list[Summary]:
    """Returns each entry's summary."""
    index, shelf, labels = folder.index, Shelf(f"{folder.store}/tables"), label_columns(entries)
    parts = {key_of(VERSION, list(COLUMNS["scores"]), labels, part): part for part in _parts(entries)}
    sizes, register = _sizes(folder.path), tables_register(folder)
    register.claim(OUTPUTS, sizes)
    sizes.pop("run.json", None)
    edited = _edited_sheets(folder)
    if edited or key_of(*parts) != index.published or sizes != index.table_sizes:
        _keep_edited_sheets(folder, register, edited)
        stored = shelf.names()
        new = [key for key in parts if key not in stored or key not in index.parts]
        # After a crash the index must know all that the tables may hold, and must not vouch for them.
        index.published, index.table_sizes = _INCOMPLETE, {}
        folder.save()
        made = mapper(partial(_make_part, folder.store, labels), [(key, parts[key]) for key in new])
        index.parts = {key: index.parts.get(key, []) for key in parts} | dict(zip(new, made, strict=True))
        folder.check_lease()
        list(mapper(partial(_join, folder.path, shelf, labels), [list(parts)]))
        index.published = key_of(*parts)
        index.table_sizes = {name: size for name, size in _sizes(folder.path).items() if name != "run.json"}
        list(storage.at_once(lambda name: storage.remove([f"{shelf.folder}/{name}"]), stored - set(parts)))
        index.sheet_stamps = _sheet_stamps(folder.path)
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
            index.published = _INCOMPLETE
    return summaries


def _sizes(run: str) -> dict[str, int]:
    found = {posixpath.basename(file): stat.size for file, stat in storage.listing(run).items()}
    return {name: found[name] for name in OUTPUTS if name in found}


def _starts_as_ours(file: str) -> bool:
    """A truncated table still does."""
    start = _STARTS[posixpath.splitext(file)[1]]
    with storage.peek(file) as content:
        return start.startswith(content.read(len(start)))


def _sheet_stamps(run: str) -> dict[str, int | str]:
    stats = storage.listing(run)
    return {name: stat.stamp for name, _ in SHEETS.values() if (stat := stats.get(f"{run}/{name}"))}


def _edited_sheets(folder: RunFolder) -> dict[str, bytes]:
    """The CSV tables that someone has worked in. One is read only if it was touched since it was written."""
    index, edited = folder.index, {}
    if index.published == _INCOMPLETE:
        # After a crash a CSV table may be older or newer than its Parquet table.
        return {}
    stamps = _sheet_stamps(folder.path)
    for table, (name, _) in SHEETS.items():
        if name in stamps and stamps[name] != index.sheet_stamps.get(name):
            content = storage.read(f"{folder.path}/{name}")
            if not _is_as_written(content, f"{folder.path}/{table}.parquet"):
                edited[name] = content
    index.sheet_stamps = {name: stamp for name, stamp in stamps.items() if name not in edited}
    return edited


def _is_as_written(sheet: bytes, parquet: str) -> bool:
    """Whether a CSV table says what its Parquet table does, in whole or up to where it was cut off."""
    header, line_end, _ = sheet.decode("utf-8-sig", errors="replace").partition("\n")
    if not line_end:
        return b"\r" not in sheet[:-1]
    # The header gives the columns, since an earlier release had others.
    columns = header.strip().split(",")
    try:
        table = pq.read_table(pa.BufferReader(storage.read(parquet))).select(columns)
    except (FileNotFoundError, KeyError, pa.ArrowInvalid):
        return False
    return (_csv_header(columns) + _csv_rows(table)).startswith(sheet)


def _keep_edited_sheets(folder: RunFolder, register: Register, edited: dict[str, bytes]) -> None:
    for name, content in edited.items():
        names = (name.replace(".csv", f".edited-{number}.csv") for number in count(1))
        copy = next(one for one in names if not storage.stat(f"{folder.path}/{one}"))
        register.claim([copy], ())
        storage.write(f"{folder.path}/{copy}", content)
        folder.notes.append(f"{name} had been changed, so that file is kept as {folder.path}/{copy}.")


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
            sheet.write(_csv_header(SHEETS[name][1]))
        waiting: dict[str, list[pa.Table]] = {name: [] for name in COLUMNS}
        for key in keys:
            for name, content in shelf.get(key, dict[str, bytes]).items():
                waiting[name].append(table := pq.read_table(io.BytesIO(content)))
                if name in sheets:
                    sheets[name].write(_csv_rows(table.select(SHEETS[name][1])))
                if key == keys[-1] or sum(map(len, waiting[name])) >= _ROW_GROUP:
                    writers[name].write_table(pa.concat_tables(waiting[name]))
                    waiting[name] = []
        opened.close()
        for file in [*files.values(), *sheets.values()]:
            file.flush()


def _csv_header(columns: list[str]) -> bytes:
    return "\ufeff".encode() + _csv([columns])


def _csv_rows(table: pa.Table) -> bytes:
    return _csv([list(row.values()) for row in table.to_pylist()])


def _csv(rows: list[list[Any]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows([inert(value) for value in row] for row in rows)
    return text.getvalue().encode()
