"""Who speaks when, from a file: RTTM, Praat's TextGrid or CHAT."""

import math
import posixpath
import re
import tempfile
from pathlib import Path

from speechmarkers import storage
from speechmarkers.corpora.chat import is_chat, read_chat, read_chat_text
from speechmarkers.dialogue import Script, Utterance
from speechmarkers.errors import BadRecording
from speechmarkers.languages import Language
from speechmarkers.records import Interval

TURNS_SUFFIXES = (".rttm", ".textgrid", ".cha")
_PARTICIPANT = {"par", "participant", "patient", "subject", "client", "pwa"}
_INTERVIEWER = {"inv", "investigator", "interviewer", "clinician", "examiner", "therapist", "slp", "doctor"}
_NO_SPEAKER = re.compile(r"words?|phones?|pauses|kinds|tasks?|notes?|comments?|.* - (words|phones)")
_SILENCE = {"", "sil", "silent", "silence", "<sil>", "sp", "#"}


def read_turns(location: str, stem: str, language: Language) -> Script:
    """`stem` picks the recording's lines out of an RTTM file that covers several."""
    try:
        if is_chat(location):
            return read_chat(read_chat_text(location), language)
        utterances = _rttm(location, stem) if location.lower().endswith(".rttm") else _textgrid(location)
        return _named(sorted(utterances, key=lambda utterance: utterance.time.start if utterance.time else 0))
    except BadRecording as error:
        raise BadRecording(f"{posixpath.basename(location)}: {error}") from None


def _named(utterances: list[Utterance]) -> Script:
    if not (speakers := Script(utterances).speakers):
        raise BadRecording("it marks no speech")
    own = [name for name in speakers if name.lower() in _PARTICIPANT]
    if not (others := [name for name in speakers if name.lower() not in _INTERVIEWER]):
        raise BadRecording("it marks only the interviewer's turns; mark the participant's")
    return Script(
        utterances, participant=next((names[0] for names in (own, others) if len(names) == 1), None)
    )


def _rttm(location: str, stem: str) -> list[Utterance]:
    by_file: dict[str, list[Utterance]] = {}
    for number, line in enumerate(read_chat_text(location).split("\n"), start=1):
        if not (fields := line.split()) or fields[0].upper() != "SPEAKER":
            continue
        try:
            # A file's name may hold spaces, so the fields are counted from the first <NA> or the usual place.
            at = fields.index("<NA>") if "<NA>" in fields[5:] and fields.index("<NA>") >= 5 else 5
            start, length = (float(field.replace(",", ".")) for field in fields[at - 2 : at])
            if not (start >= 0 and 0 <= length < math.inf):
                raise ValueError
            utterance = Utterance(fields[at + 2], Interval(start, start + length))
        except (ValueError, IndexError):
            raise BadRecording(f"line {number} is not `SPEAKER file 1 start length <NA> <NA> name`") from None
        by_file.setdefault(" ".join(fields[1 : at - 3]).casefold(), []).append(utterance)
    if len(by_file) > 1 and stem.casefold() not in by_file:
        raise BadRecording(f"it covers several recordings, and none named {stem}")
    return by_file.get(stem.casefold()) or next(iter(by_file.values()), [])


def _textgrid(location: str) -> list[Utterance]:
    """A tier for each speaker, or one tier whose labels are the speakers."""
    from praatio import textgrid
    from praatio.utilities.errors import PraatioException

    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "turns")).write_bytes(storage.read(location).removeprefix(b"\xef\xbb\xbf"))
        try:
            grid = textgrid.openTextgrid(str(copy), False, "silence", "rename")
        except (PraatioException, ValueError, IndexError, AttributeError, KeyError, TypeError):
            raise BadRecording("not a TextGrid in Praat's text format") from None
    tiers = {
        tier.name.strip(): [entry for entry in tier.entries if entry.label.strip().lower() not in _SILENCE]
        for tier in grid.tiers
        if isinstance(tier, textgrid.IntervalTier)
    }
    tiers = {name: found for name, found in tiers.items() if not _NO_SPEAKER.fullmatch(name.lower())}
    listing = [name for name in tiers if re.fullmatch("speakers?|turns?", name.lower())]
    if (
        not listing
        and len(tiers) == 1
        and (name := next(iter(tiers))).lower() not in _PARTICIPANT | _INTERVIEWER
    ):
        labels = {entry.label.strip().lower() for entry in tiers[name]}
        listing = [name] if len(labels) <= 4 and all(len(label.split()) <= 2 for label in labels) else []
    spellings: dict[str, str] = {}
    return [
        Utterance(spellings.setdefault(speaker.lower(), speaker), Interval(entry.start, entry.end))
        for name in listing[:1] or tiers
        for entry in tiers[name]
        for speaker in [entry.label.strip() if listing else name]
    ]
