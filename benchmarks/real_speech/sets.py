"""The sets of real speech with people's labels, each split by speaker into `tune` and `report`.

Three of them are not ours to pass on. They are read from the folder that SPEECHMARKERS_CORPORA names, which
has a subfolder for each repository. Only the speakers named here are used; the rest are held out.
"""

import csv
import os
import re
import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from benchmarks.sets import MEETINGS, READERS
from benchmarks.sources import AMI, DATA, LIBRISPEECH, table

CORPORA = Path(os.environ.get("SPEECHMARKERS_CORPORA", "corpora"))
PAUSE_SECONDS = 0.3

_SHOWS = {"tune": ("StutterTalk",), "report": ("MyStutteringLife", "HVSA", "IStutterSoWhat")}
_PATIENTS = {"tune": ("DL", "LW", "emma"), "report": ("Tessi", "Faces/BG_ori")}
_PAUSE_CLIPS = {"tune": range(1, 30, 6), "report": [*range(3, 30, 6), *range(5, 30, 6)]}
_CALLERS = {"tune": ("44", "37"), "report": ("60", "17", "33")}
_DIALECTS = {"tune": ("dr1", "dr3"), "report": ("dr2", "dr4")}
_OLDER_NAME = {"tune": "tune", "report": "measure"}


@dataclass(frozen=True)
class Clip:
    """A recording, and whichever labels its set has."""

    file: Path
    speaker: str
    text: str | None = None
    flags: dict[str, bool] = field(default_factory=dict)
    """For each kind of disfluency, whether the clip has one."""
    pauses: list[tuple[float, float]] | None = None
    words: list[tuple[str, float, float]] | None = None
    turns: list[tuple[str, float, float]] | None = None
    rating: float | None = None
    """The experts' mean score for pronunciation, from 0 to 10."""


def stuttering(part):
    folder = CORPORA / "stuttered-speech-benchmark"
    columns = {"filler": "manual_interject", "repetition": "manual_wordRep", "fragment": "manual_soundRep"}
    return [
        Clip(
            folder / "curated_audio_clips" / f"{row['audio_clip_name']}.wav",
            row["audio_clip_name"].split("_")[0],
            row["manual_transcription_literal"],
            {kind: float(row[column]) > 0 for kind, column in columns.items()},
        )
        for row in _rows(folder / "benchmark_dataset.csv")
        if row["audio_clip_name"].startswith(_SHOWS[part])
    ]


def parkinsons(part):
    folder = CORPORA / "Parkinson-Patient-Speech-Dataset" / "original-speech-dataset"
    return [
        Clip(file, patient, file.with_suffix(".txt").read_text(encoding="utf-8"))
        for patient in _PATIENTS[part]
        for file in sorted((folder / patient).rglob("*.wav"))
    ]


def learners(part):
    """The text is the prompt, which a learner may have misread."""
    folder = DATA / "speechocean762"
    return [
        Clip(folder / row["file"], row["speaker"], row["text"], rating=float(row["accuracy"]))
        for row in _rows(folder / "sheet.csv")
        if (_hash(row["speaker"]) % 2 == 0) == (part == "tune")
    ]


def calls(part, audio="file"):
    folder = DATA / "harper_valley"
    turns = _by_id(sorted(_rows(folder / "turns.csv"), key=lambda turn: float(turn["start"])))
    clips = []
    for row in _rows(folder / "sheet.csv"):
        if row["speaker"] in _CALLERS[part]:
            spoken = [turn for turn in turns[row["id"]] if _without_notes(turn["text"])]
            text = " ".join(_without_notes(turn["text"]) for turn in spoken)
            clips.append(Clip(folder / row[audio], row["speaker"], text, turns=_timed(spoken, "speaker")))
    return clips


def stereo_calls(part):
    return [Clip(clip.file, clip.speaker, turns=clip.turns) for clip in calls(part, "stereo")]


def meetings(part):
    turns = _by_id(table(AMI / "turns.tsv"))
    return [
        Clip(AMI / row["file"], row["meeting"], row["text"], turns=_timed(turns[row["id"]], "speaker"))
        for row in table(AMI / "manifest.tsv")
        if row["id"] in MEETINGS[_OLDER_NAME[part]]
    ]


def timit(part):
    folder = DATA / "timit_sample"
    words = _by_id(_rows(folder / "words.csv"))
    return [
        Clip(folder / row["file"], row["speaker"], row["text"], words=_timed(words[row["id"]], "word"))
        for row in _rows(folder / "sheet.csv")
        if row["dialect"] in _DIALECTS[part]
    ]


def audiobooks(part):
    return [
        Clip(LIBRISPEECH / row["file"], row["speaker"], row["text"])
        for row in table(LIBRISPEECH / "manifest.tsv")
        if row["id"] in READERS[_OLDER_NAME[part]]
    ]


def pauses(part):
    """The set names no speakers, so it is split by clip."""
    clips = []
    for number in _PAUSE_CLIPS[part]:
        file = CORPORA / "ten-vad" / "testset" / f"testset-audio-{number:02}.wav"
        cells = list(map(float, file.with_suffix(".scv").read_text().split(",")[1:]))
        speech = [cells[at : at + 2] for at in range(0, len(cells), 3) if cells[at + 2]]
        clips.append(Clip(file, file.stem, pauses=gaps(speech)))
    return clips


SETS = {
    "stuttering": (stuttering, 240),
    "Parkinson's": (parkinsons, 100),
    "learners": (learners, 120),
    "calls": (calls, 3),
    "stereo calls": (stereo_calls, 3),
    "meetings": (meetings, 8),
    "TIMIT": (timit, 40),
    "audiobooks": (audiobooks, 5),
    "pauses": (pauses, 10),
}
"""Each set's reader, and the number of clips in its usual sample."""


def load(name, part, whole=False):
    """The set's part, or a fixed sample of it. A learner's three clips stay together."""
    read, size = SETS[name]
    if whole:
        return read(part)
    return sorted(read(part), key=lambda clip: _hash(clip.speaker if clip.rating else clip.file.name))[:size]


def gaps(stretches):
    """The pauses between stretches of speech, each given by its start and end."""
    between = [(one[1], other[0]) for one, other in pairwise(stretches)]
    return [(start, end) for start, end in between if end - start > PAUSE_SECONDS]


def _rows(file):
    with file.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


def _by_id(rows):
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["id"]].append(row)
    return grouped


def _timed(rows, column):
    return [(row[column], float(row["start"]), float(row["end"])) for row in rows]


def _without_notes(text):
    return re.sub(r"\[\w+]|<\w+>", "", text).strip()


def _hash(name):
    return zlib.crc32(name.encode())
