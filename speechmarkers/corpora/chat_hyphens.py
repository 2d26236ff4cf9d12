"""What a transcriber's hyphens mean: syllables ("hos-pi-tal"), a stutter ("b-b-boy"), or a compound."""

import re

from speechmarkers.annotate.normalise import plain
from speechmarkers.languages import Language
from speechmarkers.records import Kind

# On wordfreq's Zipf scale, where 3 is once in a million words.
_KNOWN_WORD = 2.8
"""Above the compounds that are at times written solid ("icecream", "tshirt")."""
_WORD_BY_ITSELF = 3.4
"""Above the syllables that wordfreq lists as names or acronyms ("hos", "ter")."""
_VOWEL = re.compile("[aeiouy]")


def split_at_hyphens(word: str, language: Language) -> list[tuple[str, Kind]]:
    """The words and disfluencies that one written word stands for."""
    parts = [part for part in word.split("-") if plain(part)]
    if parts and word.endswith("-"):
        return [(part, Kind.FRAGMENT) for part in parts]
    if len(parts) < 2:
        return [(part, Kind.WORD) for part in parts]
    texts = [plain(part) for part in parts]
    if _is_stutter(texts, language):
        attempts = [
            (part, Kind.REPETITION if plain(part) == texts[-1] else Kind.FRAGMENT) for part in parts[:-1]
        ]
        return [*attempts, (parts[-1], Kind.WORD)]
    if _are_syllables(texts, language):
        return [("".join(parts), Kind.WORD)]
    return [(part, Kind.WORD) for part in parts]


def _is_stutter(parts: list[str], language: Language) -> bool:
    """Every part begins the last one. With only two parts it may be a word: "re-read", "bye-bye"."""
    *attempts, word = parts
    if not all(word.startswith(attempt) for attempt in attempts):
        return False
    if len(attempts) > 1 or len(attempts[0]) == 1 or not _VOWEL.search(attempts[0]):
        return True
    if attempts[0] == word:
        return word in language.leading
    return _zipf("".join(parts), language) < _KNOWN_WORD


def _are_syllables(parts: list[str], language: Language) -> bool:
    whole = "".join(parts)
    if whole in language.backchannels:
        return True
    if all(len(part) == 1 for part in parts):
        return False  # A word that is spelt out.
    if _zipf(whole, language) >= _KNOWN_WORD:
        return True
    return any(_zipf(part, language) < _WORD_BY_ITSELF for part in parts)


def _zipf(word: str, language: Language) -> float:
    from wordfreq import zipf_frequency

    return zipf_frequency(word, language.code)
