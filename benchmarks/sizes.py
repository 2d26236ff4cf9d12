"""`analyze`, and what then works on its run, from cold processes: by the command, from Python and on Ray.

    python -m benchmarks.sizes [INPUT:WAY ...]

For example `clip:python hour:ray`; by default, every pair.
"""

import shutil
import sys
from itertools import cycle

import numpy as np
import pandas as pd

from benchmarks import signals, sources, speed
from benchmarks.running import WAYS, call, print_table, timed
from benchmarks.sets import WORK
from benchmarks.signals import RATE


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


def tenth_of_hour():
    """The first of the hour's recordings, with the last of them cut so as to make a tenth."""
    sounds = [signals.read(file) for file in sorted((sources.LIBRISPEECH / "audio").glob("*.flac"))]
    starts = np.cumsum([0, *map(len, sounds)])
    tenth = starts[-1] // 10
    return [
        signals.write(WORK / "speed" / "tenth" / f"{start}.flac", sound[: tenth - start])
        for start, sound in zip(starts[starts < tenth], sounds, strict=False)
    ]


INPUTS = {
    "clip": lambda: [speed.clip()],
    "five-minutes": five_minutes,
    "short-files": short_files,
    "twelve-minutes": lambda: session(12),
    "two-hours": lambda: session(120),
    "tenth-of-hour": tenth_of_hour,
    "hour": lambda: [sources.LIBRISPEECH / "manifest.tsv"],
}


def main(pairs):
    (config := WORK / "longer-pauses.toml").parent.mkdir(exist_ok=True)
    config.write_text("pause_seconds = 0.4")
    for name, way in pairs:
        run, copy = WORK / "runs" / f"{name}-{way}", WORK / "runs" / "copy"
        for folder in (run, copy):
            shutil.rmtree(folder, ignore_errors=True)
        rows = [["analyze", *timed(call(way, "analyze", INPUTS[name](), out=run))]]
        shutil.copytree(run, copy)
        first = pd.read_parquet(run / "recordings.parquet").iloc[0]
        later = {
            "rescore": {"config": config},
            "export": {"format": "chat"},
            "report": {"embed_audio": True},
            "erase": {"speaker": first.speaker if pd.notna(first.speaker) else first.id.partition("#")[0]},
        }
        for job, options in later.items():
            if way != "ray" or job == "rescore":
                rows.append([job, *timed(call(way, job, copy, **options))])
        print_table(f"{name}, {way}", ["", "seconds", "peak GB"], rows)


if __name__ == "__main__":
    main([pair.split(":") for pair in sys.argv[1:]] or [(name, way) for name in INPUTS for way in WAYS])
