"""The real speech that benchmarks and tests are made from. It is read in place and never copied."""

import csv
import os
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import signals
from benchmarks.signals import RATE
from speechmarkers.actors.acoustic import Acoustic
from speechmarkers.actors.hardware import set_up
from speechmarkers.actors.hub import resolve
from speechmarkers.actors.voice import Voice
from speechmarkers.annotate.align import align
from speechmarkers.annotate.heard import Hearing
from speechmarkers.annotate.sound import Sound
from speechmarkers.config import load_config
from speechmarkers.languages import ENGLISH
from speechmarkers.records import FRAME, Passage, Span

DATA = Path(os.environ.get("SPEECHMARKERS_DATA") or Path(__file__).parents[2] / "shared" / "data")
LIBRISPEECH, AMI, DUTCH = DATA / "librispeech_long", DATA / "ami_spontaneous", DATA / "dutch_read"


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def excerpt(name, seconds):
    """The first utterances of a LibriSpeech recording that end nearest to `seconds`, and their text."""
    segments = [row for row in table(LIBRISPEECH / "segments.tsv") if row["id"] == name]
    count = 1 + int(np.argmin([abs(float(row["end"]) - seconds) for row in segments]))
    samples = signals.read(LIBRISPEECH / "audio" / f"{name}.flac")
    size = round(float(segments[count - 1]["end"]) * RATE) // FRAME * FRAME
    return samples[:size], " ".join(row["text"] for row in segments[:count]).lower()


def word_times(samples, text):
    """Model-labelled: they say where to cut, and are never taken as the truth."""
    voice, acoustic = _aligner()
    span = Span(0, samples)
    activity = voice(span)
    hearing = Hearing(Sound(activity), *acoustic([(span, activity)]))
    words = align(hearing, [Passage(0, len(activity.voice), text)], ENGLISH).words
    return [(word.text, word.start, word.end) for word in words if word.written]


def ami_words(clip):
    rows = [row for row in table(AMI / "words.tsv") if row["id"] == clip]
    return [row | {"start": float(row["start"]), "end": float(row["end"])} for row in rows]


def real_fillers(clips):
    """The clips' "uh" and "um" that nobody talks over, without the quiet at their ends."""
    found = []
    for clip in clips:
        words, samples = ami_words(clip), signals.read(AMI / "audio" / f"{clip}.flac")
        for filler in (word for word in words if word["is_filler"] == "1"):
            if sum(word["start"] < filler["end"] and word["end"] > filler["start"] for word in words) == 1:
                sound = samples[round(filler["start"] * RATE) : round(filler["end"] * RATE)]
                loud = np.flatnonzero(signals.levels(sound) > signals.speech_level(sound) - 12)
                found.append(sound[loud[0] * FRAME : (loud[-1] + 1) * FRAME])
    return [sound for sound in found if 0.2 <= len(sound) / RATE <= 1]


@cache
def _aligner():
    config = load_config(precision="float32")
    return Voice(), Acoustic(resolve(config.models)["acoustic"], set_up(config), ENGLISH)
