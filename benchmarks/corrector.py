"""The corrector's figures, on the sheets that `benchmarks.clips` builds.

python -m benchmarks.corrector measure SHEET MODEL [MODE]    WER before and after
python -m benchmarks.corrector collect SHEET MODEL           keeps every edit's evidence, and makes none
python -m benchmarks.corrector fit                           searches the weights of annotate/edits.py on that
"""

import json
import sys
import tempfile
import time
from dataclasses import astuple, replace
from urllib.parse import quote

import numpy as np
from rapidfuzz import process

from benchmarks.clips import FOLDER
from speechmarkers import evaluate
from speechmarkers.actors.corrector import Checker
from speechmarkers.adapt import wer
from speechmarkers.adapt.clips import read_clips
from speechmarkers.annotate import edits
from speechmarkers.annotate.edits import Edit, Evidence
from speechmarkers.languages import ENGLISH

GRID = {
    "LETTERS": [0, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6],
    "LANGUAGE": [0, 0.2, 0.3, 0.4, 0.5, 0.7, 1],
    "ADDED": [0, 0.5, 1, 1.5, 2, 3, 4],
    "ADDED_UNREAD": [0, 0.5, 1, 1.5, 2],
    "MARGIN": [0, 0.5, 1, 1.5, 2, 3],
    "SUPPORTED": [-3, -2, -1, 0],
}


def measure(sheet, model, mode="checked"):
    started, out = time.perf_counter(), FOLDER / "results" / quote(f"{sheet}-{model}", safe="")
    language = "nl" if sheet.startswith("dutch") else "en"
    found = evaluate(
        FOLDER / f"{sheet}.csv", out, model=model, correct=mode, language=language, progress=False
    )
    print(found, f"{time.perf_counter() - started:.0f} s", sep="\n")
    print(
        "Change:",
        wer.mean([100 + found.corrected[name].wer - one.wer for name, one in found.speakers.items()]),
    )


def collect(sheet, model):
    references = [wer.spoken(clip.text, ENGLISH) for clip in read_clips(FOLDER / f"{sheet}.csv")]
    weigh = Checker.weigh

    def noted(checker, window):
        reference = process.extractOne(wer.spoken(" ".join(window.words), ENGLISH), references)[0]
        judged = [[astuple(one), astuple(evidence)] for one, evidence in weigh(checker, window).items()]
        print(json.dumps([reference, window.words, window.readings, judged]), file=log, flush=True)
        return {}

    Checker.weigh = noted
    with (
        (FOLDER / f"{sheet}-{quote(model, safe='')}.jsonl").open("w") as log,
        tempfile.TemporaryDirectory() as out,
    ):
        print(evaluate(FOLDER / f"{sheet}.csv", out, model=model, correct=True, progress=False))


def windows(file):
    for reference, words, _, judged in map(json.loads, file.read_text().splitlines()):
        yield reference, words, {Edit(*one[:2], tuple(one[2])): Evidence(*found) for one, found in judged}


def errors(found, **without):
    total = 0
    for reference, words, judged in found:
        upheld = edits.upheld({one: replace(evidence, **without) for one, evidence in judged.items()})
        text = " ".join(edits.applied(words, [(0, 0)] * len(words), upheld)[0])
        total += wer.count(reference, wer.spoken(text, ENGLISH)).word_errors
    return total


def fit():
    sets = {file.stem: list(windows(file)) for file in sorted(FOLDER.glob("*.jsonl"))}
    before = {name: errors([(*one[:2], {}) for one in found]) for name, found in sets.items()}

    def share(name, value):
        setattr(edits, name, value)
        without = {"language": None} if name == "ADDED_UNREAD" else {}
        return np.mean([errors(found, **without) / (before[one] + 10) for one, found in sets.items()])

    for name, values in [*GRID.items()] * 2:
        shares = {value: round(float(share(name, value)), 3) for value in values}
        setattr(edits, name, min(shares, key=shares.get))
        print(name, shares)
    for name, found in sets.items():
        others = [errors(found, **without) for without in ({"language": None}, {"letters": 0})]
        print(
            f"{name}: {before[name]} errors, then {errors(found)}; without the LLM or the letters: {others}"
        )


if __name__ == "__main__":
    {"measure": measure, "collect": collect, "fit": fit}[sys.argv[1]](*sys.argv[2:])
