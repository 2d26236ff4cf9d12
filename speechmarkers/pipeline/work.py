"""What there is to do for a recording, and doing one stage of it. Both runners are made of these."""

import hashlib
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from speechmarkers import audio
from speechmarkers.actors.memory import release_freed
from speechmarkers.errors import BadRecording, UsageError
from speechmarkers.pipeline.stages import AUDIO, SURVEY, Context, Stage, stages
from speechmarkers.pipeline.store import Shelf
from speechmarkers.records import FRAMES_PER_SECOND, Recording, Span, Survey

_log = logging.getLogger(__name__)


@dataclass
class Job:
    recording: Recording
    shelf: Shelf
    keys: dict[str, str]
    stored: set[str]
    survey: Survey | None = None
    error: str | None = None

    def name(self, stage: Stage, part: int = 0) -> str:
        return f"{stage.name}-{self.keys[stage.name]}-{part}"

    def parts(self, stage: Stage) -> list[float]:
        """The seconds of audio in each object that the stage makes: one a span, or one in all."""
        if self.survey is None:
            return [0]
        spans = [(end - start) / FRAMES_PER_SECOND for start, end in self.survey.spans]
        return spans if stage.per_span else [self.survey.seconds]

    def pending(self, stage: Stage) -> list[int]:
        parts = range(0 if self.error else len(self.parts(stage)))
        return [part for part in parts if self.name(stage, part) not in self.stored]


@dataclass(frozen=True)
class Outcome:
    """What became of one object."""

    id: str
    stage: str
    part: int
    elapsed: float = 0
    error: str | None = None
    lasting: bool = False
    """The error is the file's own, so trying again is pointless."""


@dataclass
class Step:
    """A span or a recording on its way through some stages."""

    job: Job
    part: int
    span: Span | None = None
    outcomes: list[Outcome] = field(default_factory=list)


def plan(recording: Recording, digest: str, context: Context) -> Job:
    """A key is a digest of all that a result depends on, so it is known before any work is done."""
    known = {"path": digest, "channel": recording.channel, "tasks": recording.tasks}
    keys: dict[str, str] = {}
    for stage in stages(context.config):
        inputs = [keys.get(SURVEY.name if name == AUDIO else name) or known[name] for name in stage.inputs]
        settings = [getattr(context.config, name) for name in stage.settings]
        revision = context.models[stage.name].revision if stage.has_model else None
        keys[stage.name] = hashlib.sha256(
            repr((stage.version, revision, settings, inputs)).encode()
        ).hexdigest()[:20]
    shelf = Shelf(context.store / digest)
    return Job(recording, shelf, keys, shelf.names())


def steps(job: Job, group: list[Stage]) -> Iterator[Step]:
    """The parts that the group of stages has yet to do, decoded if one of them needs audio."""
    parts = sorted({part for stage in group for part in job.pending(stage)})
    if not (job.survey and any(AUDIO in stage.inputs and job.pending(stage) for stage in group)):
        yield from (Step(job, part) for part in parts)
        return
    try:
        spans = enumerate(audio.spans(job.recording.path, job.survey))
        yield from (Step(job, part, span) for part, span in spans if part in parts)
    except Exception as error:
        yield Step(
            job, 0, outcomes=[Outcome(job.recording.id, group[0].name, 0, error=_cause("decoding", error))]
        )


class Worker:
    """Does one stage. Its model loads at the first step that needs it, and a failure there ends the run."""

    def __init__(self, name: str, context: Context) -> None:
        self.context = context
        self.stages = {stage.name: stage for stage in stages(context.config)}
        self.stage = self.stages[name]
        self.function: Any = None

    def __call__(self, step: Step) -> Step:
        job, stage = step.job, self.stage
        if any(outcome.error for outcome in step.outcomes) or step.part not in job.pending(stage):
            return step
        if self.function is None:
            release_freed()
            self.function = self._load()
            release_freed()
        started, cause, lasting = time.perf_counter(), None, False
        try:
            result = self.function(*(self._input(name, step) for name in stage.inputs))
            job.shelf.put(job.name(stage, step.part), result)
        except Exception as error:
            cause, lasting = _cause(stage.name, error), isinstance(error, BadRecording)
        elapsed = time.perf_counter() - started
        step.outcomes.append(Outcome(job.recording.id, stage.name, step.part, elapsed, cause, lasting))
        return step

    def _load(self) -> Any:
        try:
            return self.stage.load(self.context)
        except (OSError, ValueError) as error:
            if not self.stage.has_model:
                raise
            name, cause = self.context.models[self.stage.name].name, str(error).strip().splitlines()[0]
            raise UsageError(
                f"model {name} can't be loaded as the {self.stage.name} model: {cause}"
            ) from error

    def _input(self, name: str, step: Step) -> Any:
        job = step.job
        if name not in self.stages:
            return step.span if name == AUDIO else getattr(job.recording, name)
        source = self.stages[name]
        if source.per_span and not self.stage.per_span:
            return [
                job.shelf.get(job.name(source, part), source.output) for part in range(len(job.parts(source)))
            ]
        return job.shelf.get(job.name(source, step.part if source.per_span else 0), source.output)


def _cause(doing: str, error: Exception) -> str:
    if isinstance(error, BadRecording):
        return str(error)
    if isinstance(error, OSError):
        return error.strerror or str(error)
    _log.debug("%s failed", doing, exc_info=error)
    return f"{doing} failed: {type(error).__name__}: {error}"
