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
from speechmarkers.records import FRAMES_PER_SECOND, Activity, Emissions, Kind, Passage, Span, Word

BEAM = 5
_SHORTEST, _LONGEST = 2200, 3000
_MARGIN = 40
"""Frames of silence kept on each side of speech: enough for Whisper to hear that there was a pause."""
_CLEAR, _FAIR = 0.96, 0.88
"""Acoustic confidence. Under the first, the beam is used at once; over the second, it can be believed."""
_AGREED, _AT_ODDS, _UNRELATED = 0.94, 0.8, 0.35
"""Shares of letters that the two transcripts have in common."""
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
        garbled = self._garbled(hearing, passages)
        for longest in _RETRY_FRAMES:
            words = align(hearing, passages, self.language).words
            again = keep & (garbled | _skipped(words, hearing)) & ~_foreign(passages, len(keep))
            frames = np.arange(len(keep))
            windows = [
                window
                for start, end in runs(again | ~keep)
                for window in pack(again & (frames >= start) & (frames < end), quiet, longest // 2, longest)
                if (window[0], window[-1] + 1) not in tried
            ]
            if not windows:
                break
            tried |= {(window[0], window[-1] + 1) for window in windows}
            found = self._read(span, hearing, windows, first_try=False)
            passages += [passage for passage in found if self._improves(passage, words, hearing)]
            garbled[:] = False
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
                doubted = first_try and self._agreement(best, hearing, place) < _AT_ODDS
                language = self._other_language(encoded[row : row + 1]) if doubted else None
                passages.append(Passage(place.start, place.end, best, others, language))
        return passages

    def _decode(self, encoded: Any, rows: list[int], beam: int) -> dict[int, list[Hypothesis]]:
        prompt = self.language.hesitant_prompt if beam > 1 else ""
        found = self.whisper.decode(encoded[rows], self.language.code, beam, prompt) if rows else []
        return dict(zip(rows, found, strict=True))

    def _agreement(self, text: str, hearing: Hearing, place: Passage) -> float:
        heard = "".join(word.text for word in hearing.between(place.start, place.end))
        return Levenshtein.normalized_similarity(normalise(text, self.language).replace(" ", ""), heard)

    def _garbled(self, hearing: Hearing, passages: list[Passage]) -> np.ndarray:
        """The frames of windows that the acoustic model heard well, and Whisper read as something else."""
        garbled = np.zeros(len(hearing.sound), bool)
        for passage in passages:
            believed = confidence(hearing.between(passage.start, passage.end)) >= _FAIR
            at_odds = self._agreement(passage.text, hearing, passage) < _AT_ODDS
            garbled[passage.start : passage.end] = believed and at_odds
        return garbled

    def _improves(self, passage: Passage, words: list[Word], hearing: Hearing) -> bool:
        """Pressed on a mumble, Whisper writes "Thank you." That is no transcript."""
        there = [word for word in words if passage.start <= _frame(word.start, hearing) < passage.end]
        before = self._agreement(" ".join(word.text for word in there if word.written), hearing, passage)
        return self._agreement(passage.text, hearing, passage) > max(before, _UNRELATED)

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


def _frame(seconds: float, hearing: Hearing) -> int:
    return round((seconds - hearing.sound.activity.start) * FRAMES_PER_SECOND)


def _skipped(words: list[Word], hearing: Hearing) -> np.ndarray:
    """The frames of speech that has no clean words, up to the clean words on either side."""
    skipped = np.zeros(len(hearing.sound), bool)
    groups = [list(group) for _, group in groupby(words, key=lambda word: bool(word.written))]
    for at, group in enumerate(groups):
        if any(word.kind is Kind.UNINTELLIGIBLE for word in group):
            start = _frame(groups[at - 1][-1].end, hearing) if at else 0
            end = _frame(groups[at + 1][0].start, hearing) if at + 1 < len(groups) else None
            skipped[start:end] = True
    return skipped


def _foreign(passages: list[Passage], size: int) -> np.ndarray:
    foreign = np.zeros(size, bool)
    for passage in passages:
        foreign[passage.start : passage.end] |= bool(passage.language)
    return foreign


def _quiet(hearing: Hearing) -> np.ndarray:
    """How good a place each frame is for a cut: best in the longest gap between words, at its quietest."""
    length = np.zeros(len(hearing.sound))
    for start, end in runs(~hearing.cover(hearing.words)):
        length[start:end] = end - start
    return length - uniform_filter1d(hearing.sound.level, 15)
