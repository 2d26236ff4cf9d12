"""Which recordings a run holds after a call: those that it names, and those of earlier calls."""

from dataclasses import dataclass
from pathlib import Path

from speechmarkers.errors import UsageError
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.stages import Context
from speechmarkers.pipeline.work import Job, plan
from speechmarkers.records import Recording


@dataclass(frozen=True)
class Roster:
    entries: list[tuple[Recording, Job | str]]
    """Each recording with its job, or with the reason why its file can't be read."""
    jobs: list[Job]
    """Copies of one file share a job."""

    @property
    def recordings(self) -> list[Recording]:
        return [recording for recording, _ in self.entries]


def draw_up(named: list[Recording], folder: RunFolder, context: Context, prune: bool) -> Roster:
    jobs: dict[tuple[str, ...], Job] = {}

    def entry(recording: Recording, may_be_gone: bool) -> tuple[Recording, Job | str]:
        try:
            digest = folder.digest(recording.path)
        except OSError as error:
            if not (may_be_gone and (digest := folder.known_digest(recording.path) or "")):
                return recording, (
                    error.strerror or str(error)
                ) if recording.path else "the row names no file"
        job = plan(recording, digest, context)
        return recording, jobs.setdefault(tuple(job.keys.values()), job)

    entries = [entry(recording, may_be_gone=False) for recording in named]
    kept = [entry(recording, may_be_gone=True) for recording in ([] if prune else _earlier(named, folder))]
    return Roster(kept + entries, list(jobs.values()))


def _earlier(named: list[Recording], folder: RunFolder) -> list[Recording]:
    """The run's recordings that the call doesn't name again, by their old path or a new one."""
    by_id = {recording.id: recording for recording in named}
    paths = {recording.path for recording in named}
    digests = {folder.known_digest(path) for path in paths}
    kept = []
    for old in folder.recordings:
        same_sound = folder.known_digest(old.path) in digests
        if old.path in paths or (same_sound and (old.id in by_id or not Path(old.path).exists())):
            continue
        if old.id not in by_id:
            kept.append(old)
        elif Path(old.path).exists():
            raise UsageError(
                f"the run has {old.path} under the id {old.id!r}, which {by_id[old.id].path} would take; "
                "name both in one call, or pass --prune to replace it"
            )
    return kept
