"""Who gets each word, and whether one speaker is ever split: the figures of docs/accuracy.md.

python -m benchmarks.speakers [tune]
"""

import csv
import sys
import tempfile
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks import dialogues, signals, sources
from benchmarks.impair import Impairment, impair
from benchmarks.running import print_table
from benchmarks.sets import CONDITIONS, MEETINGS
from speechmarkers import audio
from speechmarkers.actors.voice import Voice
from speechmarkers.actors.voiceprints import Printer
from speechmarkers.annotate.diarization import find_voices
from speechmarkers.decoding import decode

PAIRS = 12
HARPER = sources.DATA / "harper_valley"
BROKEN = Impairment(pauses=0.75, fillers=0.2, repeats=0.1, longest_pause=0.8)


@cache
def _models():
    return Voice(), Printer()


def voices(sound):
    voice, printer = _models()
    with tempfile.TemporaryDirectory() as folder:
        file = str(sound if isinstance(sound, Path) else signals.write(Path(folder, "sound.wav"), sound))
        survey = audio.survey(file)
        return find_voices([printer(span, voice(span)) for span in audio.spans(file, survey)], survey)


def judged(sound, said):
    """Words that go to the right speaker, all words, and whether the number of voices is right."""
    script, speakers = voices(sound), sorted({word[0] for word in said})
    starts = [utterance.time.start for utterance in script.utterances]
    counts = np.zeros((len(speakers), len(script.speakers)))
    for speaker, _, start, end in said:
        found = script.utterances[np.searchsorted(starts, (start + end) / 2, "right") - 1].speaker
        counts[speakers.index(speaker), script.speakers.index(found)] += 1
    return counts[linear_sum_assignment(-counts)].sum(), len(said), len(speakers) == len(script.speakers)


def in_one_room(sound, seed):
    """One echo and one noise over both speakers, as a single microphone has them."""
    rng = np.random.default_rng(seed)
    sound = signals.reverberant(sound, 0.4, rng)
    sound += signals.coloured_noise(len(sound) / signals.RATE, 1, rng) * sound.std() * 10 ** (-15 / 20)
    return sound / np.abs(sound).max() / 2


def spoken_in(call):
    """Each tenth of a second of speech, in the form of a word."""
    with (HARPER / "turns.csv").open(encoding="utf-8") as file:
        turns = [row for row in csv.DictReader(file) if row["id"] == call and not row["text"].startswith("[")]
    return [
        (turn["speaker"], "", start, start + 0.1)
        for turn in turns
        for start in np.arange(float(turn["start"]), float(turn["end"]) - 0.05, 0.1)
    ]


def calls():
    """The six real calls: mixed, on a channel each, and with the channels bleeding into each other."""
    names, rng = sorted(file.stem for file in (HARPER / "audio").glob("*.flac")), np.random.default_rng(0)
    stereo = [np.hstack(list(decode(str(HARPER / "stereo" / f"{name}.flac")))) for name in names]
    forms = {
        "mixed": [HARPER / "audio" / f"{name}.flac" for name in names],
        "a channel each": stereo,
        "echoing bleed, 8 dB down": [dialogues.with_bleed(channels, 8, rng) for channels in stereo],
    }
    return [
        _row(form, [judged(sound, spoken_in(name)) for sound, name in zip(sounds, names, strict=True)])
        for form, sounds in forms.items()
    ]


def moving(names, stereo):
    """30 s of each reader, who half way through leans back, or in stereo crosses from left to right."""
    for seed, name in enumerate(names):
        samples, _ = sources.excerpt(name, 30)
        place = np.linspace(0, 1, len(samples))
        if stereo:
            yield samples * np.array([np.cos(place * np.pi / 2), np.sin(place * np.pi / 2)])
        else:
            yield dialogues.leaning_back(samples, place > 0.5, np.random.default_rng(seed))


def _row(name, results):
    right, words, counted = np.array(results, float).T
    shares = f"{right.sum() / words.sum():.1%}", f"{(right / words).min():.1%}"
    return name, len(results), int(words.sum()), *shares, int(counted.sum())


def main(split):
    sexes, rows, same_sex = dialogues.readers(split), [], []
    for seed, (name, style) in enumerate(dialogues.STYLES.items()):
        pairs = dialogues.pairs(split, PAIRS, seed)
        spliced = (
            dialogues.splice(list(map(dialogues.reading, pair)), style, [seed, at], 80)
            for at, pair in enumerate(pairs)
        )
        rows.append(_row(name, results := [judged(*dialogue) for dialogue in spliced]))
        same_sex += [
            found for found, (one, other) in zip(results, pairs, strict=True) if sexes[one] == sexes[other]
        ]
    spliced = (
        dialogues.splice(list(map(dialogues.reading, pair)), dialogues.STYLES["long turns"], at, 80)
        for at, pair in enumerate(dialogues.pairs(split, PAIRS, len(rows)))
    )
    room = _row(
        "long turns, in one room",
        [judged(in_one_room(sound, at), said) for at, (sound, said) in enumerate(spliced)],
    )
    meetings = [
        judged(
            sources.AMI / "audio" / f"{clip}.flac",
            [(one["speaker"], "", one["start"], one["end"]) for one in sources.ami_words(clip)],
        )
        for clip in MEETINGS[split]
    ]
    header = ["", "recordings", "words", "right speaker", "worst recording", "right number of voices"]
    print_table(
        "Dialogues", header, [*rows, _row("of these, one sex", same_sex), room, _row("AMI", meetings)]
    )

    print_table("Telephone calls", ["", "recordings", "tenths of a second", *header[3:]], calls())

    dutch = sources.table(sources.DUTCH / "manifest.tsv")
    singles = {
        "librispeech_long": sorted((sources.LIBRISPEECH / "audio").glob("*.flac")),
        "degraded": (
            impair(*dialogues.reading(name), condition, 0)[0]
            for name, condition in zip(sexes, cycle(CONDITIONS.values()))
        ),
        "a pause at most words": (
            impair(*dialogues.reading(name), BROKEN, 0)[0] for name in list(sexes)[::2]
        ),
        "leaning back": moving(sexes, stereo=False),
        "moving in stereo": moving(sexes, stereo=True),
        "Dutch": (
            np.concatenate(
                [signals.read(sources.DUTCH / row["file"]) for row in dutch if row["speaker"] == speaker]
            )
            for speaker in sorted({row["speaker"] for row in dutch})
        ),
    }
    counts = {name: [len(voices(sound).speakers) for sound in sounds] for name, sounds in singles.items()}
    rows = [(name, len(found), sum(count > 1 for count in found)) for name, found in counts.items()]
    print_table("One speaker", ["", "recordings", "split"], rows)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "measure")
