"""A test of mechanics: planted impairments, from audio to held-out predictions. It says nothing of patients.

    python -m benchmarks.cohort build|analyze|learn

Each of librispeech_long's 30 readers gives two passages of 70 words. One stays as it is, and is a control.
The other gets one of three impairments, at a severity from 0.5 to 1. A reader's two are held out together.
Cuts follow the model-labelled word times of the run that `benchmarks.read_speech` makes.
"""

import sys

import numpy as np
import pandas as pd
from wordfreq import zipf_frequency

import speechmarkers
from benchmarks import signals, sources
from benchmarks.dialogues import reading
from benchmarks.impair import Impairment, impair
from benchmarks.running import print_table
from benchmarks.sets import WORK
from benchmarks.signals import RATE
from speechmarkers.learn.metrics import shown

FOLDER, RUN = WORK / "cohort", WORK / "runs" / "cohort"
WORDS = 70
_VAGUE = set("it that this one there them something thing things some all so then he she they".split())


def _is_rare(text):
    return zipf_frequency(text, "en") < 5


def control(samples, words, _whole, _severity, seed):
    return impair(samples, words, Impairment(), seed)[0]


def halting(samples, words, _whole, severity, seed):
    """Slow, with pauses anywhere, fillers, repeats, and function words dropped."""
    chances = (severity * chance for chance in (0.5, 0.15, 0.12, 0.7))
    return impair(samples, words, Impairment(*chances, longest_pause=1.5, tempo=1 - 0.25 * severity), seed)[0]


def word_finding(samples, words, _whole, severity, seed):
    """At the reader's own pace, with long pauses before rare words alone."""
    starts = [0, *(at for at in range(1, len(words)) if _is_rare(words[at][0]))]
    ends = [*starts[1:], len(words)]
    phrases = [("", words[start][1], words[end - 1][2]) for start, end in zip(starts, ends, strict=True)]
    return impair(samples, phrases, Impairment(pauses=0.8 * severity, longest_pause=4), seed)[0]


def empty(samples, words, whole, severity, seed):
    """Fast, with rare words replaced by the reader's own "it", "that" and the like."""
    rng, (source, said) = np.random.default_rng(seed), whole
    vague = [_cut(source, start, end) for text, start, end in said if text in _VAGUE and end - start >= 0.12]
    parts, done = [], 0
    for text, start, end in words:
        if _is_rare(text) and rng.random() < 0.8 * severity:
            parts += [_cut(samples, done, start), vague[rng.integers(len(vague))]]
            done = end
    fade = [np.minimum(np.minimum(np.arange(len(one)), np.arange(len(one))[::-1]) / 80, 1) for one in parts]
    sound = np.concatenate([*map(np.multiply, parts, fade), samples[round(done * RATE) :]])
    return signals.slowed(sound, 1 + 0.2 * severity)


def _cut(samples, start, end):
    return samples[round(start * RATE) : round(end * RATE)]


def _passage(whole, number):
    samples, said = whole
    words = said[number * WORDS : (number + 1) * WORDS]
    start = max(words[0][1] - 0.05, 0)
    shifted = [(text, begin - start, end - start) for text, begin, end in words]
    return np.pad(_cut(samples, start, words[-1][2] + 0.05), (0, RATE // 10)), shifted


def build():
    readers = sorted(sources.table(sources.LIBRISPEECH / "speakers.tsv"), key=lambda row: row["sex"])
    rng, rows = np.random.default_rng(0), []
    for number, reader in enumerate(readers):
        whole, severity = reading(f"{reader['speaker']}a"), round(rng.uniform(0.5, 1), 2)
        kinds = [control, (halting, empty, word_finding)[number % 3]]
        # Half of the readers have the impairment in their first passage.
        for place, kind in enumerate(kinds if number % 2 else kinds[::-1]):
            sound = kind(*_passage(whole, place), whole, severity, number)
            file = signals.write(FOLDER / f"{reader['speaker']}-{place + 1}.flac", sound)
            group = {"group": "control"} if kind is control else {"group": "impaired", "severity": severity}
            about = {"file": file.name, "speaker": reader["speaker"], "planted": kind.__name__}
            rows.append(about | group | {"length": round(len(sound) / RATE, 1)})
    sheet = pd.DataFrame(rows)
    sheet.to_csv(FOLDER / "sheet.csv", index=False)
    print(sheet.groupby("planted").length.agg(["count", "mean"]), f"{sheet.length.sum() / 60:.1f} minutes")


def analyze():
    print(speechmarkers.analyze(FOLDER / "sheet.csv", RUN))


def learn():
    figures = [("group", "balanced_accuracy"), ("planted", "accuracy"), ("planted", "macro_f1")]
    figures += [("severity", "pearson"), ("severity", "mae")]
    rows = []
    for features, scores in (("signed", "all"), ("signed", "paper"), ("paper", "all"), ("paper", "paper")):
        found = {
            target: speechmarkers.train(
                RUN, target, FOLDER / f"{target}-{features}-{scores}", features=features, scores=scores
            ).metrics
            for target in ("group", "planted", "severity")
        }
        rows.append([features, scores, *(shown(found[target], name) for target, name in figures)])
        print(
            features, scores, {name: found["planted"][name] for name in ("classes", "confusion", "declined")}
        )
    print_table("Planted cohort", ["features", "scores", *(": ".join(pair) for pair in figures)], rows)


if __name__ == "__main__":
    {"build": build, "analyze": analyze, "learn": learn}[sys.argv[1]]()
