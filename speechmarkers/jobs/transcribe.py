"""Recordings in, text and word times out."""

from collections.abc import Iterable
from pathlib import Path

from speechmarkers import storage
from speechmarkers.config import CorrectorMode, Device, LanguageCode, Preset, Runner
from speechmarkers.corpora.listing import Call
from speechmarkers.jobs.follow_up import Wanted
from speechmarkers.jobs.recognition import for_scores, for_text, settings_for
from speechmarkers.jobs.session import check_inputs, into_run, pick_runner
from speechmarkers.pipeline.result import Run
from speechmarkers.pipeline.roster import request_for
from speechmarkers.pipeline.run_folder import read_run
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
    folder = read_run(out, must_exist=False)
    earlier = folder.index.settings
    # Naming a recogniser replaces the run's way of transcribing, and naming none keeps it.
    same_preset = preset in (None, earlier.get("preset")) and language in (None, earlier.get("language"))
    same_way = same_preset and not (model or ngram)
    settings, job = settings_for(
        config,
        model,
        correct,
        terms,
        earlier if same_way else for_scores(earlier),
        preset=preset,
        language=language,
        device=device,
    )
    if same_way and earlier.get("transcriber") in ("clean", "acoustic"):
        job = earlier["transcriber"]
    settings = for_text(settings, job, ngram)
    request = request_for(Call(tuple(map(storage.locate, given)), channel), folder, settings.language, prune)
    return into_run(out, folder, request, settings, pick_runner(runner), progress, Wanted(report=False))
