"""Which tokens Whisper's decoder reads next, and what is made of its answers.

A search is a generator for one window. It yields the same number of tokens each time, with the slots of the
text that each ends, and is sent the likeliest tokens to follow each. Its return value is its readings.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from itertools import count

DRAFT = 7
"""Guessed tokens in each pass. More would seldom all be right, and on a CPU each has its price."""

Asked = list[tuple[int, list[int]]]
Answer = list[tuple[int, float]]
Answers = list[Answer]


@dataclass(frozen=True)
class Text:
    tokens: list[int] = field(default_factory=list)
    log_prob: float = 0
    slots: list[int] = field(default_factory=list)
    """Of all that was read before its last token, the opening included."""


Search = Generator[Asked, Answers, list[Text]]


def greedy(
    opening: list[int],
    end: int,
    most: int,
    guess: Callable[[list[int]], list[int]] | None,
    choose: Callable[[Answer, int], tuple[int, float]] = lambda answer, _: answer[0],
) -> Search:
    """One token at a time, which `choose` picks from the answer, knowing the guess.

    By default it is the likeliest. Then a right guess saves a pass, and a wrong one changes nothing.
    """
    text = Text(slots=list(range(len(opening) - 1)))
    for free in count(len(text.slots), 1 + DRAFT * bool(guess)):
        guesses = (guess(text.tokens) + [end] * (DRAFT + 1))[: DRAFT + 1] if guess else [end]
        read = [(text.tokens or opening)[-1], *guesses[:-1]]
        paths = [[*text.slots, *range(free, free + at + 1)] for at in range(len(read))]
        answers = yield list(zip(read, paths, strict=True))
        for answer, slots, guessed in zip(answers, paths, guesses, strict=True):
            token, log_prob = choose(answer, guessed)
            text = Text(text.tokens + [token] * (token != end), text.log_prob + log_prob, slots)
            if token == end or len(text.tokens) == most:
                return [text]
            if token != guessed:
                break
    raise AssertionError


def beam(opening: list[int], end: int, most: int, width: int, no_repeats_of: int = 0) -> Search:
    """The `width` best texts by their log-probability a token, best first.

    The search goes on while its likeliest text is unfinished, so early endings can't crowd that text out.
    """
    live, ended = [Text(slots=list(range(len(opening) - 1)))], []
    for free in count(len(opening) - 1, width):
        asked = [((text.tokens or opening)[-1], [*text.slots, free + at]) for at, text in enumerate(live)]
        answers = yield asked + asked[:1] * (width - len(live))
        longer = [
            Text([*text.tokens, token], text.log_prob + log_prob, slots)
            for text, (_, slots), answer in zip(live, asked, answers, strict=False)
            for token, log_prob in answer
        ]
        longer.sort(key=lambda text: -text.log_prob)
        longer = [text for text in longer[: 4 * width] if not _repeats(text.tokens, no_repeats_of)] or longer
        ended += [replace(text, tokens=text.tokens[:-1]) for text in longer[:width] if text.tokens[-1] == end]
        live = [text for text in longer if text.tokens[-1] != end][:width]
        if live and len(live[0].tokens) == most:
            ended, live = ended + live, []
        if not live or (len(ended) >= width and live[0].log_prob <= max(text.log_prob for text in ended)):
            break
    return sorted(ended, key=lambda text: -text.log_prob / max(len(text.tokens), 1))[:width]


def _repeats(tokens: list[int], size: int) -> bool:
    return bool(size) and any(tokens[at : at + size] == tokens[-size:] for at in range(len(tokens) - size))
