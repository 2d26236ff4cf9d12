"""Gives a correction from a run of format 2, which kept no versions, its place among the exported files."""

from contextlib import suppress
from dataclasses import replace

from speechmarkers.corpora.chat import read_chat
from speechmarkers.corpora.chat_writer import format_2_checksum, write_chat
from speechmarkers.errors import UsageError
from speechmarkers.languages import Language
from speechmarkers.pipeline.entries import Entry
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.store import corrections_facet
from speechmarkers.pipeline.transcripts import ChatFile, read_chat_file
from speechmarkers.records import Recording


def adopt_old_correction(name: str, file: ChatFile, folder: RunFolder, language: Language) -> None:
    """If the file is as it was scored, it becomes the version that holds, and nothing needs redoing."""
    index, correction = folder.index, folder.index.corrections[name]
    if folder.digest(file.path, remember=False) != correction.digest:
        return
    exported_since = _checksum_of_its_export(name, folder, language)
    for path, tracked in index.tracked.items():
        if not (tracked.watched and tracked.origin and not tracked.checksum):
            continue
        if tracked.origin.recording not in (correction.recording, ""):
            continue
        with suppress(UsageError, OSError):
            other = read_chat_file(folder.full(path), folder)
            was_taken_up = tracked.digest == correction.digest or other.checksum == file.checksum
            if other.origin and (was_taken_up or other.origin.checksum == exported_since):
                tracked.origin = replace(other.origin, content=correction.shelf)
                tracked.checksum, correction.taken_from = file.checksum, path
    correction.digest = file.checksum
    correction.taken_from = correction.taken_from or folder.inside(file.path)
    if done := index.done.get(correction.recording):
        its = {
            key: one.digest for key, one in index.corrections.items() if one.recording == correction.recording
        }
        facets = (*done.facets[:2], corrections_facet(its), *done.facets[3:])
        index.done[correction.recording] = replace(done, facets=facets)


def _checksum_of_its_export(name: str, folder: RunFolder, language: Language) -> str | None:
    """That of a file which was exported after the correction had been scored."""
    id = folder.index.corrections[name].recording
    for speaker in folder.index.done[id].speakers if id in folder.index.done else ():
        if speaker.correction == name:
            entry = Entry(id, Recording(id, ""), speaker)
            with suppress(OSError):
                text = write_chat(entry.recording, entry.origin, entry.analysis(folder.store), language)
                return format_2_checksum(read_chat(text, language))
    return None
