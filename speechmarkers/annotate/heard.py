"""The acoustic transcript: the CTC model's likeliest letters, where there is speech under them."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from speechmarkers.annotate.frames import bridge, runs, widen
from speechmarkers.annotate.sound import Sound
from speechmarkers.records import Emissions

BLANK, DELIMITER = 0, 1
_SPLIT_FRAMES = 30
"""Letters further apart than this are not one word, whether or not a delimiter stands between."""
_MOST_LETTERS_IN_A_VOWEL = 0.02
"""For each frame."""


@dataclass(frozen=True)
class Heard:
    """An acoustic word, with the frame and the posterior of each letter."""

    text: str
    frames: tuple[int, ...]
    posteriors: tuple[float, ...]

    @property
    def start(self) -> int:
        return self.frames[0]

    @property
    def end(self) -> int:
        return self.frames[-1] + 2


def decode(emissions: Emissions, silent: np.ndarray, path: np.ndarray | None = None) -> list[Heard]:
    """`path` has a letter for each row, where something else than the model alone has chosen them."""
    best = emissions.log_probs.argmax(axis=1) if path is None else path
    rows = np.flatnonzero((best != BLANK) & (np.diff(best, prepend=BLANK) != 0))
    delimiters = np.cumsum(best[rows] == DELIMITER)[best[rows] != DELIMITER]
    rows = rows[best[rows] != DELIMITER]
    frames = emissions.frames[rows]
    breaks = (
        (np.diff(delimiters) > 0)
        | (np.diff(frames) > _SPLIT_FRAMES)
        | (np.diff(np.cumsum(silent)[frames]) > 20)
    )
    words = [
        Heard(
            "".join(emissions.letters[column] for column in best[word]),
            tuple(emissions.frames[word].tolist()),
            tuple(np.exp(emissions.log_probs[word, best[word]].astype(float)).tolist()),
        )
        for word in np.split(rows, np.flatnonzero(breaks) + 1)
    ]
    return [word for word in words if word.text.strip("'")]


def _between(words: list[Heard], start: int, end: int) -> list[Heard]:
    first, last = (bisect_left(words, frame, key=lambda word: word.start) for frame in (start, end))
    return words[first:last]


def confidence(words: list[Heard]) -> float:
    posteriors = [posterior for word in words for posterior in word.posteriors]
    return sum(posteriors) / len(posteriors) if posteriors else 0.0


@dataclass
class Hearing:
    """A span's sound and its acoustic transcript, each used to check the other."""

    sound: Sound
    emissions: Emissions

    @cached_property
    def words(self) -> list[Heard]:
        """Without the letters that the model makes of noise and music."""
        decoded = decode(self.emissions, self.sound.silent)
        near_voice = widen(self.sound.vocal, 10)
        credible = np.zeros(len(self.sound), bool)
        for start, end in runs(bridge(self.cover(decoded), 40)):
            phrase = _between(decoded, start, end)
            letters = sum(len(word.text) for word in phrase)
            dense = letters >= 6 and letters / (end - start) > 0.07
            among_speech = letters >= 2 and self.sound.loud[start:end].mean() > 0.5
            credible[start:end] = confidence(phrase) > (0.7 if among_speech else 0.85 if dense else 1)
        return [word for word in decoded if (near_voice | credible)[word.start : word.end].any()]

    @cached_property
    def speech(self) -> np.ndarray:
        return (self.sound.vocal | bridge(self.cover(self.words), 15)) & ~self.sound.activity.other

    @cached_property
    def sustained(self) -> np.ndarray:
        """Vowels held for seconds, as in a voice test. A monotonous voice is as steady, but has letters."""
        found = self.sound.steady_voice.copy()
        for start, end in runs(found):
            letters = sum(len(word.text) for word in self.between(start, end))
            found[start:end] = letters / (end - start) < _MOST_LETTERS_IN_A_VOWEL
        return found

    def between(self, start: int, end: int) -> list[Heard]:
        return _between(self.words, start, end)

    def cover(self, words: list[Heard]) -> np.ndarray:
        covered = np.zeros(len(self.sound), bool)
        for word in words:
            covered[word.start : word.end] = True
        return covered
