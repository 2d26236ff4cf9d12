"""Synthetic runs with words and sound, and a browser to read their reports in."""

import json
import re
import shutil
import wave
from contextlib import contextmanager
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from speechmarkers.learn.stored import digest
from speechmarkers.pipeline.tables import COLUMNS
from speechmarkers.records import RATE
from tests.cohorts import MEAN, NAMES, cohort, write_run

SPOKEN = [
    ("The", "word", "the", 0.5, 0.9, 0),
    ("uh", "filler", "a", 1.0, 1.4, 0),
    ("cat", "repetition", "cat", 1.5, 1.9, 0),
    ("cat", "word", "cat", 2.0, 2.4, 0),
    ("sat.", "word", "sad", 2.5, 2.9, 0),
    ("Umbrella", "word", "bendola", 4.4, 4.9, 1),
    ("", "unintelligible", "tan tan", 5.0, 5.4, 1),
    ("here.", "word", "here", 5.5, 5.8, 1),
]
"""As written, kind, as heard, start, end, sentence."""
PAUSE = (2.9, 4.4)
SECONDS = 6.0
CHROMIUM = shutil.which("chromium")
_FLAGS = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync""".split()


def words_of(id, spoken=SPOKEN, task=None, offset=0.0):
    return [
        {"id": id, "text": written.lower().strip("."), "written": written, "kind": kind, "heard": heard}
        | {"start": start and start + offset, "end": end and end + offset, "task": task, "turn": 0}
        | {"sentence": sentence + int(offset)}
        for written, kind, heard, start, end, sentence in spoken
    ]


def spoken_run(folder, rows, *, words=None, pauses=None, missing=(), files=None, **options):
    """A cohort's run in which, unless `words` and `pauses` say otherwise, everyone says SPOKEN."""
    folder = Path(write_run(folder, rows, **options))
    speaking = rows.id[(rows.status == "ok") & rows.speech_found.isin([True])]
    tables = {
        "words": [word for id in speaking for word in words_of(id)] if words is None else words,
        "pauses": [{"id": id, "start": PAUSE[0], "end": PAUSE[1]} for id in speaking]
        if pauses is None
        else pauses,
        "missing": list(missing),
    }
    for name, table in tables.items():
        content = pa.Table.from_pylist(table, pa.schema(COLUMNS[name]))
        if name == "words" and options.get("format") == 1:
            content = content.drop_columns(["written", "task"])
        pq.write_table(content, folder / f"{name}.parquet", row_group_size=20_000)
    recordings = pd.read_parquet(folder / "recordings.parquet")
    recordings["file"] = [str(file) for file in files or [folder.parent / "sound.wav"] * len(rows)]
    recordings.to_parquet(folder / "recordings.parquet")
    about = json.loads((folder / "run.json").read_text())
    if "published" in about:
        about["published"] = digest([file.read_bytes() for file in sorted(folder.glob("*.parquet"))])
    (folder / "run.json").write_text(json.dumps(about))
    return folder


def html_of(run, id=None):
    return (Path(run) / "report" / (f"recordings/{id}.html" if id else "index.html")).read_text("utf-8")


def text_of(run, id=None, section=None):
    html = re.sub(r"<(style|script)>.*?</\1>", "", html_of(run, id), flags=re.DOTALL)
    if section:
        html = re.search(rf'<section id="{section}">.*?</section>', html, re.DOTALL)[0]
    html = re.sub(r"</?(a|b|code|span)\b[^>]*>", "", html)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def typical(count=1, visits=1, **columns):
    """People with every score at the healthy mean."""
    return cohort({"control": count}, visits=visits).assign(**dict.fromkeys(NAMES[:-2], MEAN) | columns)


def by_task(rows, *tasks):
    return pd.concat([rows.assign(task=task) for task in tasks]).sort_index(kind="stable")


def pitch(place):
    return 300 + 200 * place


def write_sound(file, signs=(1,)):
    """Each of SPOKEN is a tone of its own pitch. `signs` has a factor for each channel."""
    time, samples = np.arange(int(SECONDS * RATE)) / RATE, 0
    for place, (*_, start, end, _) in enumerate(SPOKEN):
        samples += 8000 * np.sin(2 * np.pi * pitch(place) * time) * ((start <= time) & (time < end))
    file.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(file), "wb") as out:
        out.setparams((len(signs), 2, RATE, 0, "NONE", ""))
        out.writeframes(np.outer(samples, signs).astype("<i2").tobytes())
    return file


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        yield browser
        browser.close()
