"""The clean transcript: Whisper, searching harder and trying again where the acoustic one disagrees."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from speechmarkers.actors.batching import Batches
from speechmarkers.actors.drafts import punctuated
from speechmarkers.actors.judge import letter_log_probs
from speechmarkers.actors.other_language import in_own_words, read_in_other_language
from speechmarkers.actors.whisper import Hypothesis, Whisper
from speechmarkers.actors.windows import Windows
from speechmarkers.annotate.align import align
from speechmarkers.annotate.floor import restrict
from speechmarkers.annotate.heard import Heard, Hearing, confidence
from speechmarkers.annotate.normalise import normalise, plain
from speechmarkers.annotate.sentences import ends_sentence
from speechmarkers.annotate.skipped import clearly_heard, frame_at, skipped, suspect_sentences
from speechmarkers.annotate.sound import Sound
from speechmarkers.dialogue import Floor
from speechmarkers.languages import Language
from speechmarkers.records import Activity, Emissions, Passage, Span, Word

BEAM = 5
_SHORTEST, _LONGEST = 2200, 3000
_RETRY_FRAMES = (1500, 500)
"""The longest window of each further try: the less Whisper hears at once, the less it skips."""
_CLEAR, _FAIR = 0.96, 0.88
"""Acoustic confidence. Under the first, the beam is used at once; over the second, it can be believed."""
_AGREED, _AT_ODDS, _GARBLED, _UNRELATED = 0.94, 0.8, 0.5, 0.35
"""Shares of letters that the two transcripts have in common."""
_GARBLED_LETTERS = 25
"""In a long window, this many differing letters may be a garbled sentence."""
_CLEARLY_BETTER = 0.15
"""What a retry must add to the agreement. It hears less context, so with no more than that it is worse."""

# These were chosen on the real-speech benchmark's `tune` part.
_ACOUSTIC_WEIGHT = 0.07
"""The weight of the CTC model's log-probability beside Whisper's, in choosing among a beam's readings."""
_DRAFT_MARGIN = 2.0
"""In clear speech, the CTC model's word is taken if its log-probability is this near Whisper's best."""
_FILLER_PROBABILITY = 0.015
"""Whisper learnt from texts without fillers, so a small probability already means that one was said."""


@dataclass
class _Progress:
    """A span while it is being read."""

    span: Span
    hearing: Hearing
    windows: Windows
    passages: list[Passage] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    """The passages as they were last aligned."""


_Window = tuple[_Progress, np.ndarray]


class Clean:
    def __init__(self, whisper: Whisper, language: Language) -> None:
        self.whisper = whisper
        self.language = language
        self.batches = Batches(whisper.batch)

    def __call__(self, spans: list[tuple[Span, Activity, Emissions, Floor | None]]) -> list[list[Passage]]:
        """The windows of all the spans share batches, and each is read by itself."""
        everything = []
        for span, activity, emissions, floor in spans:
            activity, emissions = restrict(activity, emissions, floor)
            hearing = Hearing(Sound(activity), emissions)
            everything.append(_Progress(span, hearing, Windows(hearing)))
        windows = [
            (one, window) for one in everything for window in one.windows.over(True, _SHORTEST, _LONGEST)
        ]
        for (one, _), passage in zip(
            windows, self.batches.map(partial(self._read, True), windows), strict=True
        ):
            one.passages.append(passage)
        changed = everything
        for longest in _RETRY_FRAMES:
            self._align(changed)
            windows = [(one, window) for one in everything for window in self._to_retry(one, longest)]
            changed = []
            for (one, _), passage in zip(
                windows, self.batches.map(partial(self._read, False), windows), strict=True
            ):
                if passage.language or self._improves(passage, one):
                    one.passages.append(passage)
                    if not changed or changed[-1] is not one:
                        changed.append(one)
        self._align(changed)
        return [one.passages + self._from_acoustic(one) for one in everything]

    def _align(self, spans: list[_Progress]) -> None:
        for one in spans:
            one.words = align(one.hearing, one.passages, self.language).words

    def _to_retry(self, one: _Progress, longest: int) -> list[np.ndarray]:
        wanted = skipped(one.words, one.hearing, self.language)
        if longest == _RETRY_FRAMES[0]:
            wanted |= self._garbled(one) | suspect_sentences(one.words, one.hearing, self.language)
        for passage in one.passages:
            if passage.language:
                wanted[passage.start : passage.end] = False
        return one.windows.over(wanted, longest // 2, longest)

    def _read(self, first_try: bool, batch: list[_Window]) -> list[Passage]:
        places = [(one.hearing, Passage(int(window[0]), int(window[-1]) + 1, "")) for one, window in batch]
        encoded = self.whisper.encode([one.hearing.sound.levelled(one.span, window) for one, window in batch])
        heard = [hearing.between(place.start, place.end) for hearing, place in places]
        easy = [row for row in range(len(batch)) if first_try and confidence(heard[row]) >= _CLEAR]
        drafts = [punctuated(heard[row]) for row in easy]
        readings = self._decode(encoded, easy, 1, drafts=drafts, draft_margin=_DRAFT_MARGIN)
        weak = [
            row
            for row in range(len(batch))
            if row not in readings or self._agreement(readings[row][0].text, heard[row]) < _AGREED
        ]
        readings |= self._decode(encoded, weak, BEAM)
        return [self._passage(readings[row], encoded[row], *place) for row, place in enumerate(places)]

    def _decode(
        self, encoded: Any, rows: list[int], beam: int, **options: Any
    ) -> dict[int, list[Hypothesis]]:
        if not rows:
            return {}
        code, fillers = self.language.code, self.language.usual_fillers
        found = self.whisper.decode([encoded[row] for row in rows], code, beam, fillers=fillers, **options)
        return dict(zip(rows, found, strict=True))

    def _passage(self, readings: list[Hypothesis], encoded: Any, hearing: Hearing, place: Passage) -> Passage:
        best, *others = self._ranked(readings, hearing, place)
        agreement = self._agreement(best.text, hearing.between(place.start, place.end))
        # Whisper translates some speech in another language, and writes some down as it is.
        if agreement < _AT_ODDS or not in_own_words(best.text, self.language):
            foreign = read_in_other_language(self.whisper, encoded, best, self.language)
            if foreign:
                code, text = foreign
                return Passage(place.start, place.end, text, language=code)
        return Passage(place.start, place.end, self._with_fillers(best), [other.text for other in others])

    def _ranked(self, readings: list[Hypothesis], hearing: Hearing, place: Passage) -> list[Hypothesis]:
        """Likeliest first, by both models."""
        if len(readings) == 1:
            return readings
        texts = [normalise(reading.text, self.language).split() for reading in readings]
        acoustic = letter_log_probs(hearing.emissions, place.start, place.end, texts)
        scores = np.array([reading.log_prob for reading in readings]) + _ACOUSTIC_WEIGHT * acoustic
        return [readings[at] for at in np.argsort(-scores, kind="stable")]

    def _with_fillers(self, reading: Hypothesis) -> str:
        """The text, with a filler wherever Whisper came near to writing one. Alignment checks each."""
        words = reading.text.split()
        if len(reading.fillers) != len(words) + 1:
            return reading.text
        for at, probabilities in reversed(list(enumerate(reading.fillers))):
            written = any(
                self.language.filler.fullmatch(plain(word)) for word in words[max(at - 1, 0) : at + 1]
            )
            if sum(probabilities.values()) >= _FILLER_PROBABILITY and not written:
                words.insert(at, max(probabilities, key=probabilities.__getitem__))
        return " ".join(words)

    def _agreement(self, text: str, heard: list[Heard]) -> float:
        letters = normalise(text, self.language).replace(" ", "")
        return Levenshtein.normalized_similarity(letters, "".join(word.text for word in heard))

    def _garbled(self, one: _Progress) -> np.ndarray:
        """The frames of windows that the acoustic model heard well, and Whisper read as something else."""
        garbled = np.zeros(len(one.hearing.sound), bool)
        for passage in one.passages:
            heard = one.hearing.between(passage.start, passage.end)
            agreement = self._agreement(passage.text, heard)
            differing = (1 - agreement) * sum(len(word.text) for word in heard)
            at_odds = agreement < _GARBLED or (agreement < _AT_ODDS and differing >= _GARBLED_LETTERS)
            if at_odds and confidence(heard) >= _FAIR:
                garbled[passage.start : passage.end] = True
        return garbled

    def _improves(self, passage: Passage, one: _Progress) -> bool:
        """Pressed on a mumble, Whisper writes "Thank you." That is no transcript."""
        there = [
            word for word in one.words if passage.start <= frame_at(word.start, one.hearing) < passage.end
        ]
        heard = one.hearing.between(passage.start, passage.end)
        before = self._agreement(" ".join(word.text for word in there if word.written), heard)
        return self._agreement(passage.text, heard) > max(before + _CLEARLY_BETTER, _UNRELATED)

    def _from_acoustic(self, one: _Progress) -> list[Passage]:
        """Words that Whisper skipped in every try, where the acoustic model is sure of them."""
        passages = []
        for run in clearly_heard(one.words, one.hearing, self.language):
            following = one.hearing.between(run[-1].end, len(one.hearing.sound))[:1]
            text = " ".join(punctuated(run + following).split()[: len(run)])
            earlier = (
                word for word in reversed(one.words) if frame_at(word.end, one.hearing) <= run[0].start
            )
            before = next((word for word in earlier if word.written), None)
            if before is None or ends_sentence(before, None):
                text = text[0].upper() + text[1:]
            passages.append(Passage(run[0].start, run[-1].end, text))
        return passages
