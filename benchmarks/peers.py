"""Runs another recogniser on some files, with our models. Run it with the Python of WhisperX's own venv.

    python benchmarks/peers.py whisperx|faster-whisper CONVERTED_WHISPER FILE...

Prints a line of JSON for each file: its text, its timed words, and the seconds taken with models loaded.
"""

import contextlib
import json
import os
import sys
import time

os.environ.update(PYANNOTE_METRICS_ENABLED="0", HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1")
THREADS = len(os.sched_getaffinity(0))


def whisperx(whisper):
    import torch
    import whisperx.alignment
    from nltk.tokenize import PunktSentenceTokenizer

    torch.set_num_threads(THREADS)
    # It would download NLTK's trained model, which only splits segments into sentences.
    whisperx.alignment.nltk_load = lambda *_: PunktSentenceTokenizer()
    model = whisperx.load_model(whisper, "cpu", compute_type="int8", language="en", threads=THREADS)
    aligner, about = whisperx.load_align_model("en", "cpu", model_name="facebook/wav2vec2-base-960h")

    def transcribe(samples):
        segments = model.transcribe(samples, batch_size=8)["segments"]
        words = whisperx.align(segments, aligner, about, samples, "cpu")["word_segments"]
        timed = [(word["word"], word["start"], word["end"]) for word in words if "start" in word]
        return " ".join(segment["text"] for segment in segments), timed

    return transcribe


def faster_whisper(whisper):
    from faster_whisper import WhisperModel

    model = WhisperModel(whisper, "cpu", compute_type="int8", cpu_threads=THREADS)

    def transcribe(samples):
        return " ".join(segment.text for segment in model.transcribe(samples, "en", beam_size=5)[0]), []

    return transcribe


def main(peer, whisper, *files):
    from faster_whisper import decode_audio

    results = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):
        transcribe = {"whisperx": whisperx, "faster-whisper": faster_whisper}[peer](whisper)
        for file in files:
            started = time.perf_counter()
            text, words = transcribe(decode_audio(file))
            found = {"file": file, "text": text, "words": words, "seconds": time.perf_counter() - started}
            print(json.dumps(found), file=results, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
