"""Pauses, word boundaries, fillers and WER, beside the paper's method, WhisperX and faster-whisper.

python -m benchmarks.accuracy tune|measure
"""

import json
import sys
from itertools import pairwise

import numpy as np

from benchmarks.measures import Detection, boundary_errors, overlap, word_errors
from benchmarks.running import our_results, peer_results, print_table
from benchmarks.sets import CONDITIONS, WORK
from speechmarkers.annotate.normalise import plain
from speechmarkers.languages import ENGLISH

ABSENT = "not run"


def truth(file):
    return json.loads(file.with_suffix(".json").read_text())


def detection(results, files, kind, strict=False):
    if not all(file in results for file in files):
        return None
    found = Detection()
    for file in files:
        known = truth(file)
        found.add(
            known[kind],
            results[file][kind],
            known.get("unknown", ()) if kind == "pauses" and not strict else (),
        )
    return found


def pauses(sets, systems):
    def cell(found):
        errors = np.abs(found.length_errors) * 1000
        return f"{found.f1:.2f}, {errors.mean():.0f} ms ({np.median(errors):.0f})"

    rows = [(name, files, False) for name, files in sets.items()]
    for name, files, strict in [*rows, ("the same, no label doubted", rows[-1][1], True)]:
        found = [detection(results, files, "pauses", strict) for results in systems]
        yield [name, found[0].true, *(cell(one) if one else ABSENT for one in found)]


def fillers(sets, systems):
    for name, files in sets.items():
        found = [detection(results, files, "fillers") for results in systems]
        yield [
            name,
            found[0].true,
            *(f"{one.recall:.2f}, {one.precision:.2f}" if one else ABSENT for one in found),
        ]


def repeats(sets, results):
    for name, files in sets.items():
        hits, marks = [], []
        for file in files:
            planted, found = truth(file)["repeats"], results[file]["repeats"]
            hits += [any(overlap(one, other) > 0 for other in found) for one in planted]
            marks += [any(overlap(one, other) > 0 for other in planted) for one in found]
        yield [name, len(hits), f"{np.mean(hits):.2f}, {np.mean(marks or [0]):.2f}"]


def boundaries(sets, systems):
    """Over the words that every system found."""
    for name, files in sets.items():
        present = [results for results in systems if all(file in results for file in files)]
        errors = [[] for _ in present]
        for file in files:
            found = [boundary_errors(truth(file)["timed"], results[file]["words"]) for results in present]
            for kept, own in zip(errors, found, strict=True):
                kept += [own[index] for index in own if all(index in other for other in found)]
        cells = [f"{np.mean(np.abs(kept)) * 1000:.0f} ms" for kept in errors]
        yield [name, len(errors[0]), *cells, *[ABSENT] * (len(systems) - len(present))]


def error_rates(sets, systems):
    def count(results, files):
        return sum(
            word_errors(" ".join(truth(file)["words"]), results[file]["text"], fluent=True) for file in files
        )

    for name, files in sets.items():
        counts = [
            count(results, files) if all(file in results for file in files) else None for results in systems
        ]
        yield [name, counts[0][1], *(ABSENT if one is None else f"{one[0] / one[1]:.1%}" for one in counts)]


def main(split):
    sets = {
        name: sorted((WORK / split / name).glob("*.flac")) for name in [*CONDITIONS, "ami", "synthesised"]
    }
    files = [file for of_set in sets.values() for file in of_set]
    planted = {name: sets[name] for name in CONDITIONS}
    planted["all planted"] = [file for of_set in planted.values() for file in of_set]
    whisperx = peer_results("whisperx", files)
    beam = peer_results("faster-whisper", planted["all planted"])
    paper, ours = our_results(split, files, method="paper"), our_results(split, files)
    for found in whisperx.values():
        gaps = [(one[2], other[1]) for one, other in pairwise(found["words"])]
        found["pauses"] = [gap for gap in gaps if gap[1] - gap[0] > 0.3]
        found["fillers"] = [word[1:] for word in found["words"] if ENGLISH.filler.fullmatch(plain(word[0]))]

    both = planted | {"natural (AMI)": sets["ami"]}
    timed = {"synthesised": sets["synthesised"], "AMI": sets["ami"]}
    names = ["speechmarkers", "the paper's method", "WhisperX"]
    print_table(
        "Pauses: F1, mean (median) length error",
        ["set", "pauses", *names],
        pauses(both, [ours, paper, whisperx]),
    )
    print_table(
        "Word boundaries: mean error", ["set", "words", *names], boundaries(timed, [ours, paper, whisperx])
    )
    print_table(
        "Fillers: recall, precision", ["set", "fillers", *names[::2]], fillers(both, [ours, whisperx])
    )
    print_table("Repeats: recall, precision", ["set", "repeats", names[0]], repeats(planted, ours))
    header = ["set", "words", names[0], "faster-whisper, beam of 5", "WhisperX"]
    print_table("WER", header, error_rates(planted, [ours, beam, whisperx]))


if __name__ == "__main__":
    main(sys.argv[1])
