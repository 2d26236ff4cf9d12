"""Turns from a Praat TextGrid: a tier for each speaker, or one tier whose labels are the speakers.

praatio can't read these: it refuses a time such as 5e-05, which Praat writes, and drops a minus sign.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from speechmarkers.corpora.roles import has_role
from speechmarkers.dialogue import Utterance
from speechmarkers.errors import BadRecording
from speechmarkers.records import Interval

Tier = list[tuple[Interval, str]]

_VALUE = re.compile(r'("(?:[^"]|"")*")|!.*|\[[^\]\n]*\]|(?<![^\s=])([-+]?[.,]?\d[\d.,eE+-]*)(?!\S)')
"""Praat's long and short forms hold the same strings and numbers. All else in them is comment."""
_SILENCE = {"", "sil", "silent", "silence", "<sil>", "<eps>", "<p:>", "sp", "#"}
_LAYERS = "words?|phones?|phonemes?|syllables?|pauses|kinds|tasks?|notes?|comments?"
_LAYER_OF_A_SPEAKER = (
    re.compile(rf"(?:(?P<speaker>.+?)[\s_-]+)?(?P<layer>{_LAYERS})", re.IGNORECASE),
    re.compile(rf"(?P<layer>{_LAYERS})\s*[@_-]\s*(?P<speaker>.+)", re.IGNORECASE),
)
"""As aligners and ELAN name tiers: `PAR - words`, `words@PAR`."""
_MOST_SPEAKERS = 4
_GAP_WITHIN_A_TURN = 0.5


def read_textgrid(text: str) -> list[Utterance]:
    speakers: dict[str, Tier] = {}
    words: dict[str, Tier] = {}
    for name, tier in _tiers(text):
        layer = next(filter(None, (form.fullmatch(name) for form in _LAYER_OF_A_SPEAKER)), None)
        if not layer:
            speakers.setdefault(name, []).extend(tier)
        elif layer["layer"].lower().startswith("word"):
            words.setdefault(layer["speaker"] or "", []).extend(tier)
    if naming := _tier_of_names(speakers):
        return [Utterance(label, time) for time, label in naming]
    turns = [Utterance(name, time) for name, tier in speakers.items() for time, _ in tier]
    heard = {turn.speaker.casefold() for turn in turns}
    for name, tier in words.items():
        # A tier that is only called `words` is a speaker's if there is no other.
        if name.casefold() not in heard and (name or not (turns or len(words) > 1)):
            turns += _words_as_turns(name or "words", tier)
    return turns


def _tier_of_names(tiers: dict[str, Tier]) -> Tier | None:
    for name, tier in tiers.items():
        labels = {label.lower() for _, label in tier}
        if re.fullmatch("speakers?|turns?", name.lower()) or (labels and all(map(_is_a_role, labels))):
            return tier
        few_and_short = len(labels) <= _MOST_SPEAKERS and all(len(label.split()) <= 2 for label in labels)
        if len(tiers) == 1 and few_and_short and not has_role(name):
            return tier
    return None


def _is_a_role(label: str) -> bool:
    """On a speaker's own tier, "I" is a word."""
    return len(label) > 1 and has_role(label)


def _words_as_turns(speaker: str, words: Tier) -> list[Utterance]:
    """Taken one by one, an interviewer's words would each be short enough to pass for a backchannel."""
    turns: list[Utterance] = []
    for time, _ in words:
        if turns and (last := turns[-1].time) and time.start - last.end <= _GAP_WITHIN_A_TURN:
            turns[-1] = replace(turns[-1], time=Interval(last.start, time.end))
        else:
            turns.append(Utterance(speaker, time))
    return turns


def _tiers(text: str) -> list[tuple[str, Tier]]:
    """The interval tiers, without their silences."""
    values = (found[1] or found[2] for found in _VALUE.finditer(text) if found[1] or found[2])
    if not next(values, "").startswith('"ooTextFile') or next(values, "") != '"TextGrid"':
        raise BadRecording("not a TextGrid in Praat's text format")
    try:
        tiers = [_tier(values) for _ in range(_count_after_times(values))]
        if next(values, None):
            raise ValueError
    except (StopIteration, ValueError):
        raise BadRecording(
            "cut short or damaged: it doesn't hold the tiers and intervals that it states"
        ) from None
    return [(name, tier) for name, tier in tiers if tier is not None]


def _tier(values: Iterator[str]) -> tuple[str, Tier | None]:
    """None for a tier of points."""
    kind, name = _string(values), _string(values)
    count = _count_after_times(values)
    if kind != "IntervalTier":
        for _ in range(count):
            _number(values)
            _string(values)
        return name, None
    tier = []
    for _ in range(count):
        start, end, label = _number(values), _number(values), _string(values)
        if label.lower() not in _SILENCE and end > max(start, 0):
            tier.append((Interval(max(start, 0), end), label))
    return name, tier


def _count_after_times(values: Iterator[str]) -> int:
    _number(values)
    _number(values)
    return int(next(values))


def _number(values: Iterator[str]) -> float:
    return float(next(values).replace(",", "."))


def _string(values: Iterator[str]) -> str:
    if not (value := next(values)).startswith('"'):
        raise ValueError
    return value[1:-1].replace('""', '"').strip()
