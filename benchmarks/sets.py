"""Builds the sets of simulated impairment under benchmarks/work, each file with what is known about it.

    python -m benchmarks.sets tune|measure [MUSIC_FILE...]

`tune` and `measure` have different speakers. Thresholds are chosen on real speech, not on these.
"""

import json
import sys
from dataclasses import asdict, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks import signals, sources
from benchmarks.impair import Impairment, impair
from benchmarks.signals import RATE

WORK = Path(__file__).parent / "work"
READERS = {
    "tune": "61a 121a 237a 672a 908a 1089a 1221a 1284a".split(),
    "measure": "1320a 1995a 2094a 2300a 2961a 3570a 3575a 4077a 4446a 4992a 5105a 5142a".split(),
}
MEETINGS = {
    "tune": "dev00 dev01 trn00 trn01 trn02 trn03".split(),
    "measure": "trn04 trn05 trn06 trn07 trn08 trn09 tst00 tst01".split(),
}
VOICES = {"tune": ["en_US-ljspeech-medium"], "measure": ["en_US-john-medium", "en_GB-cori-high"]}

_HESITANT = Impairment(pauses=0.15, fillers=0.08, repeats=0.05, longest_pause=2)
HALTING = Impairment(pauses=0.3, fillers=0.15, repeats=0.12, dropped=0.3, longest_pause=6, tempo=0.85)
CONDITIONS = {
    "halting": HALTING,
    "muffled": replace(_HESITANT, muffle_hertz=800),
    "noisy": replace(_HESITANT, speech_to_noise=5),
    "reverberant": replace(_HESITANT, reverberation=0.6),
    "telephone": replace(_HESITANT, telephone=True),
    "severe": replace(HALTING, muffle_hertz=1200, speech_to_noise=15),
}


def save(split, name, samples, **truth):
    path = signals.write(WORK / split / f"{name}.flac", samples)
    path.with_suffix(".json").write_text(json.dumps(truth))


def degraded(split):
    """Each reader's first 22 s or so, in half of the conditions."""
    fillers = sources.real_fillers(MEETINGS[split])
    for number, reader in enumerate(READERS[split]):
        samples, text = sources.excerpt(reader, 22)
        words = sources.word_times(samples, text)
        for index, (condition, impairment) in enumerate(CONDITIONS.items()):
            if (number + index) % 2 == 0:
                sound, planted = impair(samples, words, impairment, [number, index], fillers)
                save(split, f"{condition}/{reader}", sound, **asdict(planted))


def meetings(split):
    """Pauses are the gaps between anyone's words. Boundaries count for words that touch no silence.

    Some words' labels take in the silence beside them. Those too long for their letters are `unknown`.
    """
    for clip in MEETINGS[split]:
        words = sorted(sources.ami_words(clip), key=lambda word: word["start"])
        ends = np.maximum.accumulate([word["end"] for word in words]).tolist()
        gaps = [(end, word["start"]) for end, word in zip(ends, words[1:], strict=False)]
        inner = [
            (word["word"], word["start"], word["end"])
            for speaker in {word["speaker"] for word in words}
            for (before, word), (_, after) in pairwise(
                pairwise(one for one in words if one["speaker"] == speaker)
            )
            if before["end"] == word["start"] and word["end"] == after["start"] and not _overlong(word)
        ]
        save(
            split,
            f"ami/{clip}",
            signals.read(sources.AMI / "audio" / f"{clip}.flac"),
            pauses=[(start, end) for start, end in gaps if end - start > 0.3],
            fillers=[(word["start"], word["end"]) for word in words if word["is_filler"] == "1"],
            unknown=[(word["start"], word["end"]) for word in words if _overlong(word)],
            timed=sorted(inner, key=lambda word: word[1]),
        )


def _overlong(word):
    """By more than a pause, at a slow 70 ms a letter."""
    return word["end"] - word["start"] > 0.3 + 0.07 * len(word["word"])


def synthesised(split):
    """A minute of each voice, reading LibriSpeech's shorter utterances."""
    from benchmarks.synthesis import speak

    segments = sources.table(sources.LIBRISPEECH / "segments.tsv")
    texts = (
        row["text"].capitalize() + "."
        for row in segments
        if row["id"] in READERS[split] and len(row["text"]) < 120
    )
    rng = np.random.default_rng(0)
    for voice in VOICES[split]:
        sound, timed = np.zeros(RATE // 2, np.float32), []
        while len(sound) < 60 * RATE and (text := next(texts, None)):
            samples, words = speak(text, voice)
            if words:
                timed += [
                    (word, start + len(sound) / RATE, end + len(sound) / RATE) for word, start, end in words
                ]
                sound = np.concatenate([sound, samples, np.zeros(round(rng.uniform(0.3, 1.5) * RATE))])
        sound += 3e-4 * signals.coloured_noise(len(sound) / RATE, 1, rng)
        save(split, f"synthesised/{voice}", sound, timed=timed)


def speechless(split, music=()):
    """Three minutes of each kind of sound, and of each music file given."""
    rng = np.random.default_rng(list(READERS).index(split))
    room = signals.read(sources.LIBRISPEECH / "audio" / f"{READERS[split][0]}.flac")
    sounds = {
        "silence": np.zeros(180 * RATE),
        "room": signals.room_noise(room, 180, rng),
        "white": 0.05 * signals.coloured_noise(180, 0, rng),
        "swelling": 0.05
        * signals.coloured_noise(180, 1.5, rng)
        * (1.1 + np.sin(np.arange(180 * RATE) / 3000)),
        "hum": signals.hum(180, rng),
        "clatter": signals.clatter(180, rng),
        "tune": signals.music(180, rng),
    }
    for name, sound in (
        sounds | {Path(file).stem: signals.read(file)[: 180 * RATE] for file in music}
    ).items():
        save(split, f"speechless/{name}", sound)


if __name__ == "__main__":
    for build in (degraded, meetings, synthesised):
        build(sys.argv[1])
    speechless(sys.argv[1], sys.argv[2:])
