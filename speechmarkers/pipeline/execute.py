"""Takes jobs through the stages, in three phases: survey, speech a span at a time, and text."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby

from speechmarkers.config import Runner
from speechmarkers.pipeline.local_runner import run_locally
from speechmarkers.pipeline.progress import Progress
from speechmarkers.pipeline.ray_runner import run_on_ray
from speechmarkers.pipeline.ray_session import ray_session
from speechmarkers.pipeline.stages import SURVEY, Context, Stage
from speechmarkers.pipeline.work import Job, Outcome


@dataclass
class Tally:
    """What a stage did in this call."""

    done: int = 0
    failed: int = 0
    seconds: float = 0
    audio_seconds: float = 0


def execute(
    jobs: list[Job], stages: list[Stage], context: Context, runner: Runner, show_progress: bool
) -> dict[str, Tally]:
    """Leaves each job either with every stage's result in the store, or with an error."""
    tallies: dict[str, Tally] = defaultdict(Tally)
    with ExitStack() as stack:
        started: list[Callable[[list[Stage], list[Job], Context], Iterator[Outcome]]] = []

        def run(phase: list[Stage], progress: Progress) -> None:
            if not (todo := {job.recording.id: job for job in jobs if any(map(job.pending, phase))}):
                return
            if not started:
                if runner == "ray":
                    stack.enter_context(ray_session())
                started.append(run_on_ray if runner == "ray" else run_locally)
            by_name = {stage.name: stage for stage in phase}
            for outcome in started[0](phase, list(todo.values()), context):
                job, stage = todo[outcome.id], by_name[outcome.stage]
                _note(outcome, job, stage, tallies[stage.name])
                progress.advance(job)

        for job in jobs:
            if not job.error and _verdict(job) in job.stored:
                job.error = job.shelf.get(_verdict(job), str)
        with Progress("Checking files", jobs, [SURVEY], show_progress) as progress:
            run([SURVEY], progress)
        for job in jobs:
            try:
                job.survey = None if job.error else job.shelf.get(job.name(SURVEY), SURVEY.output)
            except OSError as error:
                job.error = str(error)
        with Progress("Analysing", jobs, stages[1:], show_progress) as progress:
            for _, phase in groupby(stages[1:], key=lambda stage: stage.per_span):
                run(list(phase), progress)
    return dict(tallies)


def _verdict(job: Job) -> str:
    """The name under which a bad file's cause is kept."""
    return f"{job.name(SURVEY)}-refused"


def _note(outcome: Outcome, job: Job, stage: Stage, tally: Tally) -> None:
    tally.seconds += outcome.elapsed
    if outcome.error:
        tally.failed += 1
        job.error = job.error or outcome.error
        if outcome.lasting:
            job.shelf.put(_verdict(job), outcome.error)
    else:
        tally.done += 1
        tally.audio_seconds += job.parts(stage)[outcome.part]
        job.stored.add(job.name(stage, outcome.part))
