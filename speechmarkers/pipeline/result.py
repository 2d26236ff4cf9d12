"""What a call left in a run, as a program reads it and as a person does."""

import re
import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from speechmarkers.errors import UsageError
from speechmarkers.finished import Finished
from speechmarkers.pipeline.execute import Tally
from speechmarkers.pipeline.progress import clock
from speechmarkers.pipeline.ray_session import in_ray_job
from speechmarkers.pipeline.tables import COLUMNS

if TYPE_CHECKING:
    import pandas

_LISTED, _ALIKE = 10, 3


@dataclass
class Run:
    """Printing it gives a summary."""

    path: Path | str
    """Text for a run on S3."""
    ok: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    """By id, the file and the cause."""
    warnings: dict[str, str] = field(default_factory=dict)
    voices: dict[str, tuple[float | None, str | None]] = field(default_factory=dict)
    """By row, where no participant is chosen: when the voice is first heard, and its words."""
    skipped: dict[str, str] = field(default_factory=dict)
    """By file, why it is no recording of the run."""
    audio_seconds: float = 0
    kept: int = 0
    """Recordings of earlier calls that this one didn't name."""
    redone: dict[str, str] = field(default_factory=dict)
    """By recording, why this call worked on it."""
    outdated: dict[str, str] = field(default_factory=dict)
    """By recording, why it should have been redone, and which of its files is out of reach."""
    stages: dict[str, Tally] = field(default_factory=dict)
    """The work of this call; empty if all was done already."""
    notes: list[str] = field(default_factory=list)
    changed_predictions: dict[str, str] = field(default_factory=dict)
    report: str | None = None
    scored: bool = True

    def table(self, name: str) -> "pandas.DataFrame":
        if name not in COLUMNS:
            raise UsageError(f"a run has no table {name!r}, only {', '.join(COLUMNS)}")
        return Finished(self.path).table(name).to_pandas()

    def __str__(self) -> str:
        count = len(self.ok) - len(self.voices) + len({name.rpartition("#")[0] for name in self.voices})
        heard = f"{_some(count, 'recording')} ({clock(self.audio_seconds)} of audio)"
        lines = [f"{'Analysed' if self.scored else 'Transcribed'} {heard}; {len(self.failed)} failed."]
        if self.kept:
            lines.append(f"Kept from earlier calls: {self.kept} (--prune leaves them out).")
        lines += [*self._work(), *self.notes]
        # Under `ray job submit` this is a log, which must hold nobody's words.
        voices = {
            name: ("begins" if start is None else f"first heard at {clock(start)}")
            + f': "{words}"' * (not in_ray_job())
            for name, (start, words) in self.voices.items()
        }
        for title, notes in (
            ("Skipped", self.skipped),
            ("Failed", self.failed),
            ("Not redone", self.outdated),
            ("Take care", _without_the_alike(self.warnings)),
            ("Prediction changed", self.changed_predictions),
            ("Voice", voices),
        ):
            lines += [f"{title}: {name}: {note}" for name, note in list(notes.items())[:_LISTED]]
            lines += [f"{title}: {len(notes) - _LISTED} more"] * (len(notes) > _LISTED)
        if voices:
            choice = f"{next(iter(voices)).rpartition('#')[0]}=VOICE"
            command = shlex.join(["speechmarkers", "rescore", str(self.path), "--participant", choice])
            lines.append(f"Each voice has a row of its own. Say which is the participant's: {command}")
        first = f"Scores: {self.path}/scores.csv" if self.scored else f"Text: {self.path}/transcripts.csv"
        lines += [first, f"All tables: {self.path}"]
        return "\n".join(lines + [f"Report: {self.report}"] * bool(self.report))

    def _work(self) -> list[str]:
        if not (self.stages or self.redone):
            return [] if self.outdated else ["Nothing had to be redone."]
        by_reason = defaultdict(list)
        for name, reason in self.redone.items():
            by_reason[reason].append(name)
        if len(by_reason["new"]) == len(self.redone) >= len(self.ok) - len(self.voices):
            return []
        return [
            f"{'New' if reason == 'new' else f'Redone, since {reason}'}: {', '.join(names[:_LISTED])}"
            + f" and {len(names) - _LISTED} more" * (len(names) > _LISTED)
            for reason, names in by_reason.items()
            if names
        ] + [f"Stages that ran: {', '.join(self.stages) or 'none, since their work was stored'}."]


def _without_the_alike(warnings: dict[str, str]) -> dict[str, str]:
    """One stands for many that differ only in their numbers, so that they don't hide a rare one."""
    kinds = defaultdict(list)
    for name, warning in warnings.items():
        kinds[re.sub(r"\d+", "", warning)].append(name)
    shown: dict[str, str] = {}
    for first, *rest in kinds.values():
        if len(rest) < _ALIKE:
            shown |= {name: warnings[name] for name in (first, *rest)}
        else:
            shown[f"{first}, and {len(rest)} more like it"] = warnings[first]
    return shown


def _some(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
