"""Writes speechmarkers/data/room-directions.npy: how a voiceprint moves when only the room changes.

    python -m tools.fit_room_directions

The phrases of LibriSpeech's `tune` readers are embedded as they are, and with echo, noise and less treble.
The directions are the principal components of the differences.
"""

import numpy as np

from benchmarks import dialogues, signals, sources
from speechmarkers.actors.voice import Voice
from speechmarkers.actors.voiceprints import ROOM_DIRECTIONS, Printer
from speechmarkers.annotate.phrases import phrases
from speechmarkers.annotate.sound import Sound
from speechmarkers.records import RATE, Span

DIRECTIONS = 4
"""More of them began to make two people's voices pass for one."""
SECONDS, ROOMS = 40, 4


def differences(name, seed, voice, printer):
    samples = signals.read(sources.LIBRISPEECH / "audio" / f"{name}.flac")[-SECONDS * RATE :]
    samples *= 0.1 / 10 ** (signals.speech_level(samples) / 20)
    found = phrases(Sound(voice(Span(0, samples))))
    near = printer.embed(samples, found)
    for room in range(ROOMS):
        rng = np.random.default_rng([seed, room, 7])
        # The first room adds only noise, and more of it.
        far, most_decibels = (dialogues.from_afar(samples, rng), 45) if room else (samples, 25)
        noise = dialogues.noise_below(far, rng.uniform(12, most_decibels), rng.uniform(0, 2), rng)
        yield printer.embed(far + noise, found) - near


def main():
    models = Voice(), Printer()
    readers = enumerate(dialogues.readers("tune"))
    moves = np.vstack([move for seed, name in readers for move in differences(name, seed, *models)])
    np.save(str(ROOM_DIRECTIONS), np.linalg.svd(moves, full_matrices=False)[2][:DIRECTIONS].T)


if __name__ == "__main__":
    main()
