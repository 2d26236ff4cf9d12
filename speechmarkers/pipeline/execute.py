"""Takes jobs through phases of stages, on either runner."""

from collections import defaultdict
from dataclasses import dataclass

from speechmarkers.config import Runner
from speechmarkers.pipeline.job import Job
from speechmarkers.pipeline.local_runner import LocalRunner
from speechmarkers.pipeline.progress import Progress
from speechmarkers.pipeline.ray_runner import RayRunner
from speechmarkers.pipeline.stages import Context, Stage
from speechmarkers.pipeline.work import Outcome


@dataclass
class Tally:
    """What a stage did in this call."""

    done: int = 0
    failed: int = 0
    seconds: float = 0
    audio_seconds: float = 0


def start_runner(runner: Runner, show_progress: bool) -> LocalRunner | RayRunner:
    return RayRunner(show_progress) if runner == "ray" else LocalRunner()


class Executor:
    def __init__(self, context: Context, runner: Runner, show_progress: bool) -> None:
        self.context, self.show_progress = context, show_progress
        self.runner = start_runner(runner, show_progress)
        self.tallies: dict[str, Tally] = defaultdict(Tally)

    def __call__(self, title: str, jobs: list[Job], phases: list[list[Stage]]) -> None:
        """Leaves each job either with these stages' results in the store, or with an error."""
        stages = {stage.name: stage for phase in phases for stage in phase}
        distinct = {job.id: job for job in reversed(jobs)}
        for job in distinct.values():
            for role in (role for role in job.route if not job.error and _verdict(job, role) in job.stored):
                job.error = job.shelf.get(_verdict(job, role), str)
        with Progress(title, list(distinct.values()), list(stages.values()), self.show_progress) as progress:
            for phase in phases:
                todo = [job for job in reversed(distinct.values()) if any(map(job.pending, phase))]
                for outcome in self.runner.run(phase, todo, self.context) if todo else ():
                    self._note(outcome, job := distinct[outcome.job], stages[outcome.stage])
                    progress.advance(job)
        for job in jobs:
            job.error = job.error or distinct[job.id].error

    def _note(self, outcome: Outcome, job: Job, stage: Stage) -> None:
        tally, name = self.tallies[stage.name], job.name(stage.role, outcome.part)
        if name in job.stored and not outcome.error:
            return
        tally.seconds += outcome.elapsed
        if outcome.error:
            tally.failed += 1
            job.error = job.error or outcome.error
            if outcome.lasting:
                job.shelf.put(_verdict(job, stage.role), outcome.error)
        else:
            tally.done += 1
            tally.audio_seconds += job.parts(stage)[outcome.part]
            job.stored.add(name)


def _verdict(job: Job, role: str) -> str:
    """The name under which a bad input's cause is kept."""
    return f"{job.name(role)}-refused"
