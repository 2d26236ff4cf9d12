"""Whether a window of speech is in another language than the configured one."""

from typing import Any

from speechmarkers.actors.whisper import Hypothesis, Whisper
from speechmarkers.annotate.normalise import normalise
from speechmarkers.annotate.vocabulary import known_share
from speechmarkers.languages import Language

# Chosen on accented and stuttered English, and on Dutch, French, Italian, Russian and Spanish.
_LIKELY_LANGUAGE = 0.8
_EASY_LOG_PROB = -0.55
"""For each token. Whisper is less sure of a translation, or of jargon, than of a transcript."""
_NEARLY_AS_EASY = 0.15
_OWN_WORDS = 0.75
"""The share of known words from which a text is in the configured language."""
_FEWEST_TOKENS = 4


def in_own_words(text: str, language: Language) -> bool:
    return known_share(normalise(text, language).split(), language) >= _OWN_WORDS


def read_in_other_language(
    whisper: Whisper, encoded: Any, own: Hypothesis, language: Language
) -> tuple[str, str] | None:
    """The other language's code and the transcript in it. `own` is the reading in the configured language.

    Whisper's own guess is not enough, because it finds a language in jargon and in a foreign accent too.
    So it must also read the window in that language with ease, in varied words that are not the configured
    language's.
    """
    [probabilities] = whisper.languages([encoded])
    code = max(probabilities, key=probabilities.__getitem__, default=language.code)
    if code == language.code or probabilities[code] < _LIKELY_LANGUAGE:
        return None
    [[reading]] = whisper.decode([encoded], code, 1)
    varied = len(set(reading.tokens)) >= max(_FEWEST_TOKENS, len(reading.tokens) / 3)
    least_ease = _EASY_LOG_PROB
    if in_own_words(own.text, language):
        least_ease = max(least_ease, _ease(own) - _NEARLY_AS_EASY)
    if varied and _ease(reading) > least_ease and not in_own_words(reading.text, language):
        return code, reading.text
    return None


def _ease(reading: Hypothesis) -> float:
    return reading.log_prob / (len(reading.tokens) + 1)
