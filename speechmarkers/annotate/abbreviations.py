"""Abbreviations as they are spoken. Their full stop stays only where it also ends the sentence."""

import re

from speechmarkers.languages import Language

_INITIALS = r"(?:Ph\.|[^\W\d]\.)(?:[^\W\d]\.)+|(?<=\w )[A-HJ-Z]\.(?= )"
"""As in "U.S.", "p.m." and "Ph.D.", or the middle initial of a name."""
_WORD_BEFORE = re.compile(r"(?P<earlier>[\w,] +)?(?P<word>[\w']+) +$")
_WORD_AFTER = re.compile(r"""["”’)]*\s*["“‘(]*(?P<word>\w*)""")
_CONTEXT = 40
"""How many characters before an abbreviation are searched for the word before it."""


def spell_abbreviations(text: str, language: Language) -> str:
    tables = language.abbreviations
    known = "|".join([*tables.titles, *tables.endings, *tables.links])
    # Letters before a dash or dots are a word that was broken off: "st- stop".
    pattern = rf"(?<![\w'])(?:(?P<initials>{_INITIALS})|(?P<short>(?i:{known}))(?![\w'’…—–-]|\.\.)\.?)"
    has_case = not text.isupper()

    def spell(match: re.Match[str]) -> str:
        if match["initials"]:
            return _initials(match, language)
        if has_case and match["short"].isupper():
            return match[0]  # "MS" and "ST" are said as letters.
        return _word(match, language)

    return re.sub(pattern, spell, text)


def _initials(match: re.Match[str], language: Language) -> str:
    letters = match[0].replace(".", " ").rstrip()
    if len(letters) == 1:
        within_name = _name_before(match, language) and _is_name(_word_after(match), language)
        return letters if within_name else match[0]
    return letters + _stop(match, language, name_may_follow=True)


def _word(match: re.Match[str], language: Language) -> str:
    tables, short = language.abbreviations, match["short"].lower()
    if _word_after(match).startswith(short) and not match[0].endswith("."):
        return match[0]  # "st stop" is a word begun twice.
    if short in tables.links:
        spoken = tables.links[short]
    elif short in tables.titles and _is_title(match, language):
        spoken = tables.titles[short] + _stop(match, language, name_may_follow=True)
    elif short in tables.endings:
        spoken = tables.endings[short] + _stop(match, language, name_may_follow=False)
    else:
        return match[0]
    return spoken.capitalize() if match[0][0].isupper() else spoken


def _is_title(match: re.Match[str], language: Language) -> bool:
    """Tells "St. Louis" from "Main St.", "Dr. Lee" from "Lakeside Dr.", and "Ms. Lee" from "300 ms"."""
    tables, short, after = language.abbreviations, match["short"].lower(), _word_after(match)
    name_follows = _is_name(after, language)
    if short in tables.endings and _name_before(match, language, may_open_sentence=not name_follows):
        # In "on Monday Dr. Lee came" the name that follows settles it. Streets are commoner than saints.
        return name_follows and short not in tables.need_a_name
    if name_follows or short not in tables.need_a_name:
        return True
    # Text without capitals doesn't mark its names: "st louis", but "main st in boston".
    may_be_name = after.islower() and after not in language.function_words
    return short in tables.endings and may_be_name


def _stop(match: re.Match[str], language: Language, name_may_follow: bool) -> str:
    """The abbreviation's full stop, if the sentence ends with it."""
    if not match[0].endswith("."):
        return ""
    after = _word_after(match)
    if not after:
        rest = match.string[match.end() :].lstrip('"”’) ')
        return "" if rest.startswith((",", ";", ":", "?", "!", "-", "—", "'")) else "."
    if not after[0].isupper() or (name_may_follow and _is_name(after, language)):
        return ""
    return "."


def _word_after(match: re.Match[str]) -> str:
    found = _WORD_AFTER.match(match.string, match.end())
    return found["word"] if found else ""


def _name_before(match: re.Match[str], language: Language, may_open_sentence: bool = True) -> bool:
    """A street's name may be a number. A sentence's first word has a capital even if it is no name."""
    found = _WORD_BEFORE.search(match.string[max(match.start() - _CONTEXT, 0) : match.start()])
    if found is None:
        return False
    word = found["word"]
    if word[0].isdigit():
        return word.endswith(language.ordinal_suffixes)
    if word.lower() in language.abbreviations.name_prefixes or not (found["earlier"] or may_open_sentence):
        return False
    return word[1:].islower() and _is_name(word, language)


def _is_name(word: str, language: Language) -> bool:
    return word[:1].isupper() and word.lower() not in language.function_words
