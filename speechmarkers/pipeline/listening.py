"""Listens to a recording's mix, or to each speaker's own channel where they have one.

Which of the two it is shows only once the voices are known. So where a recording may have a microphone for
each speaker, the acoustic model waits until then, and hears nothing twice.
"""

from dataclasses import replace

from speechmarkers import storage
from speechmarkers.pipeline.execute import Executor
from speechmarkers.pipeline.job import Job
from speechmarkers.pipeline.routes import phases
from speechmarkers.pipeline.stages import ACOUSTIC, VOICES, Stage


def find_turns(title: str, jobs: list[Job], execute: Executor) -> None:
    """Takes surveyed recordings as far as who speaks when."""
    _, listening, turns, *_ = phases(execute.context.config)
    parts = [_only(job, job.route.keys() - {ACOUSTIC.role}) if _waits(job) else job for job in jobs]
    execute(title, parts, [listening, turns])
    for job, part in zip(jobs, parts, strict=True):
        job.error = part.error


def finish_listening(title: str, rows: list[Job], execute: Executor) -> None:
    """Does what `find_turns` left: the mix's acoustic model, or all of it for a speaker's own channel."""
    surveying, listening, *_ = phases(execute.context.config)
    unsurveyed = [job for job in rows if job.survey is None and job.given["path"]]
    _execute_once(title, unsurveyed, surveying, execute)
    list(storage.at_once(Job.read_survey, unsurveyed))
    _execute_once(title, [job for job in rows if any(map(job.pending, listening))], listening, execute)


def _waits(job: Job) -> bool:
    return bool(job.survey and job.survey.microphones) and job.route.get(VOICES.role) == VOICES.name


def _only(job: Job, roles: set[str]) -> Job:
    return replace(job, route={role: name for role, name in job.route.items() if role in roles})


def _execute_once(title: str, jobs: list[Job], phase: list[Stage], execute: Executor) -> None:
    """Rows that differ only in later stages share this phase's work."""
    if not jobs:
        return
    parts = [_only(job, {stage.role for stage in phase}) for job in jobs]
    execute(title, parts, [phase])
    for job, part in zip(jobs, parts, strict=True):
        job.error = part.error
