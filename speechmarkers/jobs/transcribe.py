"""Recordings in, text and word times out."""

from collections.abc import Iterable
from pathlib import Path

from speechmarkers import storage
from speechmarkers.config import CorrectorMode, Device, LanguageCode, Preset, Runner
from speechmarkers.corpora.listing import Call, find_recordings
from speechmarkers.jobs.follow_up import Wanted
from speechmarkers.jobs.recognition import for_text, settings_for
from speechmarkers.jobs.session import check_inputs, into_run, pick_runner
from speechmarkers.pipeline.result import Run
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
    return into_run(
        out, call, listing, files, settings, pick_runner(runner), prune, progress, Wanted(report=False)
    )
