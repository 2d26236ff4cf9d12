"""What differs between languages, apart from their models."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Abbreviations:
    """Each in lower case, with the words that it stands for. Some are in two tables: "St.", "Dr."."""

    titles: dict[str, str]
    """These stand before a name."""
    endings: dict[str, str]
    """These close a name or a list, and so often a sentence."""
    links: dict[str, str]
    """These never end a sentence."""
    need_a_name: frozenset[str]
    """Titles that mean something else where no name follows."""
    name_prefixes: frozenset[str]
    """Words that have a capital and yet come before a title: "Mount St. Helens"."""


@dataclass(frozen=True)
class Language:
    code: str
    iso: str
    """Its three letters, as CHAT has them."""
    name: str
    espeak_voice: str
    filler: re.Pattern[str]
    """A filler as Whisper writes it. It must match no real word."""
    heard_filler: re.Pattern[str]
    """A filler as a CTC model spells it; tried only on sounds that have no clean partner."""
    usual_fillers: tuple[str, ...]
    """Whisper leaves fillers out, but gives these spellings some probability where one is said."""
    backchannels: frozenset[str]
    """What a listener says without taking the floor."""
    doubles: frozenset[str]
    """Words that fluent speech says twice running: "had had", "when I saw it, it was"."""
    leading: frozenset[str]
    """Words that can't end an answer: a silence after one is a search for the next."""
    function_words: frozenset[str]
    """Common words that are never names: with a capital, one of them starts a sentence."""
    abbreviations: Abbreviations
    symbols: dict[str, str]
    currencies: dict[str, tuple[str, str, str, str]]
    """Unit, units, hundredth, hundredths."""
    ordinal_suffixes: tuple[str, ...]
    decimal_mark: str
    thousands_mark: str
    point: str
    conjunction: str
    zero_names: tuple[str, ...]
    scales: tuple[str, ...]


ENGLISH = Language(
    code="en",
    iso="eng",
    name="English",
    espeak_voice="en-us",
    filler=re.compile(r"u+h+m*|u+m+|e+r+m+|er|e+h+m+|ah+m+"),
    heard_filler=re.compile(r"[au]+h*r*m*|e+[hrm]+|ah+[nw]|aw|h[au]h?m|h?m+|[io]m"),
    usual_fillers=("uh", "um"),
    backchannels=frozenset(
        "mhm mhmm mmhm mmhmm mm hm hmm mmm uhhuh uh huh aha ah oh yeah yes yep yup okay ok right alright "
        "good great sure wow".split()
    ),
    doubles=frozenset("had that very so is was do her it you this no twenty".split()),
    leading=frozenset(
        "a an the my your his our their its of to for with at from into and or but because if than "
        "i he she we they is are was were has have had very".split()
    ),
    function_words=frozenset(
        "a an the this that these those my your his her our their its i you he she it we they there here "
        "and but or so because if when while then now well yes yeah no not oh okay um uh what where who why "
        "how which in on at to of for with from by after before about near is are was were do does did have "
        "has had can could would should one some all every everyone everything nobody nothing just also "
        "anyway actually maybe sometimes later please let thank".split()
    ),
    abbreviations=Abbreviations(
        titles={
            "mr": "mister",
            "mrs": "missus",
            "ms": "miz",
            "dr": "doctor",
            "st": "saint",
            "mt": "mount",
            "prof": "professor",
        },
        endings={
            "st": "street",
            "dr": "drive",
            "rd": "road",
            "ave": "avenue",
            "blvd": "boulevard",
            "jr": "junior",
            "sr": "senior",
            "etc": "et cetera",
        },
        links={"vs": "versus"},
        need_a_name=frozenset({"ms", "st", "mt"}),
        name_prefixes=frozenset("mount port fort lake north south east west".split()),
    ),
    symbols={"%": "percent", "&": "and", "+": "plus", "=": "equals", "°": "degrees", "@": "at"},
    currencies={
        "$": ("dollar", "dollars", "cent", "cents"),
        "£": ("pound", "pounds", "penny", "pence"),
        "€": ("euro", "euros", "cent", "cents"),
    },
    ordinal_suffixes=("st", "nd", "rd", "th"),
    decimal_mark=".",
    thousands_mark=",",
    point="point",
    conjunction="and",
    zero_names=("zero", "oh"),
    scales=("thousand", "million", "billion"),
)

DUTCH = Language(
    code="nl",
    iso="nld",
    name="Dutch",
    espeak_voice="nl",
    filler=re.compile(r"e*u+h+m*|u+m+|e+h+m*"),
    heard_filler=re.compile(r"[aeu]+h*m*|h?m+"),
    usual_fillers=("eh", "uh", "um"),
    backchannels=frozenset("mhm mm hm hmm ah oh ja jaja oke ok goed precies juist".split()),
    doubles=frozenset("dat die je ze het is was heel in op aan voor nee".split()),
    leading=frozenset(
        "de het een mijn jouw onze hun van te met naar bij en of maar omdat als ik hij we heel".split()
    ),
    function_words=frozenset(
        "de het een dit dat deze die mijn onze hun ik jij je u hij zij ze wij we er daar hier en maar of dus "
        "want omdat als toen dan nu nou ja nee niet eh ehm wat waar wie hoe in op aan met naar bij is".split()
    ),
    abbreviations=Abbreviations(
        titles={"dhr": "de heer", "mevr": "mevrouw", "dr": "dokter", "st": "sint", "prof": "professor"},
        endings={"enz": "enzovoort"},
        links={"bijv": "bijvoorbeeld"},
        need_a_name=frozenset({"st"}),
        name_prefixes=frozenset(),
    ),
    symbols={"%": "procent", "&": "en", "+": "plus", "=": "is", "°": "graden", "@": "apenstaartje"},
    currencies={
        "$": ("dollar", "dollar", "cent", "cent"),
        "£": ("pond", "pond", "penny", "pence"),
        "€": ("euro", "euro", "cent", "cent"),
    },
    ordinal_suffixes=("ste", "de", "e"),
    decimal_mark=",",
    thousands_mark=".",
    point="komma",
    conjunction="en",
    zero_names=("nul",),
    scales=("duizend", "miljoen", "miljard"),
)

LANGUAGES = {language.code: language for language in (ENGLISH, DUTCH)}

_NAMES = dict(
    pair.split(":")
    for pair in (
        "ar:Arabic bn:Bengali cs:Czech cy:Welsh da:Danish de:German el:Greek en:English es:Spanish "
        "fa:Persian fi:Finnish fr:French he:Hebrew hi:Hindi hu:Hungarian id:Indonesian it:Italian "
        "ja:Japanese ko:Korean nl:Dutch no:Norwegian pa:Punjabi pl:Polish pt:Portuguese ro:Romanian "
        "ru:Russian sv:Swedish ta:Tamil th:Thai tl:Tagalog tr:Turkish uk:Ukrainian ur:Urdu vi:Vietnamese "
        "zh:Chinese"
    ).split()
)


def named(code: str) -> str:
    """A language for a message: its code, with its name before it if it is a widely spoken one."""
    return f"{_NAMES[code]}, '{code}'" if code in _NAMES else f"'{code}'"
