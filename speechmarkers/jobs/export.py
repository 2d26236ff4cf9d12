"""A run for other programs: CLAN, Praat, video players and spreadsheets."""

import posixpath
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import get_args

from speechmarkers import storage
from speechmarkers.config import ExportFormat, load_config
from speechmarkers.corpora.chat_writer import checksum, is_unedited, origin_of
from speechmarkers.corpora.ids import file_names
from speechmarkers.corpora.listing import mark_as_ours
from speechmarkers.corpora.subtitles import write_srt, write_textgrid
from speechmarkers.corpora.workbook import write_workbook
from speechmarkers.errors import ReadOnly, UsageError
from speechmarkers.finished import SCORE_TABLES, Finished
from speechmarkers.jobs.opening import open_to_change
from speechmarkers.pipeline.corrections import Corrections
from speechmarkers.pipeline.entries import Entry, finished_entries
from speechmarkers.pipeline.index import Tracked
from speechmarkers.pipeline.leftovers import forget_leftovers
from speechmarkers.pipeline.run_folder import CORRECTIONS, EXPORT, RunFolder, read_run
from speechmarkers.pipeline.tables import COLUMNS
from speechmarkers.pipeline.transcripts import is_as_tracked, read_chat_file

SUFFIXES = {"chat": ".cha", "textgrid": ".TextGrid", "srt": ".srt"}


@dataclass
class Export:
    folder: str
    written: list[str] = field(default_factory=list)
    spared: list[str] = field(default_factory=list)
    """Files that someone has changed, or that are not ours, and that were left as they are."""
    recorded: bool = True
    """False if the run is read-only, so that it can't know of these files."""

    def __str__(self) -> str:
        advice = "left as it is, since it is not as `export` wrote it; move it to get a new one"
        lines = [f"{file}: {advice}" for file in self.spared]
        if not self.recorded:
            lines.append(
                "The run is read-only, so it has no record of these files: `erase` won't name them, and "
                "`rescore` needs `--corrections` to find their edits."
            )
        count = f"Wrote {len(self.written)} file{'s' * (len(self.written) != 1)} to {self.folder}"
        return "\n".join([*lines, count])


def export(run: storage.Given, format: ExportFormat = "chat", out: storage.Given | None = None) -> Export:
    """Writes a file for each row, or one workbook, into `out` or the run's export/ folder."""
    if format not in get_args(ExportFormat):
        raise UsageError(f"the format is {', '.join(get_args(ExportFormat))}, not {format!r}")
    folder = read_run(run)
    result = Export(storage.locate(out) if out else f"{folder.path}/{EXPORT}")
    if folder.inside(result.folder).split("/")[0] in (CORRECTIONS, "store"):
        raise UsageError(f"{result.folder}: the run keeps its own files there; choose another folder")
    with ExitStack() as stack:
        try:
            stack.enter_context(open_to_change(folder))
        except ReadOnly:
            if not out:
                raise
            result.recorded = False
        _Exporter(folder, format, result).export()
    return result


class _Exporter:
    def __init__(self, folder: RunFolder, format: ExportFormat, result: Export) -> None:
        self.folder, self.format, self.result = folder, format, result
        self.language = load_config(earlier=folder.index.settings).spoken
        self.corrections = Corrections(folder.index)

    def export(self) -> None:
        folder, result, tracked = self.folder, self.result, self.folder.index.tracked
        there = set(folder.files.under(result.folder, with_hidden=True))
        free = {}
        for target, entry in self._targets().items():
            if target not in there or self._may_replace(target, entry):
                free[target] = entry
            else:
                result.spared.append(target)
        self._record(free)
        if not there:
            mark_as_ours(result.folder)
        for target, entry in free.items():
            self._write(target, entry, tracked[folder.inside(target)])
            result.written.append(target)
        folder.files.forget_listings()
        for target in free:
            record = tracked[folder.inside(target)]
            record.stat, record.digest = folder.files.stat(target), folder.digest(target, remember=False)
        forget_leftovers(folder.index, free)
        if result.recorded:
            folder.save()

    def _targets(self) -> dict[str, Entry | None]:
        if self.format == "xlsx":
            Finished(self.folder.path).check()
            return {f"{self.result.folder}/tables.xlsx": None}
        entries = finished_entries(self.folder.index, self.folder.path)
        names, suffix = file_names(entry.id for entry in entries), SUFFIXES[self.format]
        return {f"{self.result.folder}/{names[entry.id]}{suffix}": entry for entry in entries}

    def _may_replace(self, target: str, entry: Entry | None) -> bool:
        """Only a file that we wrote, and that holds nothing which the run doesn't."""
        record = self.folder.index.tracked.get(self.folder.inside(target))
        if record and record.ours:
            if is_as_tracked(target, record, self.folder):
                return True
            if self.format == "chat":
                with suppress(UsageError):
                    file = read_chat_file(target, self.folder)
                    return file.checksum == record.checksum or is_unedited(file.text, self.language)
        # After a crash, or from a read-only run, a file may be ours with no record of what it holds.
        stat, text = self.folder.files.stat(target), self._text(entry).encode() if entry else None
        return bool(text and stat and stat.size == len(text) and storage.read(target) == text)

    def _record(self, targets: dict[str, Entry | None]) -> None:
        """Before any is written, so that `erase` finds whatever a crash leaves."""
        for target, entry in targets.items():
            origin = entry.origin if entry else None
            record = self.folder.index.tracked.setdefault(self.folder.inside(target), Tracked(origin))
            record.ours, record.watched = True, self.format == "chat"
        if self.result.recorded:
            self.folder.save()
            for place in {posixpath.dirname(target) for target in targets}:
                storage.remove_unfinished(place)

    def _write(self, target: str, entry: Entry | None, record: Tracked) -> None:
        if not entry:
            absent = SCORE_TABLES if self.folder.index.settings.get("transcriber") else ()
            write_workbook(target, Finished(self.folder.path), [one for one in COLUMNS if one not in absent])
            return
        storage.write(target, text := self._text(entry))
        record.origin = entry.origin
        if self.format == "chat":
            record.origin, record.checksum = origin_of(text), checksum(text)

    def _text(self, entry: Entry) -> str:
        if self.format == "chat":
            return self.corrections.as_chat(entry, self.folder, self.language)
        analysis = entry.analysis(self.folder.store)
        return write_srt(analysis) if self.format == "srt" else write_textgrid(analysis)
