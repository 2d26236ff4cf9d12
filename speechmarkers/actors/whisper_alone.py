"""Whisper's own transcript, with no acoustic model: read greedily, and timed by its attention."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from speechmarkers.actors.batching import Batches
from speechmarkers.actors.whisper import Hypothesis, Whisper
from speechmarkers.annotate.align import other_sounds
from speechmarkers.annotate.frames import pack
from speechmarkers.annotate.normalise import plain, written_words
from speechmarkers.annotate.sound import Sound
from speechmarkers.languages import Language
from speechmarkers.records import FRAMES_PER_SECOND, Activity, Annotation, Span, Word

_LETTERS_A_FRAME, _SPARE_LETTERS = 0.3, 20
"""Nobody speaks faster, so a longer reading is a loop."""

_Window = tuple[Span, Sound, np.ndarray]


class WhisperAlone:
    def __init__(self, whisper: Whisper, language: Language) -> None:
        self.whisper, self.language = whisper, language
        self.batches = Batches(whisper.batch)

    def __call__(self, spans: list[tuple[Span, Activity]]) -> list[Annotation]:
        sounds = [Sound(activity) for _, activity in spans]
        windows = [
            [
                (span, sound, window)
                for window in pack(sound.worth_hearing, -uniform_filter1d(sound.level, 31), 2200, 3000)
                if sound.vocal[window].any()
            ]
            for (span, _), sound in zip(spans, sounds, strict=True)
        ]
        found = iter(self.batches.map(self._read, [window for own in windows for window in own]))
        return [
            Annotation(
                [word for _ in own for word in next(found)],
                others=other_sounds(sound),
                speech_to_noise=sound.speech_to_noise(sound.vocal),
            )
            for own, sound in zip(windows, sounds, strict=True)
        ]

    def _read(self, batch: list[_Window]) -> list[list[Word]]:
        encoded = self.whisper.encode([sound.levelled(span, frames) for span, sound, frames in batch])
        readings = self.whisper.decode(encoded, self.language.code, 1)
        return [
            list(self._timed(encoded[row : row + 1], reading, *batch[row][1:]))
            for row, [reading] in enumerate(readings)
        ]

    def _timed(self, encoded: Any, reading: Hypothesis, sound: Sound, frames: np.ndarray) -> Iterator[Word]:
        code, tokenizer = self.language.code, self.whisper.tokenizer
        if len(reading.text) > _LETTERS_A_FRAME * len(frames) + _SPARE_LETTERS:
            [[reading, *_]] = self.whisper.decode(encoded, code, 5, no_repeats_of=4)
        if not (tokens := reading.tokens):
            return
        starts = self.whisper.token_starts(encoded, code, tokens, len(frames))
        cuts = [
            at for at, token in enumerate(tokens) if not at or tokenizer.id_to_token(token).startswith("Ġ")
        ]
        for first, last in pairwise([*cuts, len(tokens)]):
            own = frames[starts[first] : max(starts[last], starts[first] + 1)]
            # Its attention gives a pause to the word on one side of it.
            parts = np.split(own, np.flatnonzero(np.diff(own) > 1) + 1)
            parts = [part[~sound.silent[part]] for part in parts]
            own = max(parts, key=len) if any(map(len, parts)) else own
            words = written_words(tokenizer.decode(tokens[first:last]), self.language)
            edges = np.linspace(own[0], own[-1] + (starts[last] > starts[first]), len(words) + 1)
            times = np.round(sound.activity.start + edges / FRAMES_PER_SECOND, 2).tolist()
            for word, time in zip(words, pairwise(times), strict=True):
                yield Word(plain(word), *time, written=word)
