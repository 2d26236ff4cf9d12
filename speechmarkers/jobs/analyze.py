"""Recordings in, every score out."""

from collections.abc import Iterable
from pathlib import Path

from speechmarkers import storage
from speechmarkers.config import CorrectorMode, Device, LanguageCode, Method, Preset, Runner, TranscriptSource
from speechmarkers.corpora.listing import Call, find_recordings
from speechmarkers.errors import UsageError
from speechmarkers.jobs.follow_up import Wanted
from speechmarkers.jobs.preview import preview
from speechmarkers.jobs.recognition import settings_for
from speechmarkers.jobs.session import check_inputs, into_run, pick_runner
from speechmarkers.pipeline.result import Run
from speechmarkers.storage import Given


def analyze(
    inputs: Given | Iterable[Given],
    out: Given | None = None,
    *,
    preset: Preset | None = None,
    method: Method | None = None,
    language: LanguageCode | None = None,
    config: str | Path | None = None,
    runner: Runner | None = None,
    device: Device | None = None,
    channel: int | None = None,
    turns: Given | None = None,
    participant_at: float | None = None,
    participant: str | None = None,
    transcript: TranscriptSource = "automatic",
    model: Given | None = None,
    correct: bool | CorrectorMode = False,
    terms: Given | None = None,
    prune: bool = False,
    dry_run: bool = False,
    report: bool = True,
    progress: bool = True,
) -> Run:
    """Analyses files, folders, sheets and corpora into the tables of the folder `out`.

    A bad recording is listed in the result's `failed`. A wrong call raises UsageError.
    With `dry_run` nothing is written, and the result is a Preview.
    """
    settings, _ = settings_for(
        config, model, correct, terms, preset=preset, method=method, language=language, device=device
    )
    if settings.transcriber or settings.models.ngram:
        raise UsageError(f"{config}: scores need both speech models, and no n-gram model")
    runner = pick_runner(runner)
    given = storage.several(inputs)
    _check(given, channel, participant_at, participant, transcript)
    locations = tuple(map(storage.locate, given))
    call = Call(
        locations,
        channel,
        (turns and storage.locate(turns)) or None,
        participant,
        None if participant_at is None else float(participant_at),
        transcript == "human",
    )
    files = storage.Files()
    listing = find_recordings(call, files, settings.language)
    if dry_run:
        return preview(listing, files, out, settings)
    if out is None:
        raise UsageError("name the run's folder with --out")
    return into_run(out, call, listing, files, settings, runner, prune, progress, Wanted(report))


def _check(
    given: list[Given], channel: int | None, moment: float | None, voice: str | None, transcript: str
) -> None:
    check_inputs(given, channel)
    if moment is not None and not moment >= 0:
        raise UsageError("--participant-at takes seconds from the recording's start")
    if moment is not None and voice is not None:
        raise UsageError("give --participant or --participant-at, not both")
    if transcript not in ("automatic", "human"):
        raise UsageError(f"the transcript is automatic or human, not {transcript!r}")
