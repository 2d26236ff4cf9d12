"""Transcripts corrected by hand. Each lies in the run's corrections/, and holds until it is deleted."""

from collections.abc import Iterable
from dataclasses import replace

from speechmarkers import storage
from speechmarkers.corpora.chat import is_chat, read_chat, read_chat_text
from speechmarkers.corpora.chat_writer import PARTICIPANT, Origin, checksum, origin_of, write_chat
from speechmarkers.corpora.ids import file_names
from speechmarkers.corpora.listing import mark_as_ours
from speechmarkers.dialogue import Script, Utterance
from speechmarkers.errors import BadRecording, UsageError
from speechmarkers.languages import Language
from speechmarkers.pipeline.entries import Entry, finished_entries
from speechmarkers.pipeline.index import Correction
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.sources import Source, acoustic_key, correction_name, hearing_job
from speechmarkers.pipeline.stages import Context
from speechmarkers.pipeline.store import Shelf
from speechmarkers.records import Analysis

EXPORT, CORRECTIONS = "export", "corrections"


def as_chat(entry: Entry, analysis: Analysis, language: Language) -> str:
    voice = entry.speaker.voice if entry.speaker else None
    return write_chat(entry.recording, Origin(entry.recording.id, voice or "", entry.id), analysis, language)


def take_up(folder: RunFolder, named: Iterable[str], language: Language) -> None:
    """Copies into corrections/ the edited files among those named and those exported."""
    index, files = folder.index, folder.files
    given = [
        path for place in named for path in ([place] if files.stat(place) else _transcripts(place, folder))
    ]
    exported = files.under(f"{folder.path}/{EXPORT}")
    changed = [
        path
        for path in exported
        if is_chat(path) and index.seen.get(folder.inside(path)) != folder.digest(path, remember=False)
    ]
    ids = {recording.id for recording in index.recordings}
    edits: dict[str, tuple[str, str]] = {}
    for path in [*(path for path in changed if path not in given), *given]:
        text, script = _read(path, language)
        origin = _origin(path, text, folder)
        if origin.checksum != checksum(script):
            if origin.recording not in ids:
                raise UsageError(f"{path}: it corrects {origin.row}, which is not in this run")
            name = next(
                (
                    name
                    for name, one in index.corrections.items()
                    if (one.recording, one.voice or "") == (origin.recording, origin.voice)
                ),
                None,
            )
            name = name or f"{file_names([origin.row])[origin.row]}.cha"
            if name in edits and edits[name][1] != text:
                raise UsageError(f"{edits[name][0]} and {path} both correct {origin.row}; remove one")
            edits[name] = path, text
    if edits:
        mark_as_ours(f"{folder.path}/{CORRECTIONS}")
    for name, (_, text) in edits.items():
        storage.write(f"{folder.path}/{CORRECTIONS}/{name}", text)
        index.corrections.pop(name, None)
    index.seen |= {
        folder.inside(path): folder.digest(path, remember=False)
        for path, _ in edits.values()
        if path in exported
    }


def attach(sources: list[Source], folder: RunFolder, context: Context) -> None:
    """Gives each source its corrections, and stores the script of any that is new."""
    index, by_id = folder.index, {source.recording.id: source for source in sources}
    prefix = f"{folder.path}/{CORRECTIONS}/"
    paths = {path.removeprefix(prefix): path for path in folder.files.under(prefix[:-1]) if is_chat(path)}
    index.corrections = {name: one for name, one in index.corrections.items() if name in paths}
    new = [
        name
        for name, path in paths.items()
        if name not in index.corrections
        or index.corrections[name].digest != folder.digest(path, remember=False)
    ]
    entries = {
        (one.recording.id, one.speaker and one.speaker.voice): one
        for one in (finished_entries(index) if new else [])
    }
    for name in new:
        text, script = _read(paths[name], context.config.spoken)
        origin = _origin(paths[name], text, folder)
        if (source := by_id.get(origin.recording)) is None or source.error:
            continue
        entry = entries.get((origin.recording, origin.voice or None))
        if entry and entry.speaker and entry.speaker.result.startswith(source.digest):
            script = _with_kept(script, entry, entry.analysis(folder.store), context.config.spoken)
        acoustic = acoustic_key(hearing_job(source, context), context)
        chosen = origin.row == origin.recording
        correction = Correction(
            origin.recording,
            origin.voice or None,
            chosen,
            folder.digest(paths[name], remember=False),
            source.digest,
            acoustic,
        )
        Shelf(f"{folder.store}/{source.digest}").put(correction_name(correction), replace(script, exact=True))
        index.corrections[name] = correction
    for name, correction in index.corrections.items():
        if correction.recording in by_id:
            by_id[correction.recording].corrections[name] = correction


def _transcripts(place: str, folder: RunFolder) -> list[str]:
    if not (found := [path for path in folder.files.under(place) if is_chat(path)]):
        raise UsageError(f"{place}: no such file, or no .cha file in this folder")
    return found


def _read(path: str, language: Language) -> tuple[str, Script]:
    try:
        script = read_chat(text := read_chat_text(path), language)
    except BadRecording as error:
        raise UsageError(f"{path}: {error}") from None
    if PARTICIPANT not in script.labels and PARTICIPANT not in script.speakers:
        raise UsageError(f"{path}: a correction's participant must be *{PARTICIPANT}")
    return text, script


def _origin(path: str, text: str, folder: RunFolder) -> Origin:
    """By the comment that `export` wrote, or else by the file's name."""
    if origin := origin_of(text):
        return origin
    entries = finished_entries(folder.index)
    names = file_names(entry.id for entry in entries)
    matching = [entry for entry in entries if path.endswith(f"/{names[entry.id]}.cha")]
    if not (entry := max(matching, key=lambda entry: len(entry.id), default=None)):
        raise UsageError(f"{path}: its name is that of no recording in the run")
    return Origin(entry.recording.id, (entry.speaker and entry.speaker.voice) or "", entry.id)


def _with_kept(script: Script, entry: Entry, analysis: Analysis, language: Language) -> Script:
    """An utterance that is as `export` would write it keeps its words exactly, and with them its scores."""

    def said(utterance: Utterance) -> tuple[object, ...]:
        return utterance.speaker, utterance.time, *((token.written, token.kind) for token in utterance.tokens)

    written = read_chat(as_chat(entry, analysis, language), language).utterances
    own = [one for one in written if one.speaker == PARTICIPANT and not one.left_out]
    words = {said(one): sentence.tokens for one, sentence in zip(own, analysis.sentences, strict=True)}
    utterances = [
        replace(one, kept=None if one.left_out else words.pop(said(one), None)) for one in script.utterances
    ]
    return replace(script, utterances=utterances)
