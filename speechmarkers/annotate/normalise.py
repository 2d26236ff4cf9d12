"""Text as it is spoken: numbers and symbols spelt out, one word at a time."""

import re
import unicodedata

from rapidfuzz import fuzz

from speechmarkers.annotate.abbreviations import spell_abbreviations
from speechmarkers.annotate.numbers import number_pattern, readings
from speechmarkers.languages import Language

_WORD = re.compile(r"""["“‘(¿]*'?[^\W_]+(?:'[^\W_]+)*(?:[^\w\s]|\s+[^\w\s]+(?=\s|$))*""")


def plain(written: str) -> str:
    """Lower case, without accents or punctuation other than an apostrophe inside the word."""
    letters = unicodedata.normalize("NFKD", written.lower().replace("’", "'"))
    return "".join(letter for letter in letters if letter.isalnum() or letter == "'").strip("'")


def written_words(text: str, language: Language, heard: str = "") -> list[str]:
    """Each spoken word with its case and punctuation. `heard` decides how a number was read."""

    def spell(match: re.Match[str]) -> str:
        spelt = max(readings(match, language), key=lambda reading: _support(reading, heard))
        before, after = match.string[: match.start()][-1:], match.string[match.end() :][:1]
        return " " * before.isalnum() + spelt + " " * after.isalnum()

    text = unicodedata.normalize("NFC", text).replace("’", "'")
    text = spell_abbreviations(text, language)
    text = number_pattern(language).sub(spell, text)
    for symbol, name in language.symbols.items():
        text = re.sub(rf"{re.escape(symbol)}(\w?)", lambda m, name=name: f" {name} {m[1]}".rstrip(), text)  # type: ignore[misc]
    return [word for word in _WORD.findall(text) if plain(word)]


def normalise(text: str, language: Language) -> str:
    return " ".join(plain(word) for word in written_words(text, language))


def _support(reading: str, heard: str) -> float:
    """Letters of the reading that were heard, less those that weren't."""
    if not heard:
        return 0.0
    return len(reading) * (fuzz.partial_ratio(reading, heard) / 100 - 0.8)
