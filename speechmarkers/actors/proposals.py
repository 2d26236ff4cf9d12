"""Where a transcript is in doubt, and what else may have been said there."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rapidfuzz import fuzz, process

from speechmarkers.actors.judge import MOST_TOKENS, Forecast, Judge
from speechmarkers.annotate.edits import Edit, agreed, differences, edit
from speechmarkers.annotate.heard import Hearing
from speechmarkers.annotate.normalise import normalise, plain, written_words
from speechmarkers.config import Config

_VOCABULARY, _NEIGHBOURS, _SUGGESTIONS = 40_000, 4, 4


@dataclass
class Window:
    """At most 30 s of speech, while it is being corrected."""

    words: list[str]
    times: list[tuple[int, int]]
    encoded: Any
    readings: list[str]
    """Whisper's best five."""
    hearing: Hearing | None
    heard: list[str]
    before: list[str] = field(default_factory=list)
    rewritten: list[str] = field(default_factory=list)


class Proposer:
    def __init__(self, judge: Judge, config: Config) -> None:
        from wordfreq import top_n_list

        self.judge, self.language = judge, config.spoken
        listed = top_n_list(self.language.code, _VOCABULARY)
        self.vocabulary = [word for word in listed if word.replace("'", "").isalpha()]
        self.known = set(map(plain, self.vocabulary))
        self.terms = {normalise(term, self.language): term for term in config.corrector.terms}
        self.term_words = {word for term in self.terms for word in term.split()} - set(listed[:2000])

    def readings(self, window: Window) -> list[list[str]]:
        return [written_words(text, self.language, " ".join(window.heard)) for text in window.readings]

    def doubts(self, window: Window) -> np.ndarray:
        """The words on which the transcripts don't all agree, and those that may be one of the user's."""
        if len(self.judge.tokens(window.words)) > MOST_TOKENS:
            return np.zeros(len(window.words), bool)
        best, *others = self.readings(window)
        doubts = np.zeros(len(window.words), bool)
        for other in [best, *([window.heard] if window.hearing else others)]:
            for one in differences(window.words, other):
                doubts[one.start : one.end] = True
        for one in self.term_edits(window.words):
            doubts[one.start : one.end] = True
        # Whisper would rather write 1998 or Mr. than their words, so it is no judge of those.
        literal = set(map(plain, window.readings[0].replace("-", " ").split()))
        return doubts & ~(agreed(window.words, best) & [plain(word) not in literal for word in window.words])

    def candidates(self, window: Window, doubts: np.ndarray, forecast: Forecast) -> Iterator[Edit]:
        words = window.words
        yield from self.term_edits(words)
        for other in [*self.readings(window), window.rewritten]:
            yield from differences(words, other) if other else ()
        places = list(self._guesses(window, np.flatnonzero(doubts).tolist(), forecast))
        guesses = [
            *differences(words, window.heard),
            *filter(None, (edit(words, *place) for place in places)),
        ]
        present = self.known | set(map(plain, words))
        yield from (one for one in guesses if present.issuperset(map(plain, one.words)))

    def _guesses(
        self, window: Window, doubted: list[int], forecast: Forecast
    ) -> Iterator[tuple[int, int, list[str]]]:
        """What else Whisper would have begun there, and the words that are spelt most like what was heard."""
        for at in doubted:
            yield at, at + 1, []
            for token in np.argpartition(-forecast.next[at], _SUGGESTIONS)[:_SUGGESTIONS].tolist():
                if (word := self.judge.tokenizer.decode([token])).startswith(" ") and word.strip().isalpha():
                    yield from (
                        (at, end, [word.strip()]) for end in (at, at + 1, at + 2) if end <= len(window.words)
                    )
            for end in (at + 1, at + 2)[: len(window.words) - at]:
                spellings = {"".join(map(plain, window.words[at:end]))}
                if window.hearing:
                    heard = window.hearing.between(window.times[at][0], window.times[end - 1][1])
                    spellings.add("".join(word.text for word in heard))
                for spelling in sorted(spellings - {""}):
                    near = process.extract(
                        spelling, self.vocabulary, scorer=fuzz.ratio, limit=_NEIGHBOURS, score_cutoff=65
                    )
                    yield from ((at, end, [word]) for word, *_ in near)

    def term_edits(self, words: list[str]) -> Iterator[Edit]:
        for start in range(len(words) if self.terms else 0):
            for end in range(start + 1, min(start + 4, len(words)) + 1):
                said = " ".join(map(plain, words[start:end]))
                for term, *_ in process.extract(
                    said, list(self.terms), scorer=fuzz.ratio, limit=2, score_cutoff=60
                ):
                    if term not in said and (
                        one := edit(words, start, end, written_words(self.terms[term], self.language))
                    ):
                        yield one

    def terms_in(self, words: list[str] | tuple[str, ...]) -> int:
        return sum(plain(word) in self.term_words for word in words)

    def admissible(self, one: Edit, words: list[str]) -> bool:
        brought = set(map(plain, one.words)) - set(map(plain, words[one.start : one.end]))
        filled = any(map(self.language.filler.fullmatch, brought))
        return not filled and len(self.judge.tokens([*words[: one.start], *one.words])) <= MOST_TOKENS
