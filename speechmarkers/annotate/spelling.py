"""A CTC model's own transcript, with nothing of Whisper's."""

from collections.abc import Callable

import numpy as np

from speechmarkers.annotate.align import other_sounds, to_edges, to_words
from speechmarkers.annotate.heard import Hearing, decode
from speechmarkers.annotate.matching import Piece
from speechmarkers.annotate.sound import Sound
from speechmarkers.records import Activity, Annotation, Emissions, Kind


def spell(
    activity: Activity, emissions: Emissions, search: Callable[[Emissions], np.ndarray] | None = None
) -> Annotation:
    """The likeliest letters, or those that `search` chooses for each row."""
    hearing = Hearing(sound := Sound(activity), emissions)
    words = hearing.words
    if search and words:
        found = decode(emissions, sound.silent, search(emissions))
        words = [word for word in found if hearing.speech[word.start : word.end].any()]
    pieces = [
        Piece(text, text, start=word.start, end=word.end, kind=Kind.WORD)
        for word in words
        if (text := word.text.strip("'"))
    ]
    timed = [piece for piece in to_edges(pieces, sound, by_blanks=False) if piece.kind is Kind.WORD]
    return Annotation(
        to_words(timed, hearing),
        others=other_sounds(sound),
        speech_to_noise=sound.speech_to_noise(hearing.speech),
    )
