"""Synthesises the bundled sample, and notes where its pauses and fillers are. Needs piper-tts and onnx.

python -m tools.make_sample
"""

import json

import numpy as np

from benchmarks import signals
from benchmarks.signals import RATE
from benchmarks.synthesis import speak
from speechmarkers.jobs.demo import SAMPLE

VOICE = "en_US-ljspeech-medium"
SCRIPT = [
    ("Last summer we took the train to the coast.", 0.9),
    ("My sister packed a basket with bread,", 0.6),
    ("um,", 1.2),
    ("and cheese and some green apples.", 0.8),
    ("The weather was cold in the morning,", 0.5),
    ("but it got warmer after lunch.", 1.5),
    ("We walked along the beach and watched the,", 0.7),
    ("uh,", 2.0),
    ("fishing boats come home.", 0.8),
    ("It was the best day of the whole year.", 0.5),
]


def main():
    sound, pauses, fillers = np.zeros(RATE // 2), [], []
    for phrase, silence in SCRIPT:
        samples, _ = speak(phrase, VOICE)
        loud = np.flatnonzero(signals.levels(samples) > signals.speech_level(samples) - 30)
        start = len(sound) / RATE
        sound = np.concatenate([sound, samples[loud[0] * 160 : (loud[-1] + 1) * 160]])
        end = len(sound) / RATE
        sound = np.concatenate([sound, np.zeros(round(silence * RATE))])
        pauses.append([end, round(end + silence, 2)])
        if phrase in ("um,", "uh,"):
            fillers.append([start, end])
    signals.write(
        SAMPLE, sound + 2e-4 * signals.coloured_noise(len(sound) / RATE, 1, np.random.default_rng(0))
    )
    about = {
        "origin": f"Synthetic speech from Piper's voice {VOICE}. It shows mechanics, not clinical accuracy.",
        "text": " ".join(phrase for phrase, _ in SCRIPT),
        "pauses": pauses[:-1],
        "fillers": fillers,
    }
    SAMPLE.with_suffix(".json").write_text(json.dumps(about) + "\n")


if __name__ == "__main__":
    main()
