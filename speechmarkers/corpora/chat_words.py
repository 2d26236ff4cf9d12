"""A CHAT main tier as tokens: what was said, and never what was meant."""

import re
import unicodedata
from dataclasses import dataclass, field, replace

from speechmarkers.annotate.normalise import plain, written_words
from speechmarkers.annotate.unheard import shares
from speechmarkers.corpora.chat_hyphens import split_at_hyphens
from speechmarkers.dialogue import Token
from speechmarkers.languages import Language
from speechmarkers.records import Interval, Kind

# CLAN's bullet is U+0015, which it shows, and editors may save, as a dot.
_BULLET = r"[\x15•·](?:%\w+:\"[^\"]*\"_)?(\d{1,9})_(\d{1,9})-?[\x15•·]"
# Pasted from elsewhere, a bullet loses those marks or has others. Its end of 3 digits tells it from "9_11".
_BARE_BULLET = re.compile(r"(?<![^\s.?!>\]])[^\w\s<>\[\].?!]?(\d{1,9}_\d{3,9})[^\w\s<>\[\].?!]{0,2}(?!\w)")
_ITEM = re.compile(rf"{_BULLET}|\x15[^\x15]*\x15|\[[^\[\]]*\]|\+<|[<>\[\],;]|[^\s\[\]<>,;\x15•]+")
_PAUSE = re.compile(r"\([\d.:]+\)")
_REPEATED_SOUNDS = re.compile(r"↫([^↫]*)↫")
_NOT_LETTERS = re.compile(r"[⌈⌉⌊⌋]\d?|[ΫἩˈˌːˑ]|@.*|\$.*")
_CLITIC = re.compile(r"'(s|re|ve|ll|d|m)|n't", re.IGNORECASE)
_UNINTELLIGIBLE = {"xxx", "yyy", "xx", "yy"}
_RETRACED = {"/": Kind.REPETITION, **dict.fromkeys(["//", "///", "/-", "/?", "e"], Kind.OTHER)}
_MOST_COPIES = 200
_LONGEST_WORD = 1.0
"""Seconds. A longer bullet after several words without one spans them all, and times none of them."""


@dataclass
class Tier:
    tokens: list[Token] = field(default_factory=list)
    bullets: list[Interval] = field(default_factory=list)
    left_out: bool = False
    compounded: set[int] = field(default_factory=set)
    """The places of the tokens that were written as one word with the token after them."""


def read_tier(text: str, language: Language) -> Tier:
    """Raises ValueError where brackets don't match, since their scope can't then be known."""
    tier, groups, scope, timed, untranscribed = Tier(), [], 0, 0, False
    tokens, closing = tier.tokens, "."
    text = unicodedata.normalize("NFC", text).replace("’", "'")
    if not re.search(_BULLET, text):
        text = _BARE_BULLET.sub("\x15\\1\x15", text)
    last_word = 0
    for found in _ITEM.finditer(text):
        item = found[0]
        if found[1]:
            tier.bullets.append(time := Interval(int(found[1]) / 1000, int(found[2]) / 1000))
            if last_word >= timed:
                tokens[last_word:] = _timed(tokens[last_word:], time, tokens[timed:last_word])
            timed = len(tokens)
        elif item == "<":
            groups.append(len(tokens))
        elif item in "[]" or (item == ">" and not groups):
            raise ValueError(f"a `{item}` has no partner")
        elif item == ">":
            scope = groups.pop()
        elif item[0] == "[":
            tier.left_out |= item[1:-1].split() == ["+", "exc"]
            tokens[scope:] = _coded(tokens[scope:], item[1:-1].strip())
        elif item in ",;‡„":
            tokens[-1:] = [_punctuated(token, ",") for token in tokens[-1:]]
        elif item[0] != "\x15" and not _PAUSE.fullmatch(item):
            closing = item[-1] if item[-1] in "?!" else closing
            untranscribed |= item.rstrip(".") == "www"
            scope = len(tokens)
            if _CLITIC.fullmatch(item.rstrip(".?!")) and tokens and tokens[-1].written[-1:].isalpha():
                written, scope = tokens[-1].written + item.rstrip(".?!"), scope - 1
                tokens[-1] = replace(tokens[-1], text=plain(written), written=written)
            elif spoken := _tokens(item, language):
                last_word = len(tokens) if spoken[0].kind else last_word
                tokens += spoken
                tier.compounded.update(range(scope, len(tokens) - 1))
    if groups:
        raise ValueError("a `<` has no partner")
    if untranscribed and not any(token.kind for token in tokens):
        tier.left_out = True
    _as_a_sentence(tokens, closing)
    return tier


def _timed(word: list[Token], bullet: Interval, untimed: list[Token]) -> list[Token]:
    """One written word's tokens, which share its bullet. `untimed` came since the bullet before."""
    spans_others = bullet.seconds > _LONGEST_WORD and any(
        token.kind not in (None, Kind.FRAGMENT, Kind.UNINTELLIGIBLE) for token in untimed
    )
    if bullet.seconds <= 0 or spans_others:
        return word
    times = iter(shares(bullet, sum(bool(token.kind) for token in word)))
    return [replace(token, time=next(times)) if token.kind else token for token in word]


def _tokens(item: str, language: Language) -> list[Token]:
    """With a fragment for each repeated sound that is coded in the word: "↫b-b↫boy"."""
    sounds = [plain(sound) for coded in _REPEATED_SOUNDS.findall(item) for sound in coded.split("-")]
    fragments = [Token(sound, sound, Kind.FRAGMENT) for sound in sounds if sound]
    return fragments + _word_tokens(_REPEATED_SOUNDS.sub("", item), language)


def _word_tokens(item: str, language: Language) -> list[Token]:
    if item.startswith("&*"):
        return [Token("", kind=None)]
    if item.startswith(("&=", "&{", "&}", "+")) or re.match(r"0(\D|$)", item):
        return []
    bare = item[2:] if item.startswith(("&-", "&+", "&~")) else item.removeprefix("&")
    letters = re.sub(
        r"[^\w'+$%-]|(?<=\D)[+_]|[²³¹⁴-⁹]",
        _separator,
        _NOT_LETTERS.sub("", bare) if bare[:1] != "$" else bare,
    )
    if bare[:1].isdigit() or bare[:1] in "$£€":
        letters = bare.rstrip(".?!")
    if letters.lower() in _UNINTELLIGIBLE or letters == "www":
        return [Token("", kind=None if letters == "www" else Kind.UNINTELLIGIBLE)]
    if re.search(r"\d", letters):
        parts = [(part, Kind.WORD) for part in written_words(letters, language)]
    else:
        # A transcriber writes words in full, so "st" and "dr" are sounds, and no abbreviations.
        words = re.findall(r"[\w'-]+", letters)
        parts = [part for word in words for part in split_at_hyphens(word, language)]
    return [Token(plain(part), part, _kind(item, plain(part), kind, language)) for part, kind in parts]


def _separator(found: re.Match[str]) -> str:
    return " " if found[0] in "+_" else ""


def _kind(item: str, text: str, uncoded: Kind, language: Language) -> Kind:
    if item.startswith("&~"):
        return Kind.OTHER
    if item.startswith("&+"):
        return Kind.FRAGMENT
    if item.startswith("&-") or item.endswith("@fp") or language.filler.fullmatch(text):
        return Kind.FILLER
    return Kind.FRAGMENT if item.startswith("&") else uncoded


def _coded(scope: list[Token], code: str) -> list[Token]:
    def as_kind(kind: Kind) -> list[Token]:
        return [replace(token, kind=kind) if token.kind is Kind.WORD else token for token in scope]

    if code in _RETRACED:
        return as_kind(_RETRACED[code])
    if copies := re.fullmatch(r"x\s*(\d{1,3})", code):
        return as_kind(Kind.REPETITION) * (min(int(copies[1]), _MOST_COPIES) - 1) + scope
    return scope


def _punctuated(token: Token, mark: str) -> Token:
    return replace(token, written=token.written.rstrip(",") + mark) if token.written else token


def _as_a_sentence(tokens: list[Token], closing: str) -> None:
    """With a capital and a closing mark, as the text models know sentences."""
    if words := [at for at, token in enumerate(tokens) if token.kind is Kind.WORD]:
        written = tokens[words[0]].written
        tokens[words[0]] = replace(tokens[words[0]], written=written[0].upper() + written[1:])
        tokens[words[-1]] = _punctuated(tokens[words[-1]], closing)
