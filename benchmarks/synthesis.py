"""Speech from Piper, with the word times that the synthesiser itself chose. Needs piper-tts and onnx."""

from functools import cache
from itertools import groupby

import numpy as np
from huggingface_hub import hf_hub_download
from scipy.signal import resample_poly

from benchmarks.signals import RATE


def speak(text, voice):
    """Samples and (word, start, end) for one phrase; no words if espeak ran some of them together.

    Piper gives the space between two words a length too. The boundary is taken at its middle.
    """
    from piper import SynthesisConfig

    steady = SynthesisConfig(noise_w_scale=0, normalize_audio=False)
    [chunk] = _voice(voice).synthesize(text, steady, include_alignments=True)
    words, now, space = [], 0.0, 0.0
    for is_word, phonemes in groupby(chunk.phoneme_alignments, key=lambda one: one.phoneme not in "^$ .,?!"):
        seconds = sum(int(phoneme.num_samples) for phoneme in phonemes) / chunk.sample_rate
        if is_word and words:
            words[-1][1] += space / 2
        if is_word:
            words.append([words[-1][1] if words else now, now + seconds])
        now, space = now + seconds, seconds
    texts = text.lower().rstrip(".,?!").split()
    timed = (
        [(word, *times) for word, times in zip(texts, words, strict=True)] if len(texts) == len(words) else []
    )
    return resample_poly(chunk.audio_float_array, RATE, chunk.sample_rate).astype(np.float32), timed


@cache
def _voice(name):
    from piper import PiperVoice

    locale, speaker, quality = name.split("-")
    file = f"{locale[:2]}/{locale}/{speaker}/{quality}/{name}.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", file + ending) for ending in ("", ".json"))
    return PiperVoice.load(model, config, include_alignments=True)
