"""Words of a person's text for which the recording has no sound, such as a sentence that a reader skipped."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from rapidfuzz.distance import Indel

from speechmarkers.annotate.heard import Hearing
from speechmarkers.annotate.matching import after_silence
from speechmarkers.annotate.pairing import pair
from speechmarkers.annotate.sentences import has_full_stop
from speechmarkers.dialogue import Token

_ANCHOR_WORDS = 3
"""So many words in a row that were heard just as they are written fix their place in the recording."""
_MOST_PAIRS = 4_000_000
"""Pairing takes memory by the product of its two sides, so a longer stretch with no anchor stays as it is."""
_ALIKE = 0.5
_FEWEST_UNSAID = 3
"""A word or two may have been swallowed, and still have been heard by the transcriber."""
_LEAST_FRAMES_A_LETTER = 2.5
"""40 letters a second, about three times the usual speed."""


def without_unsaid(tokens: list[Token], hearing: Hearing) -> list[Token]:
    """Unclear words stay, however little the acoustic model made of them, if there is sound for them."""
    unsaid = {
        at
        for written, heard in _between_anchors(tokens, hearing)
        for at in _unsaid(tokens, written, heard, hearing)
    }
    kept: list[Token] = []
    for at, token in enumerate(tokens):
        if at not in unsaid:
            kept.append(token)
        elif kept and has_full_stop(token.written) and not has_full_stop(kept[-1].written):
            kept[-1] = replace(kept[-1], written=kept[-1].written.rstrip(",;:") + ".")
    return kept


def _between_anchors(tokens: list[Token], hearing: Hearing) -> Iterator[tuple[range, range]]:
    """The places of written and heard words in each stretch on which the two don't plainly agree."""
    shared = Indel.opcodes([token.text for token in tokens], [word.text for word in hearing.words])
    anchors = [(one.a, one.b, one.size) for one in shared.as_matching_blocks() if one.size >= _ANCHOR_WORDS]
    edges = [(0, 0, 0), *anchors, (len(tokens), len(hearing.words), 0)]
    for (written, heard, size), (next_written, next_heard, _) in pairwise(edges):
        yield range(written + size, next_written), range(heard + size, next_heard)


def _unsaid(tokens: list[Token], written: range, heard: range, hearing: Hearing) -> Iterator[int]:
    if len(written) < _FEWEST_UNSAID or len(written) * len(heard) > _MOST_PAIRS:
        return
    texts, sounds = [tokens[at].text for at in written], [hearing.words[at] for at in heard]
    pairs = pair(texts, [sound.text for sound in sounds], after_silence(sounds), [False] * len(texts))
    passed = heard.start
    for alike, group in groupby(pairs, key=lambda found: found.likeness >= _ALIKE):
        stretch = list(group)
        first, passed = passed, passed + sum(len(found.heard) for found in stretch)
        unheard = [written[at] for found in stretch if not found.heard for at in found.clean]
        if alike or len(unheard) < _FEWEST_UNSAID:
            continue
        start = hearing.words[first - 1].end if first else 0
        end = hearing.words[passed].start if passed < len(hearing.words) else len(hearing.sound)
        letters = sum(len(texts[at]) for found in stretch for at in found.clean)
        if (~hearing.sound.silent[start:end]).sum() < _LEAST_FRAMES_A_LETTER * letters:
            yield from unheard
