"""What the name of a speaker says of their part in an interview."""

import re
from collections.abc import Sequence

_NUMBERED = r"[\s_#-]*\d*"
_PARTICIPANT = re.compile(
    rf"p|(par|participant|patient|pati[eë]nte?|subject|cli[eë]nt|pwa|interviewee|respondent|deelnemer){_NUMBERED}",
    re.IGNORECASE,
)
_INTERVIEWER = re.compile(
    r"i|q|(inv|int|investigator|interviewer|clinician|examiner|therapist|slp|slt|doctor|dr|researcher|assessor"
    rf"|onderzoeker|logopedist){_NUMBERED}",
    re.IGNORECASE,
)


def is_participant(name: str) -> bool:
    return bool(_PARTICIPANT.fullmatch(name))


def is_interviewer(name: str) -> bool:
    return bool(_INTERVIEWER.fullmatch(name))


def has_role(name: str) -> bool:
    return is_participant(name) or is_interviewer(name)


def participant_among(speakers: Sequence[str]) -> str | None:
    """The one who is named as the participant, or else the only one who is not named as an interviewer."""
    named = [name for name in speakers if is_participant(name)]
    candidates = named or [name for name in speakers if not is_interviewer(name)]
    return candidates[0] if len(candidates) == 1 else None
