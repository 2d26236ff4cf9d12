"""Tiny records for tests that need no model."""

import string
import zlib

import numpy as np
import pandas as pd

from benchmarks import signals
from speechmarkers.annotate.align import align
from speechmarkers.annotate.heard import Hearing
from speechmarkers.annotate.normalise import plain
from speechmarkers.annotate.sound import Sound
from speechmarkers.annotate.transcript import build_transcript
from speechmarkers.corpora import listing
from speechmarkers.finished import Finished
from speechmarkers.languages import ENGLISH
from speechmarkers.pipeline.tables import COLUMNS
from speechmarkers.records import Activity, Emissions, Kind, Passage, Word
from speechmarkers.scores.analysis import to_lines
from speechmarkers.scores.sample import Sample
from speechmarkers.storage import Files, locate

LETTERS = ["", " ", "'", *string.ascii_lowercase]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def listed(inputs, **options):
    return listing.find_recordings(listing.Call(tuple(map(locate, inputs)), **options), Files())


def find_recordings(inputs, **options):
    return listed(inputs, **options).recordings


def chat(body, media="", participant="PAR|43;06.|male|Broca||Participant||73.9 |"):
    """A CHAT file's text, from lines in which a dot stands for a bullet."""
    head = [
        "@UTF8\n@Begin\n@Languages:\teng\n@Participants:\tPAR Participant, INV Investigator",
        f"@ID:\teng|site|{participant}\n@ID:\teng|site|INV|||||Investigator|||",
        *[f"@Media:\t{media}, audio"] * bool(media),
    ]
    lines = [line.strip().replace(": ", ":\t", 1).replace("•", "\x15") for line in body.strip().split("\n")]
    return "\n".join([*head, *lines, "@End\n"])


def words(script, start=0.0, seconds=0.5):
    """From "The/DET cat 0.8 uh:filler sat.": words of equal length, and a number for each silence."""
    built = []
    for item in script.split():
        if item[0].isdigit():
            start += float(item)
            continue
        item, _, kind = item.partition(":")
        written, _, pos = item.partition("/")
        text = plain(written)
        known = {"lemma": text, "phonemes": len(text), "frequency": 1e-3, "pos": pos or None}
        built.append(
            Word(text, start, start + seconds, Kind(kind or "word"), written, f"{text} ", 1.0, **known)
        )
        start += seconds
    return built


def sample(tokens, readings=(), others=(), tasks=()):
    tokens = words(tokens) if isinstance(tokens, str) else tokens
    transcript = build_transcript(tokens, list(others), tasks, 200)
    lines = to_lines(transcript, [list(readings)] if readings else [])
    return Sample(lines, has_interviewer=bool(transcript.others))


def hearing(script, blank=-12.0):
    """From "the cat 0.8 uh~0.4 sat": a letter each 60 ms, silences, and sounds drawn out to a length."""
    spoken, now = [], 50
    for item in script.split():
        if item[0].isdigit():
            now += round(float(item) * 50) * 2
            continue
        text, _, held = item.partition("~")
        length = round(float(held) * 50) * 2 if held else 6 * len(text) + 4
        spoken.append((text, now, now + length))
        now += length
    size = now + 50
    bands = np.random.default_rng(0).normal(-70, 0.5, (size, 13))
    voice, columns = np.zeros(size), np.zeros(size // 2, int)
    for text, start, end in spoken:
        bands[start:end], voice[start:end] = -30, 1
        for at, letter in enumerate(text):
            columns[start // 2 + 1 + 3 * at] = LETTERS.index(letter)
        columns[end // 2 - 1] = 1
    log_probs = np.where(np.eye(len(LETTERS))[columns], -0.01, blank)
    activity = Activity(0, voice, bands, 0.9 * voice, np.zeros(size, bool))
    return Hearing(Sound(activity), Emissions(LETTERS, log_probs, np.arange(0, size, 2)))


def aligned(clean, heard, blank=-12.0, **settings):
    evidence = hearing(heard, blank)
    return align(evidence, [Passage(0, len(evidence.sound), clean)], ENGLISH, **settings)


def marked(annotation):
    """The words, each but the plain ones with its kind: "the:repetition the cat"."""
    return " ".join(word.text + f":{word.kind}" * (word.kind is not Kind.WORD) for word in annotation.words)


def noise(path, seconds=12, seed=None):
    """A recording for the stand-in models, whose words depend on its name or its seed."""
    rng = np.random.default_rng(zlib.crc32(path.name.encode()) if seed is None else seed)
    return signals.write(path, 0.1 * rng.standard_normal(round(seconds * signals.RATE)))


def assert_same_tables(one, other, but=()):
    for name in COLUMNS:
        tables = [
            Finished(run).table(name).to_pandas().drop(columns=list(but), errors="ignore")
            for run in (one, other)
        ]
        pd.testing.assert_frame_equal(*tables, check_exact=True)


def europarl(folder, speeches, source="en", text="Mister President."):
    """The lists of Europarl-ST, from the speeches of each "target/split"."""
    for split, names in speeches.items():
        (place := folder / "v1.1" / source / split).mkdir(parents=True)
        lists = {"speeches.lst": names, "speakers.lst": [f"of {name}" for name in names]}
        for name, lines in (lists | {f"speeches.{source}": [text] * len(names)}).items():
            (place / name).write_text("\n".join(lines) + "\n")
