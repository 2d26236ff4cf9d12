"""Recordings in, every score out."""

from collections.abc import Iterable
from pathlib import Path

from speechmarkers import storage
from speechmarkers.config import CorrectorMode, Device, LanguageCode, Method, Preset, Runner, TranscriptSource
from speechmarkers.corpora.listing import Call
from speechmarkers.errors import UsageError
from speechmarkers.jobs.follow_up import Wanted
from speechmarkers.jobs.preview import preview
from speechmarkers.jobs.recognition import for_scores, settings_for
from speechmarkers.jobs.session import check_folder, check_inputs, into_run, pick_runner
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.roster import request_for
from speechmarkers.pipeline.run_folder import RunFolder, read_run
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
    transcript: TranscriptSource | None = None,
    model: Given | None = None,
    correct: bool | CorrectorMode = False,
    terms: Given | None = None,
    prune: bool = False,
    dry_run: bool = False,
    report: bool = True,
    progress: bool = True,
) -> Run:
    """Analyses files, folders, sheets and corpora into the tables of the folder `out`.

    The run keeps its settings and what it knows of its recordings, unless this call says otherwise.
    A bad recording is listed in the result's `failed`. A wrong call raises UsageError.
    With `dry_run` nothing is written, and the result is a Preview.
    """
    folder = read_run(out, must_exist=False) if out is not None else RunFolder("")
    earlier = for_scores(folder.index.settings)
    settings, _ = settings_for(
        config, model, correct, terms, earlier, preset=preset, method=method, language=language, device=device
    )
    if settings.transcriber or settings.models.ngram:
        raise UsageError(f"{config}: scores need both speech models, and no n-gram model")
    runner = pick_runner(runner)
    given = storage.several(inputs)
    _check(given, channel, participant_at, participant, transcript)
    call = Call(
        tuple(map(storage.locate, given)),
        channel,
        (turns and storage.locate(turns)) or None,
        participant,
        None if participant_at is None else float(participant_at),
        transcript == "human",
    )
    request = request_for(call, folder, settings.language, prune, names_transcript=transcript is not None)
    if dry_run:
        if out is not None:
            check_folder(folder, Wanted(report))
        return preview(request, folder, settings)
    if out is None:
        raise UsageError("name the run's folder with --out")
    return into_run(out, folder, request, settings, runner, progress, Wanted(report))


def _check(
    given: list[Given], channel: int | None, moment: float | None, voice: str | None, transcript: str | None
) -> None:
    check_inputs(given, channel)
    if moment is not None and not moment >= 0:
        raise UsageError("--participant-at takes seconds from the recording's start")
    if moment is not None and voice is not None:
        raise UsageError("give --participant or --participant-at, not both")
    if transcript not in (None, "automatic", "human"):
        raise UsageError(f"the transcript is automatic or human, not {transcript!r}")
