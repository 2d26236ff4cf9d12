"""Doing a stage for some spans or recordings. Both runners are made of these."""

import errno
import time
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from speechmarkers import audio
from speechmarkers.actors.memory import release_freed, uncollected
from speechmarkers.annotate.floor import floor_of
from speechmarkers.dialogue import Script
from speechmarkers.errors import BadRecording, StorageDown, UsageError
from speechmarkers.pipeline.job import Job
from speechmarkers.pipeline.routes import stages
from speechmarkers.pipeline.stages import AUDIO, FLOOR, SCRIPT, SURVEY, Context, Stage
from speechmarkers.pipeline.store import check_reach
from speechmarkers.records import RATE, Span


@dataclass(frozen=True)
class Outcome:
    """What became of one object."""

    job: str
    stage: str
    part: int
    elapsed: float = 0
    error: str | None = None
    lasting: bool = False
    """The error is the input's own, so trying again is pointless."""


@dataclass
class Step:
    """A span or a recording on its way through some stages."""

    job: Job
    part: int
    span: Span | None = None
    outcomes: list[Outcome] = field(default_factory=list)
    at_hand: dict[str, Any] = field(default_factory=dict)
    """By name, the objects that it has made or read, so that no later stage fetches them again."""

    def get(self, name: str, of_type: Any) -> Any:
        if name not in self.at_hand:
            self.at_hand[name] = self.job.shelf.get(name, of_type)
        return self.at_hand[name]

    def put(self, role: str, result: Any) -> None:
        self.job.shelf.put(name := self.job.name(role, self.part), result)
        self.at_hand[name] = result

    def needs(self, stage: Stage) -> bool:
        settled = any(outcome.error or outcome.stage == stage.name for outcome in self.outcomes)
        return not settled and self.part in self.job.pending(stage)

    def note(self, stage: str, elapsed: float = 0, error: str | None = None, lasting: bool = False) -> "Step":
        self.outcomes.append(Outcome(self.job.id, stage, self.part, elapsed, error, lasting))
        return self


def steps(job: Job, group: list[Stage]) -> Iterator[Step]:
    """The parts that the group of stages has yet to do, decoded if one of them needs audio."""
    parts = sorted({part for stage in group for part in job.pending(stage)})
    if not (job.survey and any(AUDIO in stage.inputs and job.pending(stage) for stage in group)):
        yield from (Step(job, part) for part in parts)
        return
    first = next(stage for stage in group if job.pending(stage))
    try:
        spans = enumerate(audio.spans(job.given["path"], job.survey))
        yield from (Step(job, part, span) for part, span in spans if part in parts)
    except Exception as error:
        yield Step(job, 0).note(first.name, error=_cause("decoding", error))


def batches(found: Iterable[Step], seconds: float, most: int = 32) -> Iterator[list[Step]]:
    """Short recordings go together, so that their windows can share a model's batches."""
    batch: list[Step] = []
    for step in found:
        batch.append(step)
        if len(batch) == most or sum(len(one.span.samples) for one in batch if one.span) >= seconds * RATE:
            yield batch
            batch = []
    yield from [batch] if batch else []


class Worker:
    """Does one stage. Its model loads at the first step that needs it, and a failure there ends the run."""

    def __init__(self, name: str, context: Context) -> None:
        self.context = context
        self.stages = stages(context.config)
        self.stage = self.stages[name]
        self.function: Any = None

    def __call__(self, batch: list[Step]) -> None:
        """Adds an outcome to each step that needed the stage."""
        if todo := [step for step in batch if step.needs(self.stage)]:
            self.load()
            for group in [todo] if self.stage.batched else [[step] for step in todo]:
                self._do(group)

    def load(self) -> None:
        if self.function is not None:
            return
        check_reach(self.context.store)
        try:
            with uncollected():
                self.function = self.stage.load(self.context)
        except (OSError, ValueError) as error:
            if not self.stage.has_model:
                raise
            name, cause = self.context.models[self.stage.name].name, str(error).strip().splitlines()[0]
            raise UsageError(
                f"model {name} can't be loaded as the {self.stage.name} model: {cause}"
            ) from error
        release_freed()

    def _do(self, group: list[Step]) -> None:
        stage, started = self.stage, time.perf_counter()
        try:
            inputs = [[self._input(name, step) for name in stage.inputs] for step in group]
            results = self.function(inputs) if stage.batched else [self.function(*inputs[0])]
            for step, result in zip(group, results, strict=True):
                step.put(stage.role, result)
        except Exception as error:
            cause = _cause(stage.name, error)
            if len(group) == 1:
                group[0].note(
                    stage.name, time.perf_counter() - started, cause, isinstance(error, BadRecording)
                )
            for step in group if len(group) > 1 else []:
                self._do([step])
        else:
            for step in group:
                step.note(stage.name, (time.perf_counter() - started) / len(group))

    def _input(self, name: str, step: Step) -> Any:
        job = step.job
        if name == FLOOR and job.keys.get(FLOOR):
            return floor_of(self._input(SCRIPT, step), job.given["voice"], self.context.config.spoken)
        if name == SURVEY.name:
            return job.survey
        if name == SCRIPT:
            return step.get(job.given[SCRIPT], Script)
        if name not in job.route:
            return step.span if name == AUDIO else job.given.get(name)
        source = self.stages[job.route[name]]
        if source.per_span and not self.stage.per_span:
            return [
                job.shelf.get(job.name(name, part), source.output) for part in range(len(job.parts(source)))
            ]
        return step.get(job.name(name, step.part if source.per_span else 0), source.output)


def _cause(doing: str, error: Exception) -> str:
    """A fault that would fail every recording alike is raised instead."""
    if isinstance(error, StorageDown):
        raise error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        raise StorageDown("the disk is full; finished work is kept, so make room and run again to resume")
    if isinstance(error, BadRecording | UsageError):
        return str(error)
    if isinstance(error, OSError):
        return error.strerror or str(error)
    # Causes end up in logs, and the message of a KeyError or a ValueError may quote the transcript.
    place = traceback.extract_tb(error.__traceback__)[-1]
    said = f": {error}" if isinstance(error, RuntimeError | MemoryError) else ""
    return f"{doing} failed: {type(error).__name__} in {Path(place.filename).name}, line {place.lineno}{said}"
