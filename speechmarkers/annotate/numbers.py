"""The ways in which a written number may have been said, the likeliest first."""

import re

from num2words import num2words

from speechmarkers.languages import Language


def number_pattern(language: Language) -> re.Pattern[str]:
    thousands, decimal = re.escape(language.thousands_mark), re.escape(language.decimal_mark)
    return re.compile(
        rf"(?:(?P<currency>[{''.join(language.currencies)}]) ?)?"
        rf"(?P<whole>[0-9]{{1,3}}(?:{thousands}[0-9]{{3}})+(?![0-9])|[0-9]+)"
        rf"(?:{decimal}(?P<fraction>[0-9]+)|:(?P<minutes>[0-9][0-9])\b"
        rf"|(?P<ordinal>{'|'.join(language.ordinal_suffixes)})\b|(?P<plural>'?s)\b)?"
        rf"(?(currency)(?: (?P<scale>{'|'.join(language.scales)})\b)?)"
    )


def readings(match: re.Match[str], language: Language) -> list[str]:
    digits = match["whole"].replace(language.thousands_mark, "")
    fraction, minutes = match["fraction"], match["minutes"]
    wholes = _whole(digits, language, may_be_year=match["whole"] == digits and not match["currency"])
    if match["ordinal"] and len(digits) < 16:
        return [_spelt(int(digits), language, "ordinal")]
    if match["plural"]:
        return [re.sub("y$", "ie", whole) + "s" for whole in wholes]
    if minutes:
        if minutes == "00":
            return [wholes[0], f"{wholes[0]} o'clock"] if language.code == "en" else wholes
        return [f"{wholes[0]} {after}" for after in reversed(_whole(minutes, language))]
    if match["currency"]:
        return _money(match, wholes, language)
    if fraction:
        decimals = [f"{wholes[0]} {language.point} {after}" for after in _digits(fraction, language)]
        return [*decimals, f"{wholes[0]} {_whole(fraction, language)[0]}"]
    return wholes


def _money(match: re.Match[str], wholes: list[str], language: Language) -> list[str]:
    unit, units, cent, cents = language.currencies[match["currency"]]
    fraction, scale = match["fraction"] or "", match["scale"]
    if scale or len(fraction) not in (0, 2):
        decimals = f"{language.point} {_digits(fraction, language)[0]}" if fraction else None
        return [" ".join(filter(None, [wholes[0], decimals, scale, units]))]
    amounts = [f"{whole} {unit if match['whole'] == '1' else units}" for whole in wholes]
    if not int(fraction or 0):
        return amounts
    change = _spelt(int(fraction), language)
    named = f"{change} {cent if int(fraction) == 1 else cents}"
    if match["whole"] == "0":
        return [named]
    amount = amounts[0]
    joined = f"{amount} {language.conjunction} {named}"
    return [joined, f"{amount} {named}", f"{amount} {change}", f"{wholes[0]} {change}"]


def _whole(digits: str, language: Language, may_be_year: bool = False) -> list[str]:
    if len(digits) > 15 or (len(digits) > 1 and digits[0] == "0"):
        return _digits(digits, language)
    number = int(digits)
    cardinal = _spelt(number, language)
    found = [cardinal, cardinal.replace(f" {language.conjunction} ", " ")]
    if len(digits) == 4:
        in_pairs = _spelt(number, language, "year")
        found.insert(0 if may_be_year and 1100 <= number < 2100 else len(found), in_pairs)
    if language.code == "en" and number >= 100:
        found += [re.sub(r"^one (?=hundred|thousand|million)", "a ", reading) for reading in found]
        if len(digits) == 3 and number % 100 >= 10:
            found.append(f"{_spelt(number // 100, language)} {_spelt(number % 100, language)}")
    return found + (_digits(digits, language) if number >= 100 or number == 0 else [])


def _digits(digits: str, language: Language) -> list[str]:
    return [
        " ".join(_spelt(int(digit), language) if int(digit) else zero for digit in digits)
        for zero in language.zero_names
    ]


def _spelt(number: int, language: Language, form: str = "cardinal") -> str:
    return num2words(number, lang=language.code, to=form).replace("-", " ").replace(",", "")
