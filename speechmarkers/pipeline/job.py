"""What there is to do for a recording, or for one of its speakers."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from speechmarkers.pipeline.stages import AUDIO, FLOOR, SURVEY, Context, Stage
from speechmarkers.pipeline.store import Shelf, key_of
from speechmarkers.records import FRAMES_PER_SECOND, Survey


@dataclass
class Job:
    shelf: Shelf
    given: dict[str, Any] = field(default_factory=dict)
    """The inputs that no stage makes."""
    route: dict[str, str] = field(default_factory=dict)
    """By role, the stage that has it."""
    keys: dict[str, Any] = field(default_factory=dict)
    """By role or input, what stands for it in the keys of later stages."""
    stored: set[str] = field(default_factory=set)
    survey: Survey | None = None
    error: str | None = None

    @cached_property
    def id(self) -> str:
        """Copies of one file have the same."""
        return key_of(self.shelf.folder, *(self.keys[role] for role in self.route))

    def name(self, role: str, part: int = 0) -> str:
        return f"{self.route[role]}-{self.keys[role]}-{part}"

    def parts(self, stage: Stage) -> list[float]:
        """The seconds of audio in each object that the stage makes: one a span, or one in all."""
        if self.survey is None:
            return [0]
        spans = [(end - start) / FRAMES_PER_SECOND for start, end in self.survey.spans]
        return spans if stage.per_span else [self.survey.seconds]

    def pending(self, stage: Stage) -> list[int]:
        if self.error or self.route.get(stage.role) != stage.name:
            return []
        return [
            part for part in range(len(self.parts(stage))) if self.name(stage.role, part) not in self.stored
        ]

    def read_survey(self) -> None:
        try:
            if SURVEY.name in self.route and not self.error:
                self.survey = self.shelf.get(self.name(SURVEY.name), SURVEY.output)
        except OSError as error:
            self.error = str(error)

    def extended(
        self, route: list[Stage], context: Context, given: dict[str, Any], **stand_ins: Any
    ) -> "Job":
        """With more stages. A key digests all that a result depends on, so it is known before any work.

        A stand-in takes an input's place in the keys, as a file's digest does its path's.
        """
        keys = self.keys | given | stand_ins
        for stage in route:
            names = [SURVEY.name if name == AUDIO else name for name in stage.inputs]
            inputs = [keys.get(name) for name in names if name != FLOOR or keys.get(FLOOR)]
            settings = [getattr(context.config, name) for name in stage.settings]
            revision = context.models[stage.name].revision if stage.has_model else None
            borrowed = [context.models[job].revision for job in stage.borrows]
            keys[stage.role] = key_of(stage.version, revision, settings, inputs, *borrowed)
        roles = self.route | {stage.role: stage.name for stage in route}
        return replace(self, given=self.given | given, route=roles, keys=keys)
