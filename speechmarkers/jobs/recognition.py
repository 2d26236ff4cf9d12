"""The options that choose a recogniser and its corrector, as settings."""

from pathlib import Path
from typing import Any, get_args

import msgspec

from speechmarkers import storage
from speechmarkers.actors.hub import find, job_of
from speechmarkers.adapt.tuned import note_of
from speechmarkers.config import PRESETS, Config, CorrectorMode, beside, load_config
from speechmarkers.errors import UsageError
from speechmarkers.storage import Given

MAX_TERMS = 5000


def settings_for(
    config: str | Path | None,
    model: Given | None,
    correct: bool | CorrectorMode,
    terms: Given | None,
    earlier: dict[str, Any] | None = None,
    **options: Any,
) -> tuple[Config, str | None]:
    """Also the job that `model` took. A model that we fine-tuned brings its language.

    What the call doesn't name stays as it is in a run's `earlier` settings.
    """
    job, chosen = None, {}
    if model:
        name = storage.locate(model) if str(model).startswith("s3:") else beside(None, str(model))
        job, note = job_of(found := find(name)), note_of(found)
        if note and (options.get("language") or note.language) != note.language:
            raise UsageError(f"model {model} was fine-tuned for the language {note.language}")
        options, chosen = options | ({"language": note.language} if note else {}), {job: name}
    if earlier and terms:
        earlier = earlier | {"corrector": earlier.get("corrector", {}) | {"terms": []}}
    settings = load_config(config, earlier, **options)
    if correct not in (True, False, *get_args(CorrectorMode)):
        raise UsageError(f"the corrector is checked or paper, not {correct!r}")
    corrector = settings.corrector
    if isinstance(correct, str) or (correct and corrector.mode == "off"):
        corrector = msgspec.structs.replace(corrector, mode="checked" if correct is True else correct)
    if terms:
        if corrector.mode == "off":
            raise UsageError("--terms are for the corrector; add --correct")
        corrector = msgspec.structs.replace(corrector, terms=[*corrector.terms, *lines_of(terms)])
    if len(corrector.terms) > MAX_TERMS:
        raise UsageError(f"{terms or config}: more than the limit of {MAX_TERMS} terms")
    models = msgspec.structs.replace(settings.models, **chosen)
    return msgspec.structs.replace(settings, corrector=corrector, models=models), job


def for_scores(earlier: dict[str, Any]) -> dict[str, Any]:
    """A run's settings, without what made it one of transcripts alone."""
    if not earlier.get("transcriber"):
        return earlier
    models = {
        job: name for job, name in earlier["models"].items() if job != "ngram" and (name or job != "acoustic")
    }
    return earlier | {"transcriber": None, "models": models}


def for_text(settings: Config, job: str | None, ngram: Given | None = None) -> Config:
    """With `job`, that model alone transcribes."""
    models = settings.models
    if ngram := ngram or models.ngram:
        if job == "clean":
            raise UsageError("an n-gram model is for a CTC model, and not for Whisper")
        job, models = "acoustic", msgspec.structs.replace(models, ngram=storage.locate(ngram))
    if (
        job != "acoustic"
        and settings.preset == "small"
        and models.acoustic == PRESETS["small", "nl"].acoustic
    ):
        # Dutch has no CTC model of a laptop's size.
        job, models = "clean", msgspec.structs.replace(models, acoustic="")
    return msgspec.convert(
        msgspec.to_builtins(settings) | {"transcriber": job or "both", "models": models}, Config
    )


def lines_of(file: Given) -> list[str]:
    try:
        lines = storage.read_text(storage.locate(file)).splitlines()
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
    return list(dict.fromkeys(" ".join(line.split()) for line in lines if any(map(str.isalnum, line))))
