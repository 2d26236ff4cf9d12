"""Transcripts corrected by hand. Each lies in the run's corrections/, and holds until it is deleted."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from speechmarkers.corpora.chat import read_chat
from speechmarkers.corpora.chat_writer import PARTICIPANT, with_origin, write_chat
from speechmarkers.dialogue import Script, Utterance
from speechmarkers.languages import Language
from speechmarkers.pipeline.entries import Entry
from speechmarkers.pipeline.index import Correction, Index, Member, Speaker
from speechmarkers.pipeline.run_folder import CORRECTIONS, RunFolder
from speechmarkers.pipeline.sources import Source, acoustic_key, hearing_job
from speechmarkers.pipeline.stages import READ_TURNS, Context
from speechmarkers.pipeline.store import Shelf, key_of
from speechmarkers.pipeline.transcripts import read_chat_file
from speechmarkers.records import Analysis, Word
from speechmarkers.register import Register

_Kept = dict[tuple[object, ...], list[Word] | None]
"""By what an utterance says, its words as they were scored."""


def corrections_register(folder: RunFolder) -> Register:
    def prove() -> list[str]:
        corrections = folder.index.corrections
        versions = [file for one in corrections.values() for file in one.versions.values()]
        return [*versions, *(f"{CORRECTIONS}/{name}" for name in corrections)]

    return Register(folder.path, CORRECTIONS, prove)


def fits(correction: Correction, member: Member) -> bool:
    """Whether it is of the member's channel. Naming a channel later, or none, doesn't lose it."""
    channel = member.recording.channel
    if correction.channel and channel:
        return correction.channel == channel
    return correction.channel == channel or correction.recording in member.ids


class Corrections:
    """The corrections that hold, by the content that they were made for."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self._by_content: dict[str, dict[str, Correction]] = defaultdict(dict)
        for name, correction in index.corrections.items():
            if correction.digest:
                self._by_content[correction.shelf][name] = correction
        self._in_use = {member.content for member in index.active}

    def of(self, member: Member) -> dict[str, Correction]:
        """Those that name it come first. One for a content that it has lost comes last, and fails its row."""
        if not self._by_content:
            return {}
        lost = [content for content in member.contents[:-1] if content not in self._in_use]
        found: dict[str, Correction] = {}
        for content in [*member.contents[-1:], *lost]:
            its = [item for item in self._by_content.get(content, {}).items() if fits(item[1], member)]
            found |= sorted(its, key=lambda item: item[1].recording not in member.ids)
        return found

    def unused(self) -> list[str]:
        """A note for each correction of a scored recording that no row uses."""
        used = {speaker.correction for done in self.index.done.values() for speaker in done.speakers}
        scored = {done.facets[0] for done in self.index.done.values()}
        return [
            f"Not applied: {CORRECTIONS}/{name}, since no row was scored from its voice and channel."
            for content in self._by_content.keys() & scored
            for name in self._by_content[content].keys() - used
        ]

    def as_chat(self, entry: Entry, folder: RunFolder, language: Language) -> str:
        """A corrected row is exported as the person wrote it, with all their codes and comments."""
        assert entry.speaker
        origin = entry.origin
        for name, correction in self._by_content.get(origin.content, {}).items():
            place = (correction.recording, correction.voice, correction.channel)
            unscored = place == (origin.recording, entry.speaker.voice, entry.recording.channel)
            if name == entry.speaker.correction or (unscored and not entry.speaker.correction):
                files = [f"{CORRECTIONS}/{name}", correction.versions.get(correction.digest, "")]
                for file in filter(folder.files.stat, map(folder.full, files)):
                    text = read_chat_file(file, folder).text
                    return with_origin(text, replace(origin, voice=correction.voice or ""))
        return write_chat(entry.recording, origin, entry.analysis(folder.store), language)


def store_scripts(sources: list[Source], folder: RunFolder, context: Context) -> None:
    """Stores the script of each correction that is new, or that this release reads otherwise."""
    for source in sources:
        shelf = Shelf(f"{folder.store}/{source.digest}")
        for name, correction in source.corrections.items():
            start = f"correction-{key_of(correction.digest, READ_TURNS.version, context.config.language)}"
            stored = correction.script in shelf.names()
            if correction.shelf != source.digest or (stored and correction.script.startswith(start)):
                continue
            language = context.config.spoken
            script = read_chat_file(folder.full(f"{CORRECTIONS}/{name}"), folder).script(language)
            speaker = _scored_speaker(source, name, folder.index)
            kept: _Kept = {}
            with suppress(OSError):
                if speaker and speaker.correction:
                    kept = _kept_in(shelf.get(correction.script, Script))
                elif speaker:
                    entry = Entry(source.recording.id, source.recording, speaker)
                    kept = _exported_words(entry, entry.analysis(folder.store), language)
                    correction.acoustic = acoustic_key(hearing_job(source, context), context)
            utterances = [
                replace(one, kept=None if one.left_out else kept.pop(_said(one), None))
                for one in script.utterances
            ]
            correction.script = f"{start}-{key_of([one.kept for one in utterances])}"
            shelf.put(correction.script, replace(script, utterances=utterances, exact=True))


def _scored_speaker(source: Source, name: str, index: Index) -> Speaker | None:
    """The row that the correction takes the place of, if that was made from the same content."""
    done = index.done.get(source.recording.id)
    if not done or done.facets[0] != source.digest:
        return None
    voice = source.corrections[name].voice
    return next((one for one in done.speakers if one.correction == name or one.voice == voice), None)


def _said(utterance: Utterance) -> tuple[object, ...]:
    return utterance.speaker, utterance.time, repr([replace(token, time=None) for token in utterance.tokens])


def _kept_in(script: Script) -> _Kept:
    """What no version so far has touched."""
    return {_said(one): one.kept for one in script.utterances if one.kept}


def _exported_words(entry: Entry, analysis: Analysis, language: Language) -> _Kept:
    """An utterance that is as `export` would write it keeps its words exactly, and with them its scores."""
    written = read_chat(write_chat(entry.recording, entry.origin, analysis, language), language).utterances
    own = [one for one in written if one.speaker == PARTICIPANT and not one.left_out]
    return {_said(one): sentence.tokens for one, sentence in zip(own, analysis.sentences, strict=True)}
