"""Whether words belong to a language, which tells its speech from jargon and from other languages."""

from speechmarkers.languages import Language


def is_known(word: str, language: Language) -> bool:
    """Whether a normalised word occurs at least once in a million words of the language."""
    from wordfreq import get_frequency_dict

    return word in get_frequency_dict(language.code, "small")


def known_share(words: list[str], language: Language) -> float:
    """The share of the letters that are in known words. Short words alone are known in many languages."""
    known = sum(len(word) for word in words if is_known(word, language))
    return known / max(sum(map(len, words)), 1)
