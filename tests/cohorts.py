"""Synthetic runs: the tables and run.json of a study, with planted differences and no audio."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from speechmarkers.learn.stored import digest
from speechmarkers.scores import SCORES

NAMES = list(SCORES)
MEAN, SD = 10.0, 1.0
"""Of every score but the totals, in healthy people."""
SHIFTS = {
    "control": {},
    "Anomic": {"pause_length_q95": 3, "noun_ratio": -2.5, "mtld": -2, "perplexity": 1},
    "Broca": {"words_per_second": -4, "pauses_per_word": 4, "sentence_length": -3, "acoustic_cer": 2},
    "Wernicke": {"words_per_second": 4, "noun_ratio": -3, "perplexity": 3, "acoustic_cer": 2},
    "Conduction": {"acoustic_cer": 4, "pauses_per_word": 2},
    "NotAphasicByWAB": {"pause_length_q95": 1},
}
RECORDING = {
    "status": "ok",
    "error": None,
    "warning": None,
    "duration": 300.0,
    "speech_found": True,
    "clipping": 0.0,
    "speech_to_noise": 35.0,
    "untranscribed": 0.0,
    "words_dropped": 0,
    "too_short": False,
    "other_language": None,
    "utterances_unusable": 0,
    "voice": None,
    "chosen": True,
    "transcript_source": "automatic",
    "clean_text": "Some words.",
    "acoustic_text": "some words",
    "corrected_text": None,
}


def cohort(counts, *, visits=1, seed=0, drift=0.3, effect=1.0, prefix="p"):
    """A row for each recording, with labels and scores. `counts` says how many people have each subtype.

    One person's visits differ by `drift` standard deviations. `effect` scales the planted differences.
    """
    rng, rows = np.random.default_rng(seed), []
    subtypes = [subtype for subtype, count in counts.items() for _ in range(count)]
    for number, subtype in enumerate(subtypes):
        severity = rng.uniform(0.6, 1.6)
        shifts = np.array([SHIFTS[subtype].get(name, 0) for name in NAMES])
        own = rng.normal(MEAN, SD, len(NAMES)) + SD * effect * severity * shifts
        labels = {
            "speaker": f"{prefix}{number:03}",
            "subtype": subtype,
            "group": {"control": "control", "NotAphasicByWAB": None}.get(subtype, "aphasia"),
            "aq": None
            if subtype == "control"
            else round(min(125 - 60 * severity + rng.normal(0, 3), 100), 1),
            "age": float(rng.integers(30, 85)),
            "sex": ["female", "male"][number % 2],
            "site": f"site{number % 5}",
        }
        for visit in range(visits):
            scores = dict(zip(NAMES, own + rng.normal(0, drift * SD * (visits > 1), len(NAMES)), strict=True))
            totals = {"words": float(rng.integers(250, 900)), "seconds": rng.uniform(100, 300)}
            id = f"{labels['speaker']}{chr(ord('a') + visit)}"
            rows.append({"id": id, **RECORDING, **labels, "visit": visit + 1.0, **scores, **totals})
    return pd.DataFrame(rows)


def shuffled(rows, seed):
    """The labels change hands between people, and each person's visits keep one set."""
    labels = rows.groupby("speaker")[["subtype", "group", "aq"]].first()
    dealt = labels.sample(frac=1, random_state=seed).set_axis(labels.index)
    return rows.drop(columns=labels.columns).join(dealt, on="speaker")


def write_run(folder, rows, *, tasks=None, chunks=None, revision="1", format=2, **settings):
    """`tasks` and `chunks` are rows like a cohort's, with a `task`. By default a recording is one chunk."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    scored = rows[rows.status == "ok"]
    tables = {
        "recordings": rows.drop(columns=NAMES).assign(file=rows.id + ".wav"),
        "scores": scored[["id", "speaker", *NAMES]],
        "task_scores": _parts(scored[:0] if tasks is None else tasks),
        "chunks": _parts(scored if chunks is None else chunks).assign(start=0.0, end=100.0),
    }
    if format == 1:
        tables["recordings"] = tables["recordings"].drop(columns=["voice", "chosen", "utterances_unusable"])
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False, row_group_size=20_000)
    defaults = {"method": "default", "language": "en", "pause_seconds": 0.3, "chunk_words": 200}
    about = {
        "format": format,
        "settings": {"preset": "small", "device": "auto", **defaults, **settings},
        "models": {"clean": {"name": "openai/whisper-small", "revision": revision, "source": "hub"}},
        "counts": {"ok": len(scored), "failed": len(rows) - len(scored)},
    }
    if format > 1:
        about["versions"] = {"stages": {"align": 1}, "scores": dict.fromkeys(NAMES, 1)}
        hashes = (pd.util.hash_pandas_object(table).to_numpy() for table in tables.values())
        about["published"] = digest(*hashes)
    (folder / "run.json").write_text(json.dumps(about))
    return str(folder)


def _parts(rows):
    return rows.assign(task=rows.get("task"), short=rows.too_short).astype({"task": "string"})[
        ["id", "task", "short", *NAMES]
    ]
