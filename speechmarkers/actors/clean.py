"""The clean transcript: Whisper, searching harder and trying again where the acoustic one disagrees."""

from itertools import groupby
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.ndimage import uniform_filter1d

from speechmarkers.actors.whisper import Hypothesis, Whisper
from speechmarkers.annotate.align import align
from speechmarkers.annotate.frames import pack, runs, widen
from speechmarkers.annotate.heard import Hearing, confidence
from speechmarkers.annotate.normalise import normalise
from speechmarkers.annotate.sound import Sound
from speechmarkers.languages import Language
from speechmarkers.records import FRAMES_PER_SECOND, Activity, Emissions, Kind, Passage, Span

BEAM = 5
_SHORTEST, _LONGEST = 2200, 3000
_MARGIN = 40
"""Frames of silence kept on each side of speech: enough for Whisper to hear that there was a pause."""
_CLEAR = 0.96
"""Under this acoustic confidence the beam is used at once."""
_AGREED = 0.94
"""Under this share of letters in common, the greedy reading is searched again with the beam."""
_RETRY_FRAMES = (1500, 500)
"""The longest window of each further try: the less Whisper hears at once, the less it skips."""


class Clean:
    def __init__(self, whisper: Whisper, language: Language) -> None:
        self.whisper = whisper
        self.language = language

    def __call__(self, span: Span, activity: Activity, emissions: Emissions) -> list[Passage]:
        hearing = Hearing(Sound(activity), emissions)
        keep = widen(hearing.speech, _MARGIN) & ~activity.other
        quiet = _quiet(hearing)
        passages = self._read(span, hearing, pack(keep, quiet, _SHORTEST, _LONGEST), first_try=True)
        tried = {(passage.start, passage.end) for passage in passages}
        for longest in _RETRY_FRAMES:
            windows = [
                window
                for skipped in self._skipped(hearing, passages)
                for window in pack(keep & skipped, quiet, longest // 2, longest)
                if (window[0], window[-1] + 1) not in tried
            ]
            if not windows or any(passage.language for passage in passages):
                break
            tried |= {(window[0], window[-1] + 1) for window in windows}
            again = self._read(span, hearing, windows, first_try=False)
            # Pressed on a mumble, Whisper writes "Thank you." That is no transcript.
            passages += [found for found in again if self._agreement(found.text, hearing, found) >= 0.35]
        return passages

    def _read(
        self, span: Span, hearing: Hearing, windows: list[np.ndarray], first_try: bool
    ) -> list[Passage]:
        passages = []
        for at in range(0, len(windows), self.whisper.batch):
            batch = windows[at : at + self.whisper.batch]
            places = [Passage(int(window[0]), int(window[-1]) + 1, "") for window in batch]
            encoded = self.whisper.encode([span.at(window) for window in batch])
            sure = [confidence(hearing.between(place.start, place.end)) >= _CLEAR for place in places]
            readings = self._decode(encoded, [row for row in range(len(batch)) if sure[row] and first_try], 1)
            weak = [
                row
                for row, place in enumerate(places)
                if row not in readings or self._agreement(readings[row][0].text, hearing, place) < _AGREED
            ]
            readings |= self._decode(encoded, weak, BEAM)
            for row, place in enumerate(places):
                # Of the beam's readings, the one most like what was heard; Whisper's own order breaks ties.
                texts = [found.text for found in readings[row]]
                best, *others = sorted(texts, key=lambda text: -self._agreement(text, hearing, place))
                doubted = first_try and not sure[row] and self._agreement(best, hearing, place) < 0.8
                language = self._other_language(encoded[row : row + 1]) if doubted else None
                passages.append(Passage(place.start, place.end, best, others, language))
        return passages

    def _decode(self, encoded: Any, rows: list[int], beam: int) -> dict[int, list[Hypothesis]]:
        found = self.whisper.decode(encoded[rows], self.language.code, beam) if rows else []
        return dict(zip(rows, found, strict=True))

    def _agreement(self, text: str, hearing: Hearing, place: Passage) -> float:
        heard = "".join(word.text for word in hearing.between(place.start, place.end))
        return Levenshtein.normalized_similarity(normalise(text, self.language).replace(" ", ""), heard)

    def _other_language(self, encoded: Any) -> str | None:
        """Whisper finds a language in jargon too. It counts only if Whisper can also read it with ease."""
        [probabilities] = self.whisper.languages(encoded)
        likeliest = max(probabilities, key=probabilities.__getitem__, default=self.language.code)
        if likeliest == self.language.code or probabilities[likeliest] < 0.6:
            return None
        [[reading]] = self.whisper.decode(encoded, likeliest, 1)
        words = reading.text.lower().split()
        varied = len(set(words)) >= max(3, len(words) / 2)
        return likeliest if varied and reading.log_prob > -0.7 * reading.tokens else None

    def _skipped(self, hearing: Hearing, passages: list[Passage]) -> list[np.ndarray]:
        """For each stretch of speech that has no clean words, its frames up to those on either side."""
        frames = np.arange(len(hearing.sound))
        times = hearing.sound.activity.start + (frames + 0.5) / FRAMES_PER_SECOND
        words = align(hearing, passages, self.language).words
        groups = [list(group) for _, group in groupby(words, key=lambda word: bool(word.written))]
        return [
            (times > (groups[at - 1][-1].end if at else 0))
            & (times < (groups[at + 1][0].start if at + 1 < len(groups) else np.inf))
            for at, group in enumerate(groups)
            if any(word.kind is Kind.UNINTELLIGIBLE for word in group)
        ]


def _quiet(hearing: Hearing) -> np.ndarray:
    """How good a place each frame is for a cut: best in the longest gap between words, at its quietest."""
    gaps = np.ones(len(hearing.sound), bool)
    for word in hearing.words:
        gaps[word.start : word.end] = False
    length = np.zeros(len(gaps))
    for start, end in runs(gaps):
        length[start:end] = end - start
    return length - uniform_filter1d(hearing.sound.level, 15)
