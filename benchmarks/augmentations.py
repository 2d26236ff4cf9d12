"""What each signal augmentation does to real speech, by Praat: python -m benchmarks.augmentations"""

from functools import partial

import numpy as np
import parselmouth

from benchmarks import sources
from benchmarks.running import print_table
from benchmarks.sets import READERS
from speechmarkers.adapt import signal
from speechmarkers.records import RATE

METHODS = {
    "stretch": partial(signal.stretched, tempo=0.9),
    "speed": partial(signal.resampled, speed=0.9),
    "vtlp, 0.9": partial(signal.warped, factor=0.9),
    "vtlp, 1.1": partial(signal.warped, factor=1.1),
}


def tracks(samples):
    """Pitch and three formants at 400 even steps."""
    sound = parselmouth.Sound(np.float64(samples), RATE)
    pitch, formants = sound.to_pitch(), sound.to_formant_burg(maximum_formant=5250)
    return np.array(
        [
            [
                pitch.get_value_at_time(time),
                *(formants.get_value_at_time(number, time) for number in (1, 2, 3)),
            ]
            for time in np.linspace(0, sound.duration, 400)
        ]
    )


def ratios(before, after):
    """Of duration, and the medians over the voiced moments of pitch and the formants."""
    found = tracks(after) / tracks(before)
    return [len(after) / len(before), *np.nanmedian(found[np.isfinite(found[:, 0])], axis=0)]


if __name__ == "__main__":
    clips = [sources.excerpt(name, 8)[0] for name in READERS["measure"]]
    rows = [
        [name, *(f"{ratio:.3f}" for ratio in np.mean([ratios(clip, change(clip)) for clip in clips], axis=0))]
        for name, change in METHODS.items()
    ]
    print_table("After over before", ["", "duration", "pitch", "F1", "F2", "F3"], rows)
