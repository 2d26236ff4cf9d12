"""A run for other programs: CLAN, Praat, video players and spreadsheets."""

from dataclasses import dataclass, field
from typing import get_args

from speechmarkers import storage
from speechmarkers.config import ExportFormat, load_config
from speechmarkers.corpora.ids import file_names
from speechmarkers.corpora.listing import mark_as_ours
from speechmarkers.corpora.subtitles import write_srt, write_textgrid
from speechmarkers.corpora.workbook import write_workbook
from speechmarkers.errors import UsageError
from speechmarkers.finished import SCORE_TABLES, Finished
from speechmarkers.languages import Language
from speechmarkers.pipeline.corrections import EXPORT, as_chat
from speechmarkers.pipeline.entries import Entry, finished_entries
from speechmarkers.pipeline.index import tag
from speechmarkers.pipeline.run_folder import RunFolder, open_run
from speechmarkers.pipeline.tables import COLUMNS

SUFFIXES = {"chat": ".cha", "textgrid": ".TextGrid", "srt": ".srt"}


@dataclass
class Export:
    folder: str
    written: list[str] = field(default_factory=list)
    spared: list[str] = field(default_factory=list)
    """Files that someone has changed, and that were left as they are."""

    def __str__(self) -> str:
        advice = "left as it is, since it is not as `export` wrote it; move it to get a new one"
        count = f"Wrote {len(self.written)} file{'s' * (len(self.written) != 1)} to {self.folder}"
        return "\n".join([*(f"{file}: {advice}" for file in self.spared), count])


def export(run: storage.Given, format: ExportFormat = "chat", out: storage.Given | None = None) -> Export:
    """Writes a file for each row, or one workbook, into `out` or the run's export/ folder."""
    if format not in get_args(ExportFormat):
        raise UsageError(f"the format is {', '.join(get_args(ExportFormat))}, not {format!r}")
    with open_run(run) as folder:
        result = Export(storage.locate(out) if out else f"{folder.path}/{EXPORT}")
        if not (there := set(folder.files.under(result.folder))):
            mark_as_ours(result.folder)
        language = load_config(earlier=folder.index.settings).spoken
        entries = [] if format == "xlsx" else finished_entries(folder.index, folder.path)
        names = file_names(entry.id for entry in entries)
        targets = {f"{result.folder}/{names[entry.id]}{SUFFIXES[format]}": entry for entry in entries}
        for target, entry in (
            {f"{result.folder}/tables.xlsx": None} if format == "xlsx" else targets
        ).items():
            if target in there and folder.index.seen.get(folder.inside(target)) != folder.digest(
                target, remember=False
            ):
                result.spared.append(target)
                continue
            if entry:
                storage.write(target, _text(format, entry, folder, language))
            else:
                absent = SCORE_TABLES if folder.index.settings.get("transcriber") else ()
                write_workbook(target, Finished(folder.path), [one for one in COLUMNS if one not in absent])
            result.written.append(target)
            folder.index.exported[folder.inside(target)] = tag("id", entry.recording.id) if entry else ""
        folder.files = storage.Files()
        folder.index.seen |= {
            folder.inside(file): folder.digest(file, remember=False) for file in result.written
        }
        folder.save()
    return result


def _text(format: str, entry: Entry, folder: RunFolder, language: Language) -> str:
    analysis = entry.analysis(folder.store)
    if format == "chat":
        return as_chat(entry, analysis, language)
    return write_srt(analysis) if format == "srt" else write_textgrid(analysis)
