"""The clean transcript: Whisper, searching harder and trying again where the acoustic one disagrees."""

from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.ndimage import uniform_filter1d

from speechmarkers.actors.batching import Batches
from speechmarkers.actors.drafts import punctuated
from speechmarkers.actors.whisper import Hypothesis, Whisper
from speechmarkers.annotate.align import align
from speechmarkers.annotate.floor import restrict
from speechmarkers.annotate.frames import pack, runs, widen
from speechmarkers.annotate.heard import Hearing, confidence
from speechmarkers.annotate.normalise import normalise
from speechmarkers.annotate.sound import Sound
from speechmarkers.dialogue import Floor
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


@dataclass
class _Listening:
    """A span while it is being read."""

    span: Span
    hearing: Hearing
    passages: list[Passage] = field(default_factory=list)
    tried: set[tuple[int, int]] = field(default_factory=set)
    words: list[Word] = field(default_factory=list)

    def windows(self, wanted: np.ndarray | bool, shortest: int, longest: int) -> "list[_Window]":
        """Over the wanted speech, and none that was tried before."""
        keep = widen(self.hearing.speech, _MARGIN) & ~self.hearing.sound.activity.other
        wanted, quiet, frames = keep & wanted, _quiet(self.hearing), np.arange(len(keep))
        found = [
            window
            for start, end in runs(wanted | ~keep)
            for window in pack(wanted & (frames >= start) & (frames < end), quiet, shortest, longest)
            if (window[0], window[-1] + 1) not in self.tried
        ]
        self.tried |= {(window[0], window[-1] + 1) for window in found}
        return [(self, window) for window in found]


_Window = tuple[_Listening, np.ndarray]


class Clean:
    def __init__(self, whisper: Whisper, language: Language) -> None:
        self.whisper = whisper
        self.language = language
        self.batches = Batches(whisper.batch)

    def __call__(self, spans: list[tuple[Span, Activity, Emissions, Floor | None]]) -> list[list[Passage]]:
        """The windows of all the spans share batches, and each is read by itself."""
        listenings = []
        for span, activity, emissions, floor in spans:
            activity, emissions = restrict(activity, emissions, floor)
            listenings.append(_Listening(span, Hearing(Sound(activity), emissions)))
        windows = [window for one in listenings for window in one.windows(True, _SHORTEST, _LONGEST)]
        for (one, _), passage in zip(
            windows, self.batches.map(partial(self._read, True), windows), strict=True
        ):
            one.passages.append(passage)
        doubted = listenings
        for longest in _RETRY_FRAMES:
            windows = [window for one in doubted for window in self._again(one, longest)]
            for (one, _), passage in zip(
                windows, self.batches.map(partial(self._read, False), windows), strict=True
            ):
                one.passages += [passage] * self._improves(passage, one.words, one.hearing)
            doubted = [one for one in doubted if any(owner is one for owner, _ in windows)]
        return [one.passages for one in listenings]

    def _again(self, one: _Listening, longest: int) -> list[_Window]:
        one.words = align(one.hearing, one.passages, self.language).words
        wanted = _skipped(one.words, one.hearing)
        if longest == _RETRY_FRAMES[0]:
            wanted |= self._garbled(one.hearing, one.passages)
        return one.windows(wanted & ~_foreign(one.passages, len(wanted)), longest // 2, longest)

    def _read(self, first_try: bool, batch: list[_Window]) -> list[Passage]:
        places = [(one.hearing, Passage(int(window[0]), int(window[-1]) + 1, "")) for one, window in batch]
        encoded = self.whisper.encode([one.span.at(window) for one, window in batch])
        heard = [hearing.between(place.start, place.end) for hearing, place in places]
        easy = [row for row in range(len(batch)) if first_try and confidence(heard[row]) >= _CLEAR]
        readings = self._decode(encoded, easy, 1, drafts=[punctuated(heard[row]) for row in easy])
        weak = [
            row
            for row, place in enumerate(places)
            if row not in readings or self._agreement(readings[row][0].text, *place) < _AGREED
        ]
        readings |= self._decode(encoded, weak, BEAM, prompt=self.language.hesitant_prompt)
        passages = []
        for row, (hearing, place) in enumerate(places):
            # Of the beam's readings, the one most like what was heard; Whisper's own order breaks ties.
            agreement = {found.text: self._agreement(found.text, hearing, place) for found in readings[row]}
            best, *others = sorted((found.text for found in readings[row]), key=lambda text: -agreement[text])
            language = (
                self._other_language(encoded[row : row + 1])
                if first_try and agreement[best] < _AT_ODDS
                else None
            )
            passages.append(Passage(place.start, place.end, best, others, language))
        return passages

    def _decode(
        self, encoded: Any, rows: list[int], beam: int, **options: Any
    ) -> dict[int, list[Hypothesis]]:
        found = (
            self.whisper.decode([encoded[row] for row in rows], self.language.code, beam, **options)
            if rows
            else []
        )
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
        return likeliest if varied and reading.log_prob > -0.7 * len(reading.tokens) else None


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
