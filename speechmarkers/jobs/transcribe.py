"""Recordings in, text and word times out."""

from collections.abc import Iterable
from pathlib import Path

from speechmarkers import storage
from speechmarkers.config import Config, CorrectorMode, Device, LanguageCode, Preset, Runner
from speechmarkers.corpora.listing import Call, Listing, find_recordings
from speechmarkers.errors import UsageError
from speechmarkers.jobs.follow_up import Wanted
from speechmarkers.jobs.recognition import for_text, settings_for
from speechmarkers.jobs.session import bring_up_to_date, check_inputs, pick_runner, result_for
from speechmarkers.pipeline.corrections import take_up
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.roster import take_in
from speechmarkers.pipeline.run_folder import open_run
from speechmarkers.storage import Given


def transcribe(
    inputs: Given | Iterable[Given],
    out: Given,
    *,
    model: Given | None = None,
    ngram: Given | None = None,
    correct: bool | CorrectorMode = False,
    terms: Given | None = None,
    preset: Preset | None = None,
    language: LanguageCode | None = None,
    config: str | Path | None = None,
    runner: Runner | None = None,
    device: Device | None = None,
    channel: int | None = None,
    prune: bool = False,
    progress: bool = True,
) -> Run:
    """Transcribes everyone who is heard, as `analyze` would, or with `model` alone."""
    given = storage.several(inputs)
    check_inputs(given, channel)
    settings, job = settings_for(
        config, model, correct, terms, preset=preset, language=language, device=device
    )
    settings = for_text(settings, job, ngram)
    call = Call(tuple(map(storage.locate, given)), channel)
    listing = find_recordings(call, files := storage.Files(), settings.language)
    return into_run(out, call, listing, files, settings, pick_runner(runner), prune, progress)


def into_run(
    out: Given,
    call: Call | None,
    listing: Listing,
    files: storage.Files,
    settings: Config,
    runner: Runner,
    prune: bool,
    progress: bool,
) -> Run:
    run = result_for(out)
    with open_run(out, create=True) as folder:
        if folder.index.settings and not folder.index.settings.get("transcriber"):
            raise UsageError(
                f"{folder.path}: this run has scores, which would be lost; choose another folder"
            )
        folder.files, run.skipped = files, listing.skipped
        take_in(call, listing.recordings, folder, prune)
        named = {recording.id for recording in listing.recordings}
        run.kept = len({recording.id for recording in folder.index.recordings} - named)
        take_up(folder, [], settings.spoken)
        return bring_up_to_date(folder, settings, run, runner, progress, Wanted(report=False), named)
