"""Stand-ins for the models, of known latency, for simulating a cluster and its faults. They measure nothing.

What they return depends only on the audio, so any two runs must agree. Ray's workers get them from
`RUNTIME_ENV`. The variable STAND_INS holds JSON: `latency`, seconds per second of audio by stage; `log`, a
file that gets a line for each call; `fatal`, the length of a recording that kills its worker.
"""

import json
import os
import sys
import time
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from speechmarkers.pipeline import glue, stages
from speechmarkers.records import (
    FRAME,
    RATE,
    Activity,
    Annotation,
    Emissions,
    Passage,
    Reading,
    Voiceprints,
    Word,
)

RUNTIME_ENV = {"worker_process_setup_hook": "benchmarks.stand_ins.install"}
JOBS = ("acoustic", "clean", "tags", "grammar", "infilling", "perplexity")
_WORDS = "the a cat dog girl boy window ball rain tree ladder went took saw found broke and then".split()
_WORD_FRAMES = 50


def write_config(folder, jobs=JOBS, more=""):
    """A config whose models are one empty folder."""
    (model := Path(folder, "stand-in")).mkdir(parents=True, exist_ok=True)
    lines = [f'{job} = "{model.as_posix() if job in jobs else ""}"' for job in JOBS]
    (file := Path(folder, "stand-ins.toml")).write_text("\n".join([more, "[models]", *lines]))
    return file


def install(patch=setattr):
    patch(stages, "Voice", lambda: _activity)
    patch(stages, "Printer", lambda: _voiceprints)
    patch(stages, "Whisper", lambda *_: None)
    patch(stages, "Acoustic", lambda *_: _acoustic)
    patch(stages, "Clean", lambda *_: _clean)
    for name, stage in zip(("Tagger", "Grammar", "Infilling", "Perplexity"), JOBS[2:], strict=True):
        patch(stages, name, lambda *_, stage=stage: lambda transcript: _read(stage, transcript))
    patch(stages, "set_up", lambda *_: stages.Hardware("cpu", 1, False, False))
    patch(glue, "Hearing", lambda sound, _: sound.activity.start)
    patch(glue, "restrict", lambda activity, emissions, _: (activity, emissions))
    patch(glue, "align", _align)
    patch(glue, "Lexicon", lambda _: _lexicon)


def _work(stage, lengths):
    settings, started = json.loads(os.environ.get("STAND_INS", "{}")), time.time()
    if stage == "clean" and settings.get("fatal") in lengths:
        os._exit(1)
    time.sleep(settings.get("latency", {}).get(stage, 0) * sum(lengths))
    if "log" in settings:
        with Path(settings["log"]).open("a") as log:
            call = {
                "stage": stage,
                "pid": os.getpid(),
                "start": started,
                "end": time.time(),
                "lengths": lengths,
            }
            log.write(json.dumps(call) + "\n")


def _activity(span):
    nothing = np.zeros(len(span.samples) // FRAME, np.float16)
    return Activity(span.start, nothing, nothing[:, None], nothing, nothing > 0)


def _voiceprints(*_):
    return Voiceprints(np.empty((0, 2)), np.empty((0, 1)), np.empty(0))


def _acoustic(spans):
    _work("acoustic", [len(span.samples) / RATE for span, _ in spans])
    return [Emissions([""], np.empty((0, 1)), np.empty(0, int)) for _ in spans]


def _clean(spans):
    _work("clean", [len(span.samples) / RATE for span, *_ in spans])
    found = []
    for span, *_ in spans:
        count = min(len(span.samples) // FRAME // _WORD_FRAMES, 60)
        words = np.random.default_rng(zlib.crc32(span.samples[:RATE].tobytes())).choice(_WORDS, count)
        found.append([Passage(0, 0, " ".join(word + "." * (at % 6 == 5) for at, word in enumerate(words)))])
    return found


def _align(start, passages, *_):
    words = []
    for at, written in enumerate(passages[0].text.split()):
        begin, text = start + at * _WORD_FRAMES / 100, written.strip(".")
        words.append(
            Word(
                text,
                begin,
                round(begin + 0.04 * len(text), 2),
                written=written,
                heard=f"{text} ",
                confidence=1,
            )
        )
    return Annotation(words, speech_to_noise=30)


def _lexicon(words):
    return [replace(word, lemma=word.text, phonemes=len(word.text), frequency=1e-3) for word in words]


def _read(stage, transcript):
    sentences = [sentence for sentence in transcript.sentences if sentence.words]
    _work(stage, [sentences[-1].tokens[-1].end if sentences else 0])
    return [
        {
            "tags": Reading(tags=["NOUN" if len(word.text) % 2 else "VERB" for word in sentence.words]),
            "grammar": Reading(acceptability=1 / len(sentence.text)),
            "infilling": Reading(infilling=-len(sentence.text) / 10),
            "perplexity": Reading(surprisal=float(len(sentence.text)), predicted=len(sentence.words)),
        }[stage]
        for sentence in sentences
    ]


if __name__ == "__main__":
    # The command line with stand-ins. At its end it says how much memory the driver took.
    import resource

    from speechmarkers.cli import main

    install()
    try:
        main()
    finally:
        print(
            f"driver's peak: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB", file=sys.stderr
        )
