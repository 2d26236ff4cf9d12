"""A transcript that someone typed into a sheet: what was said and by whom, without the typist's notes."""

import html
import re
from collections import Counter
from typing import NamedTuple

from speechmarkers.corpora.roles import has_role, is_interviewer, is_participant

_PART_OF_A_WORD = re.compile(r"(?<=[^\W\d])\(([^\W\d]{1,5})\)|\(([^\W\d]{1,5})\)(?=[^\W\d])")
"""As in "(be)cause"."""
_NOTE = re.compile(
    r"\[[^\[\]]*\]|\([^()]*\)|\{[^{}]*\}|<[^<>\n]*>|\*[^\W\d][^*\n:]{0,30}(?<! )\*|\b[xX]{3}\b"
)
_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?"
_TIME_STAMP = re.compile(
    rf"#\d[\d:.-]*#|{_CLOCK} *-+> *{_CLOCK}|^ *{_CLOCK}(?: *[-–] *{_CLOCK})? *$"
    r"|(?<![\d:])(?:\d{1,2}:\d\d:\d\d|00?:\d\d)(?:[.,]\d{1,3})?(?!\d)",
    re.MULTILINE,
)
"""A time that nobody would say, unlike "at 10:30"."""
_STAMP_THAT_OPENS_A_LINE = re.compile(rf"^ *{_CLOCK}\b(?! *[ap]\.?m\b)", re.MULTILINE | re.IGNORECASE)
_NAME = r"(?:(?:Dr|Mr|Mrs|Ms)\. )?[^\W\d]\w{0,19}(?:[ -]\w{1,20}){0,2}"
_HEADING = re.compile(rf"^ *({_NAME}) +{_CLOCK} *$", re.MULTILINE)
"""A speaker and a time on a line of their own, as transcription services write them."""
_BRACKETED_NAME = re.compile(rf"\[({_NAME}):?\]:?")
_LABEL = re.compile(
    rf"(?:(?P<line>^)|(?<=[.?!…\"”]))[ \t>*-]*(?:{_CLOCK} +)?(?P<name>{_NAME})(?: +{_CLOCK})? *:(?!\d\d)"
    r"|(?<=\s)\*?(?P<word>\w{1,20}(?: \d{1,2})?) ?:(?!\d\d)",
    re.MULTILINE,
)
_NUMBERED_SPEAKER = re.compile(r"(speaker|spk|spreker)[ _]?\w{1,2}", re.IGNORECASE)
_INITIALS = re.compile(r"(?!OK|TV)[A-Z]{1,2}\d{0,4}")
_COMPANIONS = {"wife", "husband", "spouse", "partner", "son", "daughter", "carer", "caregiver"}
_NO_NAME = re.compile(
    r"(first|second|third|step|then|next|last|finally|one|two|three|ok|okay|so|well|yes|no|look|listen|now)\b",
    re.IGNORECASE,
)
"""Words that a speaker says before a colon."""
_UNLABELLED = "PAR"


class Line(NamedTuple):
    speaker: str
    text: str


class _Label(NamedTuple):
    name: str
    start: int
    end: int
    opens_a_line: bool


def typed_lines(text: str) -> list[Line]:
    """A line runs from one speaker's label to the next."""
    text = _without_notes(text)
    labels = _labels(text)
    spellings: dict[str, str] = {}
    speakers = [spellings.setdefault(label.name.casefold(), label.name) for label in labels]
    ends = [*(label.start for label in labels), len(text)]
    lines = [Line(_first_speaker(speakers), text[: ends[0]])]
    only_questions_labelled = all(map(is_interviewer, spellings))
    for speaker, label, end in zip(speakers, labels, ends[1:], strict=True):
        if only_questions_labelled:
            question, _, answer = text[label.end : end].strip().partition("\n")
            lines += [Line(speaker, question), Line(_UNLABELLED, answer)]
        else:
            lines.append(Line(speaker, text[label.end : end]))
    return [Line(speaker, " ".join(said.split())) for speaker, said in lines if re.search(r"\w", said)]


def speakers_of(text: str) -> list[str]:
    return list(dict.fromkeys(line.speaker for line in typed_lines(text)))


def is_dialogue(text: str) -> bool:
    """It holds the words of someone besides the participant."""
    speakers = speakers_of(text)
    return len(speakers) > 1 or any(map(is_interviewer, speakers))


def spoken_text(text: str, speaker: str | None = None) -> str:
    """The words of one speaker, or of all."""
    return " ".join(line.text for line in typed_lines(text) if speaker in (None, line.speaker))


def _first_speaker(speakers: list[str]) -> str:
    """Who says the words before the first label."""
    if len(set(speakers)) == 1 and is_participant(speakers[0]):
        return speakers[0]
    return next((name for name in speakers if name != speakers[0]), _UNLABELLED)


def _without_notes(text: str) -> str:
    # Text that was pasted from a web page or a chat may keep its entities and its marks for bold.
    text = "\n".join(html.unescape(text).replace("**", "").splitlines())
    text = _PART_OF_A_WORD.sub(lambda found: found[1] or found[2], text)
    text = _BRACKETED_NAME.sub(_bracketed_label, text)
    # Twice, for "((laughs))" and a note within a note.
    text = _NOTE.sub(" ", _NOTE.sub(" ", text))
    text = _HEADING.sub(lambda found: f"{found[1]}:" if _is_name(found[1]) else found[0], text)
    text = _TIME_STAMP.sub(" ", text)
    if len(_STAMP_THAT_OPENS_A_LINE.findall(text)) > 1:
        text = _STAMP_THAT_OPENS_A_LINE.sub("", text)
    return re.sub(r"[^\S\n]+", " ", text)


def _bracketed_label(found: re.Match[str]) -> str:
    """`[Interviewer]` is a label, and `[laughs]` a note."""
    name = found[1]
    return f"\n{name}:" if has_role(name) or _NUMBERED_SPEAKER.fullmatch(name) else found[0]


def _labels(text: str) -> list[_Label]:
    """Speech has colons too, so a mere name is a label only in a text that starts with one."""
    found = [
        label for label in map(_label, _LABEL.finditer(text)) if _is_sure(label.name) or _is_name(label.name)
    ]
    if not found or text[: found[0].start].strip():
        return [label for label in found if _is_sure(label.name)]
    if not _is_sure(found[0].name) and "\n" not in text.strip():
        return found
    counts = Counter(label.name for label in found)
    return [label for label in found if _is_sure(label.name) or label.opens_a_line or counts[label.name] > 1]


def _label(found: re.Match[str]) -> _Label:
    """In the middle of a sentence, as in "yes it is INV: good", only a role with a capital is a name."""
    group = "name" if found["name"] else "word"
    name = found[group]
    if group == "name" and (_is_sure(name) or _is_name(name)):
        return _Label(name, found.start(), found.end(), found["line"] is not None)
    last = name if group == "word" else name.split()[-1]
    is_label = last[0].isupper() and (has_role(last) or _NUMBERED_SPEAKER.fullmatch(last))
    return _Label(last if is_label else "", found.end(group) - len(last), found.end(), False)


def _is_name(name: str) -> bool:
    return bool(name) and not _NO_NAME.match(name) and not any(word[0].islower() for word in name.split())


def _is_sure(name: str) -> bool:
    """It can only be a speaker's label."""
    is_code = _NUMBERED_SPEAKER.fullmatch(name) or _INITIALS.fullmatch(name)
    return has_role(name) or bool(is_code) or name.lower() in _COMPANIONS
