"""What must not move the scores, and what must.

python -m benchmarks.reliability [speechless] [stability] [impairment]
"""

import sys

import numpy as np
import pandas as pd

from benchmarks import signals, sources
from benchmarks.impair import Impairment, impair
from benchmarks.running import our_results, peer_results, print_table
from benchmarks.sets import MEETINGS, READERS, WORK
from benchmarks.shortcuts import between_speakers
from benchmarks.signals import RATE

CHANGES = {
    "mp3": lambda path, sound, rng: signals.write(path.with_suffix(".mp3"), sound, 44_100, bit_rate=64_000),
    "8 kHz": lambda path, sound, rng: signals.write(path, sound, 8000),
    "30 dB quieter": lambda path, sound, rng: signals.write(path, sound * 10**-1.5),
    "7 s later": lambda path, sound, rng: signals.write(
        path, np.r_[signals.room_noise(sound, 7, rng), sound]
    ),
}
LEVELS = [
    Impairment(
        pauses=0.15 * level,
        fillers=0.07 * level,
        repeats=0.06 * level,
        dropped=0.25 * level,
        longest_pause=1 + 1.5 * level,
        tempo=1 - 0.08 * level,
        muffle_hertz=[None, 2000, 1200, 800][level],
    )
    for level in range(4)
]
RISING = """pauses_per_word pause_length_q75 productive_time_ratio fillers_per_word repetitions_per_word
    acoustic_wer acoustic_cer perplexity"""
FALLING = """words_per_second phonemes_per_second time_spoken_ratio articulation_rate run_length
    pause_distance_q50 acoustic_confidence grammar_acceptance"""


def speechless():
    files = sorted((WORK / "measure" / "speechless").glob("*.flac"))
    ours, whisperx = our_results("speechless", files), peer_results("whisperx", files)
    rows = [
        [
            file.stem,
            f"{ours[file]['recording'].duration / 60:.0f}",
            len(ours[file]["text"].split()),
            ours[file]["recording"].speech_found,
            len(whisperx[file]["text"].split()) if file in whisperx else "not run",
        ]
        for file in files
    ]
    print_table("Invented words", ["sound", "minutes", "speechmarkers", "speech found", "WhisperX"], rows)


def stability():
    """Each score's mean change over six readers, as a share of its standard deviation between all thirty."""
    original, spread = between_speakers()
    files = {}
    for reader in READERS["measure"][::2]:
        sound = signals.read(sources.LIBRISPEECH / "audio" / f"{reader}.flac")
        for change, make in CHANGES.items():
            files[change, reader] = make(
                WORK / "changed" / change / f"{reader}.wav", sound, np.random.default_rng(0)
            )
    results = our_results("changed", list(files.values()))
    shifts = pd.DataFrame(
        {key: (results[file]["scores"] - original.loc[key[1]]).abs() / spread for key, file in files.items()}
    )
    shares = shifts.T.groupby(level=0).mean().T[list(CHANGES)].dropna()
    shares.loc["median"] = shares.median()
    rows = [[f"`{name}`", *(f"{share:.2f}" for share in row)] for name, row in shares.iterrows()]
    print_table("Change as a share of the spread between speakers", ["score", *CHANGES], rows)


def impairment():
    fillers, files = sources.real_fillers(MEETINGS["measure"]), {}
    for seed, reader in enumerate(READERS["measure"][1::3]):
        samples, text = sources.excerpt(reader, 45)
        words = sources.word_times(samples, text)
        for level, settings in enumerate(LEVELS):
            path = WORK / "rising" / f"{reader}-{level}.flac"
            files[reader, level] = signals.write(
                path, impair(samples, words, settings, seed, fillers)[0], RATE
            )
    results = our_results("rising", list(files.values()))
    scores = pd.DataFrame({key: results[file]["scores"] for key, file in files.items()}).T
    rows = []
    for names, sign in ((RISING, 1), (FALLING, -1)):
        for name in names.split():
            means = scores[name].groupby(level=1).mean()
            steps = (sign * scores[name].groupby(level=0).diff()).dropna()
            in_order = "yes" if (sign * means.diff().dropna() > 0).all() else "no"
            rows.append(
                [
                    f"`{name}`",
                    *(f"{mean:.3g}" for mean in means),
                    in_order,
                    f"{(steps > 0).sum()} of {len(steps)}",
                ]
            )
    header = ["score", "none", "mild", "moderate", "severe", "means in order", "readers' steps in order"]
    print_table("Rising impairment", header, rows)


if __name__ == "__main__":
    for check in (speechless, stability, impairment):
        if check.__name__ in sys.argv[1:] or not sys.argv[1:]:
            check()
