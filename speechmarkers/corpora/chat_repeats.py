"""Repetitions that a transcriber wrote out without CHAT's code for them."""

from dataclasses import replace
from itertools import groupby

from speechmarkers.annotate.repetitions import mark_repetitions
from speechmarkers.dialogue import Token
from speechmarkers.languages import Language
from speechmarkers.records import Kind, Word


def mark_uncoded(
    tokens: list[Token], compounded: set[int], uses_code: bool, language: Language
) -> list[Token]:
    """Finds them as in a recognised transcript. The tokens at `compounded` are no repeats: "bye-bye".

    A transcriber who `uses_code` elsewhere leaves it off on purpose, for emphasis ("big big dog"). Then only
    words that nobody repeats for emphasis are marked ("I I", "the the").
    """
    places = [at for at, token in enumerate(tokens) if token.kind is Kind.WORD and at not in compounded]
    words = [Word(tokens[at].text, 0, 0, written=tokens[at].written) for at in places]
    if len({word.text for word in words}) == len(words):
        return tokens
    marked = list(tokens)
    found = zip(places, mark_repetitions(words, language), strict=True)
    for kind, group in groupby(found, key=lambda one: one[1].kind):
        run = [at for at, _ in group]
        may_be_emphasis = any(
            tokens[at].text not in language.leading or tokens[at].text in language.doubles for at in run
        )
        if kind is Kind.REPETITION and not (uses_code and may_be_emphasis):
            for at in run:
                marked[at] = replace(tokens[at], kind=Kind.REPETITION)
    return marked
