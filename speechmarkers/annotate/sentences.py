"""Sentences: by Whisper's punctuation, by long silences, and by the pauses where it gave none."""

import itertools
import re
from dataclasses import replace

from speechmarkers.languages import Language
from speechmarkers.records import Kind, Word

LONGEST = 80
LONGEST_UNPUNCTUATED = 35
LONG_SILENCE = 3.0
"""Seconds. Whisper hears little of it, and would make one fluent sentence of the answers on either side."""
_SHORTEST_PART = 4
_FULL_STOP = re.compile(r"[.?!…]\W*$")


def has_full_stop(written: str) -> bool:
    return bool(_FULL_STOP.search(written))


def ends_sentence(word: Word, following: Word | None) -> bool:
    if not has_full_stop(word.written):
        return False
    # Whisper writes a hesitation as dots, and goes on in lower case.
    trails_off = word.written.endswith(("..", "…"))
    return not (trails_off and following and (following.written[:1].islower() or following.text == "i"))


def mend_punctuation(tokens: list[Word]) -> list[Word]:
    """Leaves the words as Whisper would have written them without the disfluencies between."""
    mended = list(tokens)
    last: int | None = None
    opens = False
    for at, token in enumerate(tokens):
        if token.kind is Kind.WORD:
            if opens:
                mended[at] = replace(token, written=token.written[:1].upper() + token.written[1:])
            last, opens = at, False
        elif token.written and (last is None or ends_sentence(mended[last], token)):
            opens = opens or token.written[:1].isupper()
        elif token.written and last is not None and token.kind is not Kind.REPETITION:
            stop = token.written[-1] if re.search(r"\w[.?!]$", token.written) else ""
            mended[last] = replace(mended[last], written=mended[last].written.rstrip(",") + stop)
    return mended


def stop_at_silences(tokens: list[Word], language: Language) -> list[Word]:
    stopped = list(tokens)
    for at, following in itertools.pairwise(at for at, one in enumerate(tokens) if one.kind is Kind.WORD):
        silence = max(b.start - a.end for a, b in itertools.pairwise(tokens[at : following + 1]))
        word, opening = stopped[at], tokens[following]
        if silence >= LONG_SILENCE and word.text not in language.leading and not ends_sentence(word, opening):
            stopped[at] = replace(word, written=word.written.rstrip(",;:.…—-") + ".")
            stopped[following] = replace(opening, written=opening.written[:1].upper() + opening.written[1:])
    return stopped


def split_sentences(tokens: list[Word]) -> list[list[Word]]:
    """Disfluencies go with the sentence that follows them, or at the end with the last."""
    places = [at for at, token in enumerate(tokens) if token.kind is Kind.WORD]
    words = [tokens[at] for at in places]
    stops = [
        count
        for count, (word, following) in enumerate(itertools.pairwise(words), start=1)
        if ends_sentence(word, following)
    ]
    gaps = [tokens[after].start - tokens[at].end for at, after in itertools.pairwise(places)]
    pending = list(zip([0, *stops], [*stops, len(words)], strict=True))
    while pending:
        first, last = pending.pop()
        if _too_long(words[first:last]):
            # Within reach of the start, so that even gaps can't make a long search for every cut.
            reach = range(first + _SHORTEST_PART, min(last - _SHORTEST_PART, first + LONGEST) + 1)
            middle = (reach.start + reach.stop) / 2
            cut = max(reach, key=lambda at: (round(gaps[at - 1], 1), -abs(at - middle)))
            stops.append(cut)
            pending += [(first, cut), (cut, last)]
    cuts = [places[stop - 1] + 1 for stop in sorted(stops)]
    return [tokens[start:end] for start, end in zip([0, *cuts], [*cuts, len(tokens)], strict=True) if tokens]


def _too_long(words: list[Word]) -> bool:
    if len(words) > LONGEST:
        return True
    bare = 0
    for word in words[:-1]:
        bare = 0 if word.written.endswith((",", ";", ":", "—")) else bare + 1
        if bare >= LONGEST_UNPUNCTUATED:
            return True
    return False
