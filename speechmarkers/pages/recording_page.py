"""One recording's page."""

import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from speechmarkers.pages import summary, timeline, transcript
from speechmarkers.pages.comparison import Column, column
from speechmarkers.pages.entries import Entry, Speech
from speechmarkers.pages.rendering import template
from speechmarkers.pages.visits import Visits

if TYPE_CHECKING:
    from speechmarkers.learn.model import Model
    from speechmarkers.learn.norms import Norms
    from speechmarkers.learn.prediction import Prediction


@dataclass(frozen=True)
class Setting:
    """What all the pages of a report share. Nothing in it changes with the time or the run's size."""

    run: str
    about: dict[str, Any]
    norms: "Norms | None"
    model: "Model | None"
    predictions: "dict[str, Prediction]"
    visits: Visits
    voices: dict[str, list[Entry]]

    @property
    def method(self) -> str:
        return self.about["settings"]["method"]

    @property
    def coverage(self) -> float:
        from speechmarkers.learn.model import COVERAGE

        return COVERAGE

    def command_to_choose(self, entry: Entry) -> str:
        choice = f"{entry.stem}={entry.voice}"
        # After a space, an id that starts with a dash would be taken for an option.
        option = [f"--participant={choice}"] if choice.startswith("-") else ["--participant", choice]
        return shlex.join(["speechmarkers", "rescore", self.run, *option])


PLAYER = "<!--player-->"
"""Stands for the player, which is put in last since it may hold all the audio. Users' text is escaped."""


def render(entry: Entry, speech: Speech, main: Column | None, setting: Setting) -> str:
    norms, lines = setting.norms, transcript.lines(speech)
    tasks = [column(entry, part, norms) for part in entry.tasks] if entry.scored else []
    compared = summary.of_norms(entry, main, tasks, norms) if main and norms and entry.scored else []
    return template("recording").render(
        setting=setting,
        norms=norms,
        entry=entry,
        main=main,
        said=" ".join(summary.of_speech(entry, speech, setting.method)) if main else "",
        compared=" ".join(compared),
        missing=speech.missing,
        tasks=tasks if main and not main.task else [],
        series=[
            (series, [column(visit.entry, visit.part, None) for visit in series.shown])
            for series in setting.visits.of(entry)
        ],
        lines=lines,
        kinds={token.kind for line in lines for token in line.tokens},
        timeline=timeline.draw(speech, entry.duration),
        prediction=setting.predictions.get(entry.id),
        voices=[] if entry.chosen else [one for one in setting.voices[entry.stem] if one is not entry],
    )
