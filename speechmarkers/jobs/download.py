"""Fetches a preset's models, so that later runs need no network."""

from pathlib import Path

from speechmarkers.actors.hardware import load_letters
from speechmarkers.actors.hub import Model, resolve
from speechmarkers.config import LanguageCode, Preset
from speechmarkers.jobs.recognition import settings_for


def download(
    *,
    preset: Preset | None = None,
    language: LanguageCode | None = None,
    config: str | Path | None = None,
    correct: bool = False,
) -> dict[str, Model]:
    """Downloads each model that isn't here yet. Returns the model of each job."""
    settings, _ = settings_for(config, None, correct, None, preset=preset, language=language)
    models = resolve(settings.used)
    if "acoustic" in models and settings.language != "en":
        load_letters(models["acoustic"], settings.spoken)
    return models
