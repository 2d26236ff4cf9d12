"""Which version of a correction a file was made from, where its own comment doesn't settle that."""

from contextlib import suppress
from dataclasses import replace

from rapidfuzz.distance import Indel

from speechmarkers.corpora.chat import read_chat
from speechmarkers.corpora.chat_writer import checksum, format_2_checksum, write_chat, written_words
from speechmarkers.errors import UsageError
from speechmarkers.languages import Language
from speechmarkers.pipeline.descriptions import as_amended
from speechmarkers.pipeline.entries import Entry, entry_of
from speechmarkers.pipeline.index import Correction, Member
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.store import corrections_facet
from speechmarkers.pipeline.transcripts import ChatFile, read_chat_file
from speechmarkers.records import Recording


def has_every_edit(
    file: ChatFile, correction: Correction, member: Member, folder: RunFolder, language: Language
) -> bool:
    """Whether a file holds all that the correction changed since the file's export, as a later copy does."""
    with suppress(UsageError, OSError, KeyError):
        holding = read_chat_file(folder.full(correction.versions[correction.digest]), folder)
        if file.origin and (
            exported := _as_exported(file.origin.checksum, correction, member, folder, language)
        ):
            return _edits(exported, holding.text) <= _edits(exported, file.text)
    return False


def _as_exported(
    wanted: str, correction: Correction, member: Member, folder: RunFolder, language: Language
) -> str | None:
    """The text with that checksum: an earlier version, or the transcript from before the first."""
    if wanted in correction.versions:
        return read_chat_file(folder.full(correction.versions[wanted]), folder).text
    if not correction.uncorrected:
        return None
    entry = entry_of(as_amended(member, folder.index), correction.uncorrected)
    text = write_chat(entry.recording, entry.origin, entry.analysis(folder.store), language)
    return text if checksum(text) == wanted else None


def _edits(before: str, after: str) -> set[tuple[int, str]]:
    """The place of each deleted word with an empty string, and of each inserted word with that word."""
    words = written_words(after)
    return {
        (edit.src_pos, words[edit.dest_pos] if edit.tag == "insert" else "")
        for edit in Indel.editops(written_words(before), words)
    }


def adopt_old_correction(name: str, file: ChatFile, folder: RunFolder, language: Language) -> None:
    """Format 2 kept no versions. A file that is as it was scored becomes the first, and is not redone."""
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
