"""All of `analyze` from a cold process, on small and large inputs, by the command, from Python and on Ray.

    python -m benchmarks.sizes [INPUT:WAY ...]

For example `clip:python hour:ray`; by default, every pair.
"""

import shutil
import sys
from itertools import cycle

import numpy as np

from benchmarks import signals, sources, speed
from benchmarks.running import COMMAND, print_table, timed
from benchmarks.sets import WORK
from benchmarks.signals import RATE

WAYS = {
    "command": lambda given, run: [*COMMAND, "analyze", *given, "--out", run],
    "python": lambda given, run: [
        *(
            sys.executable,
            "-c",
            "import sys, speechmarkers; speechmarkers.analyze(sys.argv[2:], sys.argv[1])",
        ),
        *(run, *given),
    ],
    "ray": lambda given, run: [*WAYS["command"](given, run), "--runner", "ray"],
}


def five_minutes():
    sound = np.concatenate([signals.read(file) for file in speed.read_speech()])
    return [signals.write(WORK / "speed" / "five-minutes.flac", sound)]


def session(minutes):
    """One reader, who speaks for a third of each minute."""
    parts = [signals.read(sources.LIBRISPEECH / "audio" / f"1284{part}.flac") for part in "ab"]
    speech, rng = np.concatenate(parts), np.random.default_rng(0)
    pieces = cycle(speech[: len(speech) // (20 * RATE) * 20 * RATE].reshape(-1, 20 * RATE))
    sound = [np.r_[next(pieces), signals.room_noise(parts[0], 40, rng)] for _ in range(minutes)]
    return [
        signals.write(WORK / "speed" / f"{minutes}-minutes.flac", np.concatenate(sound, dtype=np.float32))
    ]


def short_files():
    sound = np.concatenate([signals.read(file) for file in speed.read_speech()])
    for number, piece in enumerate(np.array_split(sound, 60)):
        signals.write(WORK / "speed" / "short" / f"{number}.flac", piece)
    return [WORK / "speed" / "short"]


INPUTS = {
    "clip": lambda: [speed.clip()],
    "five-minutes": five_minutes,
    "short-files": short_files,
    "twelve-minutes": lambda: session(12),
    "two-hours": lambda: session(120),
    "tenth-of-hour": lambda: sorted((sources.LIBRISPEECH / "audio").glob("*.flac"))[4::9],
    "hour": lambda: [sources.LIBRISPEECH / "manifest.tsv"],
}


def main(pairs):
    for name, way in pairs:
        shutil.rmtree(run := WORK / "runs" / f"{name}-{way}", ignore_errors=True)
        print_table(f"{name}, {way}", ["seconds", "peak GB"], [timed(WAYS[way](INPUTS[name](), run))])


if __name__ == "__main__":
    main([pair.split(":") for pair in sys.argv[1:]] or [(name, way) for name in INPUTS for way in WAYS])
