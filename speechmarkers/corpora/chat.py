"""A CHAT transcript as a script.

pylangacq can't serve here: it drops a first `@G`, all but one bullet of a line, fillers and retracings.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from rapidfuzz.distance import Indel

from speechmarkers import storage
from speechmarkers.corpora.chat_repeats import mark_uncoded
from speechmarkers.corpora.chat_words import Tier, read_tier
from speechmarkers.corpora.diagnoses import header_labels
from speechmarkers.corpora.roles import is_interviewer, participant_among
from speechmarkers.dialogue import Script, Token, Utterance
from speechmarkers.errors import BadRecording, UsageError
from speechmarkers.languages import Language
from speechmarkers.records import Interval, Label

MAX_MEGABYTES = 20
_LINE = re.compile(r"(@[^:]*|[*%][^\s:]+\s*(?=:))(?::\s*(.*))?", re.DOTALL)
_OUR_CORPUS = "speechmarkers"
"""As `export` names it. In such a file every repetition has its code."""
_REPETITION_CODE = re.compile(r"\[(/|x\s*\d+)\]")
_PARTICIPANT_ROLES = ("participant", "subject", "target_adult", "target_child")


@dataclass
class Header:
    media: str = ""
    languages: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    labels: dict[str, dict[str, Label]] = field(default_factory=dict)
    comments: list[str] = field(default_factory=list)
    corpus: str = ""

    @property
    def participant(self) -> str | None:
        """By the roles, or else by the speakers' codes ("PWA", "INV"). None where neither settles it."""
        named = [code for code, role in self.roles.items() if role.lower() in _PARTICIPANT_ROLES]
        if len(named) == 1:
            return named[0]
        return participant_among(
            named or [code for code, role in self.roles.items() if not is_interviewer(role)]
        )


def is_chat(location: str | None) -> bool:
    return (location or "").lower().endswith(".cha")


def read_chat_text(location: str) -> str:
    if not storage.on_s3(location):
        check_size(Path(location).stat().st_size)
    try:
        text = storage.read_text(location)
    except UsageError as error:
        raise BadRecording(str(error).removeprefix(f"{location}: ")) from None
    check_size(len(text))
    return text


def check_size(size: int) -> None:
    if size > MAX_MEGABYTES * 2**20:
        raise BadRecording(f"larger than the limit of {MAX_MEGABYTES} MB for a transcript")


def read_header(text: str) -> Header:
    header = Header()
    for _, name, content in _lines(text):
        if name.startswith("*"):
            break
        if name == "@media":
            header.media = posixpath.basename(content.split(",")[0].strip(' "'))
        elif name == "@languages":
            header.languages = re.findall(r"\w+", content.lower())
        elif name == "@participants":
            header.roles |= {
                part.split()[0].upper(): part.split()[-1] for part in content.split(",") if part.strip()
            }
        elif name == "@id" and len(fields := [part.strip() for part in content.split("|")]) > 2:
            fields += [""] * 10
            header.labels[code := fields[2].upper()] = header_labels(
                fields[3], fields[4], fields[5], fields[9]
            )
            header.corpus = fields[1]
            header.roles[code] = fields[7] or header.roles.get(code, "")
        elif name == "@comment":
            header.comments.append(content)
    return header


def read_chat(text: str, language: Language) -> Script:
    header = read_header(text)
    utterances: list[Utterance] = []
    gems: list[str] = []
    gem: int | None = None
    uses_code = bool(_REPETITION_CODE.search(text))
    for number, name, content in _lines(text):
        if name in ("@g", "@bg"):
            gem = len(gems) if content else None
            gems += (
                [next((one for one in gems if one.casefold() == content.casefold()), content)]
                if content
                else []
            )
        elif name == "@eg":
            gem = None
        elif name.startswith("*"):
            if (speaker := name[1:].upper()) not in header.roles:
                raise BadRecording(f"line {number}: the speaker {speaker} is not among its @Participants")
            tier = _tier(number, content, language)
            time = (
                Interval(min(one.start for one in tier.bullets), max(one.end for one in tier.bullets))
                if tier.bullets
                else None
            )
            # One bullet is the utterance's, even if it has but one word.
            tokens = (
                tier.tokens if len(tier.bullets) > 1 else [replace(token, time=None) for token in tier.tokens]
            )
            if header.corpus != _OUR_CORPUS:
                tokens = mark_uncoded(tokens, tier.compounded, uses_code, language)
            utterances.append(
                Utterance(speaker, time if time and time.seconds > 0 else None, tokens, gem, tier.left_out)
            )
        elif name in ("%wor", "%xwor") and utterances:
            utterances[-1] = replace(utterances[-1], tokens=_timed(utterances[-1].tokens, content, language))
    foreign = header.languages[0] if header.languages and language.iso not in header.languages else None
    return Script(utterances, header.labels, header.participant, gems, worded=True, foreign=foreign)


def _tier(number: int, content: str, language: Language) -> Tier:
    try:
        return read_tier(content, language)
    except ValueError as error:
        raise BadRecording(f"line {number}: {error}") from None


def _timed(tokens: list[Token], content: str, language: Language) -> list[Token]:
    """With the times of the %wor tier, for the words that it shares with the main tier."""
    try:
        timed = [token for token in read_tier(content, language).tokens if token.kind]
    except ValueError:
        return tokens
    places = [at for at, token in enumerate(tokens) if token.kind]
    shared = Indel.opcodes([tokens[at].text for at in places], [token.text for token in timed])
    result = list(tokens)
    for block in shared.as_matching_blocks():
        for at, source in zip(
            places[block.a : block.a + block.size], timed[block.b : block.b + block.size], strict=True
        ):
            result[at] = replace(tokens[at], time=source.time)
    return result


def _lines(text: str) -> Iterator[tuple[int, str, str]]:
    """Each header or tier: its line number, its name in lower case, and its content on one line."""
    number, parts = 0, [""]
    for at, line in enumerate([*text.split("\n"), "@"], start=1):
        if re.match(r"\s*(@|[*%][^\s:]+\s*:)" if not line.startswith("\t") else r"\s*\*[^\s:]+:", line):
            if found := _LINE.fullmatch(" ".join(" ".join(parts).split())):
                yield number, found[1].strip().lower(), found[2] or ""
            number, parts = at, [line]
        elif line.strip() and not number:
            raise BadRecording(f"not a CHAT transcript: line {at} is no header")
        elif line.startswith("*") or re.match(r"[A-Z0-9]{3}:\t", line):
            raise BadRecording(f"line {at}: an utterance must start as `*PAR:` does")
        else:
            parts.append(line)
    if not number or (number == at and not text.strip()):
        raise BadRecording("the transcript is empty")
