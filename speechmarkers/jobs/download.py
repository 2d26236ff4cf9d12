"""Fetches a preset's models, so that later runs need no network."""

from pathlib import Path

from speechmarkers.actors.hub import Model, resolve
from speechmarkers.actors.whisper import convert
from speechmarkers.config import LanguageCode, Preset, load_config


def download(
    *, preset: Preset | None = None, language: LanguageCode | None = None, config: str | Path | None = None
) -> dict[str, Model]:
    """Downloads each model that isn't here yet and converts Whisper. Returns the model of each job."""
    models = resolve(load_config(config, preset=preset, language=language).models)
    convert(models["clean"])
    return models
