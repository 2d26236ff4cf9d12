"""All of librispeech_long, and four of its recordings joined into one: WER, and the null scores.

python -m benchmarks.read_speech
"""

import numpy as np

from benchmarks import signals, sources
from benchmarks.measures import word_errors
from benchmarks.running import print_table
from benchmarks.sets import WORK
from speechmarkers import analyze


def report(title, run, references):
    recordings = run.table("recordings")
    edits, total = sum(word_errors(references[row.id], row.clean_text) for row in recordings.itertuples())
    counts = [len(run.ok), len(run.failed), len(run.warnings), len(run.table("chunks")), total]
    print_table(
        title,
        ["recordings", "failed", "warned of", "chunks", "words", "WER"],
        [[*counts, f"{edits / total:.2%}"]],
    )
    nulls = run.table("missing").value_counts(["score", "reason"])
    print_table(
        "Null scores", ["score", "reason", "recordings"], [[*key, count] for key, count in nulls.items()]
    )


def main():
    manifest = sources.table(sources.LIBRISPEECH / "manifest.tsv")
    run = analyze(sources.LIBRISPEECH / "manifest.tsv", WORK / "runs" / "librispeech")
    report("librispeech_long", run, {row["id"]: row["text"] for row in manifest})
    parts = [row for row in manifest if row["speaker"] in ("1221", "1284")]
    sound = np.concatenate([signals.read(sources.LIBRISPEECH / row["file"]) for row in parts])
    run = analyze(signals.write(WORK / "joined.flac", sound), WORK / "runs" / "joined", participant="all")
    report("Joined", run, {"joined": " ".join(row["text"] for row in parts)})


if __name__ == "__main__":
    main()
