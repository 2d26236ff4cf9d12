"""Builds the sheets of docs/adapting.md under benchmarks/work/clips: python -m benchmarks.clips

The readers who are tested are never trained or tuned on, and no text is on both sides.
"""

import csv
from itertools import groupby

import numpy as np

from benchmarks import signals, sources
from benchmarks.sets import READERS, WORK
from benchmarks.signals import RATE

FOLDER = WORK / "clips"
_PASSAGE_SECONDS = 29


def write_sheet(name, rows):
    with (FOLDER / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["id", "file", "speaker", "group", "prompt", "split", "text"], *rows])


def passages(utterances):
    """The first two runs of whole utterances that fit in one of Whisper's windows."""
    found = []
    for one in utterances:
        if found and float(one["end"]) - float(found[-1]["start"]) <= _PASSAGE_SECONDS:
            found[-1] = found[-1] | {"end": one["end"], "text": f"{found[-1]['text']} {one['text']}"}
        else:
            found.append(one)
    return found[:2]


def english():
    """`muffled` trains and tests, `clear` has the same tests as they were read, and `tune` tunes."""
    sheets = {"muffled": [], "clear": [], "tune": []}
    for name, group in groupby(sources.table(sources.LIBRISPEECH / "segments.tsv"), lambda row: row["id"]):
        speaker, rng = name[:-1], np.random.default_rng(int(name[:-1]))
        utterances = [one for one in group if float(one["end"]) - float(one["start"]) <= _PASSAGE_SECONDS]
        clear = signals.read(sources.LIBRISPEECH / "audio" / f"{name}.flac")
        muffled = signals.slurred(clear, rng.uniform(700, 1200), rng)
        parts = [("muffled", "train", muffled, utterances)] * (f"{speaker}a" not in READERS["measure"])
        if name in READERS["measure"]:
            parts += [
                (kind, "test", one, passages(utterances))
                for kind, one in (("muffled", muffled), ("clear", clear))
            ]
        if name in READERS["tune"]:
            parts += [("tune", "test", muffled, passages(utterances))]
        for sheet, split, sound, rows in parts:
            for number, row in enumerate(rows):
                start, end = (round(float(row[edge]) * RATE) for edge in ("start", "end"))
                file = signals.write(FOLDER / sheet / f"{name}-{split}-{number}.flac", sound[start:end])
                group = "control" if sound is clear else "patient"
                sheets[sheet].append([file.stem, file, speaker, group, file.stem, split, row["text"]])
    for name, rows in sheets.items():
        write_sheet(name, rows)
    for name in ("muffled", "clear"):
        write_sheet(f"{name}-half", [row for row in sheets[name] if row[0].endswith("-test-0")])


def dutch():
    """Every fourth prompt is for testing."""
    manifest = sources.table(sources.DUTCH / "manifest.tsv")
    tests = sorted({int(row["prompt_id"]) for row in manifest})[::4]
    rows = [
        [row["id"], sources.DUTCH / row["file"], row["speaker"], "", row["prompt_id"], split, row["text"]]
        for row in manifest
        for split in ["test" if int(row["prompt_id"]) in tests else "train"]
    ]
    write_sheet("dutch", rows)
    write_sheet("dutch-few", [row for row in rows if row[5] == "test"][::6])


if __name__ == "__main__":
    english()
    dutch()
