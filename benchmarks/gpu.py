"""The `paper` preset's speech models with random weights, beside plain transformers pipelines.

    python -m benchmarks.gpu [--small] [--minutes 60]

Random weights say nothing, so every window of 30 s is decoded to the same number of tokens, and no draft is
ever right. Both sides read the files, run both models in half precision, and have a first run to warm up.
`--small` shrinks the models, to try the benchmark on a CPU.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import transformers

from benchmarks import signals
from benchmarks.running import print_table
from benchmarks.signals import RATE
from speechmarkers import audio
from speechmarkers.actors.acoustic import Acoustic
from speechmarkers.actors.batching import Batches
from speechmarkers.actors.hardware import set_up
from speechmarkers.actors.hub import Model
from speechmarkers.actors.voice import Voice
from speechmarkers.actors.whisper import Whisper
from speechmarkers.config import load_config
from speechmarkers.jobs.demo import SAMPLE
from speechmarkers.languages import ENGLISH
from speechmarkers.pipeline.local_runner import GPU_BATCH_SECONDS, ahead
from tests.random_models import save_paper_models

TOKENS, WINDOW, FILE_MINUTES = 90, 30 * RATE, 2


def windows_of(samples):
    return [samples[at : at + WINDOW] for at in range(0, len(samples), WINDOW)]


def ours(folders, hardware):
    voice, whisper = Voice(), Whisper(Model(folders["clean"], "", "folder"), hardware)
    acoustic, batches = (
        Acoustic(Model(folders["acoustic"], "", "folder"), hardware, ENGLISH),
        Batches(whisper.batch),
    )

    def hear(file):
        [span] = audio.spans(file, audio.survey(file))
        return span, voice(span)

    def read(windows):
        return [len(one.tokens) for [one] in whisper.decode(whisper.encode(windows), "en", 1, most=TOKENS)]

    def run(files):
        heard, tokens = ahead(iter(files), hear, hardware.threads), 0
        while spans := [
            one for _, one in zip(range(GPU_BATCH_SECONDS // 60 // FILE_MINUTES), heard, strict=False)
        ]:
            acoustic(spans)
            tokens += sum(batches.map(read, [one for span, _ in spans for one in windows_of(span.samples)]))
        return tokens

    return run


def plain(folders, hardware):
    dtype = torch.float16 if hardware.device == "cuda" else torch.float32
    letters, words = (
        transformers.pipeline(
            "automatic-speech-recognition", folders[job], dtype=dtype, device=hardware.device
        )
        for job in ("acoustic", "clean")
    )
    words.tokenizer.pad_token_id = words.model.config.eos_token_id
    fixed = {"min_new_tokens": TOKENS, "max_new_tokens": TOKENS, "num_beams": 1}

    def run(files):
        windows = [window for file in files for window in windows_of(signals.read(file))]
        letters(list(windows), batch_size=16)
        return TOKENS * len(words(windows, batch_size=16, generate_kwargs=fixed))

    return run


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--minutes", type=int, default=60)
    given, hardware, rows = parser.parse_args(), set_up(load_config()), []
    with tempfile.TemporaryDirectory() as folder:
        folders = save_paper_models(Path(folder), not given.small, jobs=("acoustic", "clean"))
        file = signals.write(
            Path(folder, "a.flac"), np.resize(signals.read(SAMPLE), FILE_MINUTES * 60 * RATE)
        )
        files = [str(file)] * (given.minutes // FILE_MINUTES)
        for name, make in {"transformers": plain, "speechmarkers": ours}.items():
            run = make(folders, hardware)
            run(files[:4])
            started = time.perf_counter()
            tokens, seconds = run(files), time.perf_counter() - started
            rows.append([name, tokens, f"{seconds:.1f}", f"{len(files) * FILE_MINUTES * 60 / seconds:.0f}"])
    where = torch.cuda.get_device_name() if hardware.device == "cuda" else "a CPU"
    print_table(f"{given.minutes} minutes on {where}", ["", "tokens", "seconds", "times real time"], rows)


if __name__ == "__main__":
    main()
