"""The default corrector. Many sources propose edits, and one stands only if the audio supports it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.ndimage import distance_transform_edt

from speechmarkers.actors.judge import Forecast, Judge, letter_log_probs
from speechmarkers.actors.llms import Chat, Llm
from speechmarkers.actors.proposals import Proposer, Window
from speechmarkers.actors.rewriter import bracketed, chat
from speechmarkers.annotate import edits
from speechmarkers.annotate.edits import Edit, Evidence, agreed, differences
from speechmarkers.annotate.floor import restrict
from speechmarkers.annotate.frames import pack, widen
from speechmarkers.annotate.heard import Hearing
from speechmarkers.annotate.normalise import plain, written_words
from speechmarkers.annotate.sound import Sound
from speechmarkers.config import Config
from speechmarkers.dialogue import Floor
from speechmarkers.records import (
    FRAMES_PER_SECOND,
    Activity,
    Annotation,
    Corrected,
    Emissions,
    Kind,
    Sentence,
    Span,
    Word,
)

_FOR_WHISPER, _FOR_LLM = 0.7, 0.4
"""Edits for each word that the dearer models judge, the most promising first."""
_HOPELESS = -6.0
_MANY = 0.15
"""A share of the words."""
_AFTER, _CONTEXT = 2, 25
"""Words after an edit that are judged with it, and words of the neighbouring sentences."""
_DISFLUENT = (Kind.FILLER, Kind.REPETITION, Kind.FRAGMENT)


class Checker:
    def __init__(self, llm: Llm, judge: Judge, config: Config) -> None:
        self.llm, self.judge, self.config, self.language = llm, judge, config, config.spoken
        self.proposer = Proposer(judge, config)

    def __call__(
        self,
        span: Span,
        activity: Activity,
        emissions: Emissions | None,
        annotation: Annotation,
        floor: Floor | None,
    ) -> Corrected:
        if emissions:
            activity, emissions = restrict(activity, emissions, floor)
        windows = list(self._windows(span, Sound(activity), emissions, annotation.words))
        doubted = [at for at, window in enumerate(windows) if self.proposer.doubts(window).any()]
        longest = max((len(self.judge.tokens(window.words)) for window in windows), default=0)
        replies = self.llm.replies([self._request(windows, at) for at in doubted], longest * 3 // 2 + 10)
        for at, reply in zip(doubted, replies, strict=True):
            window = windows[at]
            window.rewritten = written_words(bracketed(reply) or reply or "", self.language)
            window.before = windows[at - 1].words[-_CONTEXT:] if at else []
            self._start_from_the_likeliest(window)
            for _ in range(2):
                upheld = edits.upheld(self.weigh(window))
                window.words, window.times = edits.applied(window.words, window.times, upheld)
                # Among many errors each hides its neighbours, so it pays to look again.
                if sum(one.end - one.start for one in upheld) < _MANY * len(window.words):
                    break
        words = [Word(plain(word), 0, 0, written=word) for window in windows for word in window.words]
        return Corrected(Sentence(words).text, replies.count(None))

    def _windows(
        self, span: Span, sound: Sound, emissions: Emissions | None, tokens: list[Word]
    ) -> Iterator[Window]:
        """The disfluencies are cut out of the sound, as they are out of the text."""
        times = [(_frame(token.start, span), _frame(token.end, span)) for token in tokens]
        spoken, cut = np.zeros((2, len(sound)), bool)
        for token, (start, end) in zip(tokens, times, strict=True):
            (cut if token.kind in _DISFLUENT else spoken)[start : max(end, start + 1)] = True
        keep = widen(spoken | sound.vocal, 40) & ~sound.activity.other & ~cut | spoken
        hearing = None
        if emissions:
            rows = keep[emissions.frames]
            kept = replace(emissions, log_probs=emissions.log_probs[rows], frames=emissions.frames[rows])
            hearing = Hearing(sound, kept)
        clean = [at for at, token in enumerate(tokens) if token.kind is Kind.WORD]
        windows = pack(keep, distance_transform_edt(~spoken) - sound.level / 20, 2000, 3000)
        owners = np.searchsorted([frames[0] for frames in windows[1:]], [sum(times[at]) / 2 for at in clean])
        for number, frames in enumerate(windows):
            if not (own := [at for at, owner in zip(clean, owners, strict=True) if owner == number]):
                continue
            encoded = self.judge.whisper.encode([sound.levelled(span, frames)])
            [found] = self.judge.whisper.decode(encoded, self.language.code, 5)
            heard = [word.text for word in hearing.between(frames[0], frames[-1])] if hearing else []
            words = [tokens[at].written for at in own]
            if edits.is_bare(" ".join(words)):
                words = edits.restyled(words, written_words(found[0].text, self.language))
            yield Window(
                words, [times[at] for at in own], encoded, [one.text for one in found], hearing, heard
            )

    def _request(self, windows: list[Window], at: int) -> Chat:
        window = windows[at]
        others = {
            " ".join(one.words): None
            for reading in self.proposer.readings(window)
            for one in differences(window.words, reading)
        }
        notes = {
            "Said before": " ".join(windows[at - 1].words[-_CONTEXT:]) if at else "",
            "Said after": " ".join(windows[at + 1].words[:_CONTEXT]) if at + 1 < len(windows) else "",
            "How it sounded": " ".join(window.heard),
            "Other words that may have been said": "; ".join(list(others)[:12]),
            "Names and terms": ", ".join(
                dict.fromkeys(" ".join(one.words) for one in self.proposer.term_edits(window.words))
            ),
        }
        return chat(self.config, " ".join(window.words), notes)

    def _start_from_the_likeliest(self, window: Window) -> None:
        """Among many errors no single one can be judged, so first Whisper's readings are, each as a whole."""
        words = window.words
        wholes = [
            one
            for reading in self.proposer.readings(window)
            if reading and self.proposer.admissible(one := Edit(0, len(words), tuple(reading)), words)
        ]
        if not wholes or agreed(words, wholes[0].words).mean() > 1 - _MANY:
            return
        found = {
            one: Evidence(0, letters, added=len(one.words) - len(words))
            for one, letters in self._by_letters(window, wholes)
        }
        for one in edits.upheld(self._by_llm(window, self._by_whisper(window, found))):
            window.words, window.times = list(one.words), edits.retimed(words, window.times, one.words)

    def weigh(self, window: Window) -> dict[Edit, Evidence]:
        """The cheapest model hears every edit, and each dearer one only the most promising."""
        words, doubts = window.words, self.proposer.doubts(window)
        if not doubts.any():
            return {}
        forecast = self.judge.forecast(window.encoded, words)
        proposed = {one.sense for one in differences(words, window.rewritten)}
        candidates = {
            one.sense: one
            for one in reversed(list(self.proposer.candidates(window, doubts, forecast)))
            if doubts[one.start : one.end].any() and self.proposer.admissible(one, words)
        }
        found = {
            one: Evidence(
                self._at_best(one, words, forecast),
                letters,
                added=len(one.words) - one.end + one.start,
                proposed=one.sense in proposed,
                terms=self.proposer.terms_in(one.words) - self.proposer.terms_in(words[one.start : one.end]),
            )
            for one, letters in self._by_letters(window, list(candidates.values()))
        }
        found = self._by_whisper(window, _promising(found, _FOR_WHISPER * len(words)))
        return self._by_llm(window, _promising(found, _FOR_LLM * len(words)))

    def _by_whisper(self, window: Window, found: dict[Edit, Evidence]) -> dict[Edit, Evidence]:
        words = window.words
        texts = [(text, one.end + _AFTER > len(words)) for one in found for text in _both(words, one)]
        gains = _gains(self.judge.log_probs(window.encoded, texts)) if found else []
        return {one: replace(found[one], whisper=gain) for one, gain in zip(found, gains, strict=True)}

    def _by_llm(self, window: Window, found: dict[Edit, Evidence]) -> dict[Edit, Evidence]:
        texts = [" ".join(window.before + text) for one in found for text in _both(window.words, one)]
        if not (told := texts and self.llm.log_probs(texts)):
            return found
        return {
            one: replace(found[one], language=gain) for one, gain in zip(found, _gains(told), strict=True)
        }

    def _at_best(self, one: Edit, words: list[str], forecast: Forecast) -> float:
        """A bound on Whisper's gain: the first new token is judged, and all else is taken as certain."""
        new = [*one.words, *words[one.end : one.end + 1]]
        same = int(len(new) > 1 and new[0] == words[one.start])
        first = forecast.next[one.start + same, self.judge.tokens(new[same : same + 1])[0]]
        return float(first - forecast.words[one.start + same : one.end + 1].sum())

    def _by_letters(self, window: Window, candidates: list[Edit]) -> Iterator[tuple[Edit, float]]:
        by_place = defaultdict(list)
        for one in candidates:
            by_place[one.start, one.end].append(one)
        for (start, end), alike in by_place.items():
            first, last = max(start - 2, 0), min(end + 2, len(window.words))
            before, after = window.words[first:start], window.words[end:last]
            texts = [window.words[first:last], *([*before, *one.words, *after] for one in alike)]
            # At a window's edge, a word that is missing lies beyond the first or the last.
            frames = window.times[first][0] - 50 * (not first), window.times[last - 1][1] + 50 * (not after)
            found = (
                letter_log_probs(window.hearing.emissions, *frames, texts)
                if window.hearing
                else np.zeros(len(texts))
            )
            yield from zip(alike, (found[1:] - found[0]).tolist(), strict=True)


def _frame(seconds: float, span: Span) -> int:
    return round((seconds - span.start) * FRAMES_PER_SECOND)


def _promising(found: dict[Edit, Evidence], count: float) -> dict[Edit, Evidence]:
    """No place may take up all the room."""
    ranked = sorted(
        (one for one in found if found[one].support > _HOPELESS), key=lambda one: -found[one].support
    )
    rank = {one: sum(other.start == one.start for other in ranked[:at]) for at, one in enumerate(ranked)}
    ranked.sort(key=lambda one: rank[one] - found[one].support / 3)
    return {one: found[one] for one in ranked[: round(count) + 4]}


def _both(words: list[str], one: Edit) -> list[list[str]]:
    """The words up to a little after an edit, with it and without."""
    return [[*words[: one.start], *one.words, *words[one.end : one.end + _AFTER]], words[: one.end + _AFTER]]


def _gains(log_probs: list[float]) -> list[float]:
    return [new - old for new, old in zip(log_probs[::2], log_probs[1::2], strict=True)]
