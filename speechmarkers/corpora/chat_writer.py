"""An analysis as a CHAT transcript, for a person to correct."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from urllib.parse import parse_qsl, urlencode

from speechmarkers.corpora.chat import read_chat
from speechmarkers.corpora.ids import printable
from speechmarkers.corpora.pairs import stem
from speechmarkers.dialogue import Script
from speechmarkers.errors import BadRecording
from speechmarkers.languages import Language
from speechmarkers.records import Analysis, Interval, Kind, Recording, Sentence, Timing, Word

PARTICIPANT = "PAR"
_MARK = "speechmarkers"
_OUR_COMMENT = re.compile(rf"^@Comment:\s*{_MARK}\s+recording=.*\n(\t.*\n)*", re.MULTILINE)
_EDITORS_HEADER = re.compile(r"^@(Window|Font|ColorWords):.*", re.MULTILINE)
_BODY = re.compile(r"^(\*|@Bg|@G:|@End)", re.MULTILINE)
_ANNOTATION = re.compile(r"^(@Comment|%(?!wor))|\[(?!/\]|\+ exc\])", re.MULTILINE)
"""A comment, tier or code that `export` never wrote."""
_VIDEO = (".mp4", ".mov", ".avi", ".m4v", ".mkv", ".mpg", ".webm", ".3gp")
_PREFIXES = {Kind.FILLER: "&-", Kind.FRAGMENT: "&+", Kind.OTHER: "&~"}


@dataclass(frozen=True)
class Origin:
    """Whose transcript an exported file is, and what it said."""

    recording: str
    voice: str
    row: str
    checksum: str = ""
    content: str = ""
    """The digest of the recording's file. Runs of format 2 wrote none, and another kind of checksum."""
    channel: str = ""


def origin_of(text: str) -> Origin | None:
    """It is found even where the rest of the file is no longer valid CHAT."""
    comment = found[0].partition(_MARK)[2] if (found := _OUR_COMMENT.search(text)) else ""
    fields = dict(parse_qsl("".join(comment.split()), keep_blank_values=True))
    is_ours = {"recording", "voice", "row", "checksum"} <= set(fields) <= set(Origin.__dataclass_fields__)
    return Origin(**fields) if is_ours else None


def with_origin(text: str, origin: Origin) -> str:
    """The same transcript, with a comment that says whose it is and what it says now."""
    comment = f"@Comment:\t{_MARK} {urlencode(vars(replace(origin, checksum=checksum(text))))}\n"
    text = _OUR_COMMENT.sub("", text)
    at = found.start() if (found := _BODY.search(text)) else len(text)
    return text[:at] + comment + text[at:]


def written_words(text: str) -> list[str]:
    """All that a person can write there, but not line endings, wrapping or an editor's own headers."""
    return _EDITORS_HEADER.sub("", _OUR_COMMENT.sub("", text)).split()


def checksum(text: str) -> str:
    return hashlib.sha256(" ".join(written_words(text)).encode()).hexdigest()[:16]


def is_unedited(text: str, language: Language) -> bool:
    """Whether it is as `export` wrote it."""
    if not (origin := origin_of(text)):
        return False
    if origin.content:
        return origin.checksum == checksum(text)
    try:
        same_words = origin.checksum == format_2_checksum(read_chat(text, language))
    except BadRecording:
        return False
    return same_words and not _ANNOTATION.search(_OUR_COMMENT.sub("", text))


def format_2_checksum(script: Script) -> str:
    """It covers the words and times, and no codes or comments."""
    said = [
        (
            one.speaker,
            one.time,
            one.gem,
            one.left_out,
            [(token.written, str(token.kind)) for token in one.tokens],
        )
        for one in script.utterances
    ]
    return hashlib.sha256(repr((said, script.gems)).encode()).hexdigest()[:16]


def write_chat(recording: Recording, origin: Origin, analysis: Analysis, language: Language) -> str:
    labels, corpus = recording.labels, f"{language.iso}|speechmarkers"
    age = f"{int(years)};" if isinstance(years := labels.get("age"), float) else ""
    sex = labels["sex"] if labels.get("sex") in ("male", "female") else ""
    kind = "video" if recording.path.lower().endswith(_VIDEO) else "audio"
    head = [
        "@UTF8",
        "@Begin",
        f"@Languages:\t{language.iso}",
        "@Participants:\tPAR Participant, INV Investigator",
        f"@ID:\t{corpus}|PAR|{age}|{sex}|||Participant|||",
        f"@ID:\t{corpus}|INV|||||Investigator|||",
        *[f"@Media:\t{' '.join(printable(stem(recording.path)).replace(',', ' ').split())}, {kind}"]
        * bool(recording.path),
    ]
    return with_origin("\n".join([*head, *_body(analysis), "@End", ""]), origin)


def _body(analysis: Analysis) -> Iterator[str]:
    others = iter(sorted(analysis.others, key=lambda other: other.start + other.end))
    waiting: Interval | None = next(others, None)
    last: Sentence | None = None
    for task, sentences in groupby(analysis.sentences, key=lambda sentence: sentence.task):
        yield from [f"@Bg:\t{_one_line(task)}"] if task else []
        for sentence in sentences:
            asked = False
            opens, start = last is None or last.turn != sentence.turn, sentence.tokens[0].start
            until = start - (sentence.latency or 0) + 1e-4
            while (
                opens
                and waiting
                and (waiting.end <= until if sentence.latency is not None else waiting.start < start)
            ):
                yield f"*INV:\twww .{_bullet(waiting)}"
                asked, waiting = True, next(others, None)
            if opens and sentence.latency is None and (asked or (last and last.task == task)):
                yield "*PAR:\twww . [+ exc]"
            yield from _utterance(sentence)
            last = sentence
        yield from [f"@Eg:\t{_one_line(task)}"] if task else []
    yield from (f"*INV:\twww .{_bullet(other)}" for other in [waiting, *others] if other)
    for scores in analysis.tasks:
        if not any(sentence.task == scores.task for sentence in analysis.sentences):
            yield from (f"{mark}:\t{_one_line(scores.task or '')}" for mark in ("@Bg", "@Eg"))


def _utterance(sentence: Sentence) -> Iterator[str]:
    tokens = [token for token in sentence.tokens if token.text or token.kind is not Kind.OTHER]
    first = next(iter(sentence.words), None)
    spelt = [_spelt(token, token is first) for token in tokens]
    gaps = [0.0, *(other.start - one.end for one, other in pairwise(tokens))]
    items = []
    for retraced, group in groupby(
        zip(tokens, spelt, gaps, strict=False), key=lambda one: one[0].kind is Kind.REPETITION
    ):
        run = list(group)
        pauses = [_pause(gap) if sentence.timing >= Timing.WORDS else "" for _, _, gap in run]
        words = " ".join(
            pause * bool(at) + word + _comma(token)
            for at, ((token, word, _), pause) in enumerate(zip(run, pauses, strict=True))
        )
        items.append(
            pauses[0] + (words if not retraced else f"<{words}> [/]" if len(run) > 1 else f"{words} [/]")
        )
    ending = sentence.words[-1].written.rstrip("\"'”’)") if sentence.words else ""
    closing = ending[-1] if ending.endswith(("?", "!")) else "."
    whole = _bullet(Interval(sentence.tokens[0].start, sentence.tokens[-1].end)) if sentence.timing else ""
    yield f"*{PARTICIPANT}:\t{' '.join(items).removesuffix(' ,') or '&=vocalizes'} {closing}{whole}"
    if tokens and sentence.timing >= Timing.WORDS:
        timed = (
            word + _bullet(Interval(token.start, token.end))
            for token, word in zip(tokens, spelt, strict=True)
        )
        yield f"%wor:\t{' '.join(timed)} {closing}"


def _spelt(token: Word, opens: bool) -> str:
    if token.kind is Kind.UNINTELLIGIBLE:
        return "xxx"
    letters = "".join(re.findall(r"[\w']", token.written if token.kind is Kind.WORD else token.text)).strip(
        "'"
    )
    if (
        opens
        and token.pos != "PROPN"
        and token.text.partition("'")[0] != "i"
        and letters[1:] == letters[1:].lower()
    ):
        letters = letters.lower()
    return _PREFIXES.get(token.kind, "") + (letters or token.text or "uh")


def _comma(token: Word) -> str:
    return " ," if token.kind is Kind.WORD and token.written.endswith((",", ";", ":")) else ""


def _pause(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return (
        "" if round(seconds, 6) <= 0.3 else f"({minutes:.0f}:{rest:04.1f}) " if minutes else f"({rest:.1f}) "
    )


def _bullet(time: Interval) -> str:
    return f" \x15{round(time.start * 1000)}_{round(time.end * 1000)}\x15" if time.seconds > 0 else ""


def _one_line(text: str) -> str:
    return " ".join(text.split())
