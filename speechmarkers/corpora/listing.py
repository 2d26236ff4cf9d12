"""The recordings that a call's inputs name."""

import posixpath
from dataclasses import dataclass, field, replace
from pathlib import Path

from speechmarkers import storage
from speechmarkers.corpora import aphasiabank
from speechmarkers.corpora.chat import is_chat
from speechmarkers.corpora.europarl import read_europarl
from speechmarkers.corpora.grid import SHEET_SUFFIXES
from speechmarkers.corpora.ids import with_ids
from speechmarkers.corpora.pairs import is_media, may_be_media, with_media
from speechmarkers.corpora.roles import participant_among
from speechmarkers.corpora.sheet import read_sheet
from speechmarkers.corpora.turns_option import with_turns
from speechmarkers.corpora.typed import is_dialogue, speakers_of, spoken_text
from speechmarkers.errors import UsageError
from speechmarkers.records import Recording
from speechmarkers.storage import Files

_OURS = "speechmarkers.txt"
_UNKNOWN_KIND = (
    "not known as audio or video by its name; if it is, name the file itself or list it in a sheet"
)


def mark_as_ours(folder: str) -> None:
    """Keeps the transcripts that we write there from being taken for inputs."""
    storage.write(
        f"{folder}/{_OURS}", "speechmarkers passes over the transcripts here when it looks for inputs.\n"
    )


@dataclass(frozen=True)
class Call:
    """Inputs, and the options that hold for those of their recordings whose sheet says nothing else."""

    inputs: tuple[str, ...]
    channel: int | None = None
    turns: str | None = None
    participant: str | None = None
    participant_at: float | None = None
    human: bool = False


@dataclass
class Listing:
    recordings: list[Recording] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """By file, the reason."""


def find_recordings(call: Call, files: Files, language: str = "en") -> Listing:
    finder = _Finder(call, files, language)
    for location in call.inputs:
        try:
            finder.add(location)
        except OSError as error:
            raise UsageError(f"{error.filename or location}: {error.strerror}") from None
    entries = finder.paired()
    if not entries:
        why = next((f"; {path} is {reason}" for path, reason in finder.skipped.items()), "")
        raise UsageError(f"{call.inputs[0]}: no audio or video file, or CHAT transcript, to analyse{why}")
    recordings = aphasiabank.described(with_ids(entries), finder.workbook(entries))
    analysed = {one.path for one in recordings}
    skipped = {
        path: why for path, why in finder.skipped.items() if why != _UNKNOWN_KIND or path not in analysed
    }
    return Listing(_with_options(recordings, call, files), skipped)


class _Finder:
    def __init__(self, call: Call, files: Files, language: str) -> None:
        self.call, self.files, self.language = call, files, language
        self.found: dict[tuple[str, str, int | None], tuple[Recording, str]] = {}
        """Each with the folder from which its id is counted."""
        self.skipped: dict[str, str] = {}
        self.media: set[str] = set()
        self.searched: set[str] = set()
        self.workbooks: list[str] = []

    def add(self, location: str) -> None:
        base = posixpath.dirname(location)
        if not self.files.stat(location):
            base, recordings = location, self._folder(location)
        elif aphasiabank.is_workbook(location):
            self.workbooks.insert(0, location)
            recordings = []
        elif location.lower().endswith(SHEET_SUFFIXES):
            recordings = read_sheet(location, self.files, self.call.human)
        else:
            recordings = [Recording("", location)]
        for recording in recordings:
            if is_chat(recording.path):
                recording = replace(recording, path="", turns=recording.path, paired=True)
                self._find_media_beside(recording.file)
            key = (recording.id, recording.file, recording.channel or self.call.channel)
            if key not in self.found or replace(recording, turns=None, paired=False) != Recording(
                "", recording.path
            ):
                self.found[key] = (replace(recording, channel=key[2]), base)

    def _find_media_beside(self, transcript: str) -> None:
        """Once for each folder, which may hold thousands of transcripts."""
        if (folder := posixpath.dirname(transcript)) not in self.searched:
            self.searched.add(folder)
            self.media.update(filter(is_media, self.files.beside(transcript)))

    def _folder(self, folder: str) -> list[Recording]:
        inside = self.files.under(folder)
        if not inside and (storage.on_s3(folder) or not Path(folder).is_dir()):
            raise UsageError(f"{folder}: no such file or folder")
        ours = {posixpath.dirname(path) for path in inside if path.endswith(f"/{_OURS}")} - {folder}
        prefixes = tuple(f"{one}/" for one in ours)
        inside = [path for path in inside if not (is_chat(path) and path.startswith(prefixes))]
        self.workbooks += filter(aphasiabank.is_workbook, inside)
        speeches, skipped = read_europarl(inside, self.language, self.call.human)
        self.skipped |= skipped
        taken = {*skipped, *(speech.path for speech in speeches)}
        rest = [path for path in inside if path not in taken and (is_media(path) or is_chat(path))]
        passed_over = self._passed_over(folder, [path for path in inside if path not in taken])
        self.skipped |= passed_over
        if not (speeches or skipped or rest):
            why = next((f"; {path} is {reason}" for path, reason in passed_over.items()), "")
            raise UsageError(f"{folder}: no audio or video file, or CHAT transcript, in this folder{why}")
        return speeches + [Recording("", path) for path in rest]

    def _passed_over(self, folder: str, inside: list[str]) -> dict[str, str]:
        """What may hold a recording, and is not analysed. A run's stored work can't."""
        stores = tuple(
            path.removesuffix("index.json") for path in inside if path.endswith("/store/index.json")
        )
        unknown = [path for path in inside if may_be_media(path) and not is_media(path)]
        found = {path: _UNKNOWN_KIND for path in unknown if not path.startswith(stores)}
        for path, cause in self.files.unreadable.items():
            if path.startswith(f"{folder}/"):
                found[path] = f"a folder that can't be read ({cause})"
        return found

    def paired(self) -> list[tuple[Recording, str]]:
        # A file that a sheet describes isn't analysed again for lying in a folder that is named too.
        described = {path for given_id, path, _ in self.found if given_id}
        described |= {one.turns for one, _ in self.found.values() if one.turns and not one.paired}
        entries = [
            entry for (given_id, path, _), entry in self.found.items() if given_id or path not in described
        ]
        bare = {one.path for one, _ in entries if one == Recording("", one.path, channel=self.call.channel)}
        transcripts = [one for one, _ in entries if one.paired]
        media = self.media | {one.path for one, _ in entries if is_media(one.path)}
        paired, used = with_media(transcripts, sorted(media), self.call.human)
        self.skipped |= dict.fromkeys(
            sorted(used & bare - {one.path for one in paired}), "another form of a recording that is analysed"
        )
        if any(aphasiabank.place_of(one.file) for one in transcripts):
            lone = sorted(path for path in bare - used if aphasiabank.place_of(path))
            self.skipped |= dict.fromkeys(lone, "AphasiaBank media with no transcript")
        rest = iter(paired)
        left_out = bare & (used | {path for path, why in self.skipped.items() if why != _UNKNOWN_KIND})
        return [
            (next(rest) if one.paired else one, base)
            for one, base in entries
            if one.paired or one.path not in left_out
        ]

    def workbook(self, entries: list[tuple[Recording, str]]) -> str | None:
        """It may also lie a little above the folder that was named."""
        folder = next((base for one, base in entries if aphasiabank.place_of(one.turns or "")), "")
        for _ in range(3):
            if self.workbooks or folder.count("/") < 3 * storage.on_s3(folder) or not folder:
                break
            try:
                self.workbooks += filter(aphasiabank.is_workbook, self.files.beside(folder))
            except PermissionError:
                break
            folder = posixpath.dirname(folder)
        return next(iter(self.workbooks), None)


def _with_options(recordings: list[Recording], call: Call, files: Files) -> list[Recording]:
    found = []
    for one in with_turns(recordings, call.turns, files) if call.turns else recordings:
        if call.human and not (one.turns or one.text) and one.path:
            name = f"{posixpath.splitext(one.path)[0]}.cha"
            one = replace(one, turns=name if files.stat(name) else None)
        if (one.participant, one.participant_at) == (None, None):
            one = replace(one, participant=call.participant, participant_at=call.participant_at)
        if call.human and not (one.text or is_chat(one.turns)):
            one = replace(one, problem=one.problem or "it has no CHAT file, and no `text` in the sheet")
        found.append(replace(one, human=one.human or call.human, text=_text_to_place(one)))
    return found


def _text_to_place(recording: Recording) -> str | None:
    """A CHAT file goes before it. The interviewer's labelled lines are not on the participant's channel."""
    text = recording.text
    if not text or is_chat(recording.turns):
        return None
    if recording.channel and is_dialogue(text):
        speakers = speakers_of(text)
        own = recording.participant if recording.participant in speakers else participant_among(speakers)
        return spoken_text(text, own) if own else text
    return text
