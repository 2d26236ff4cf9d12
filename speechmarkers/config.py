"""Settings: a preset, then the user's TOML file, then the options of the call."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from speechmarkers import storage
from speechmarkers.errors import UsageError
from speechmarkers.languages import LANGUAGES, Language

Preset = Literal["small", "paper"]
Method = Literal["default", "paper"]
LanguageCode = Literal["en", "nl"]
Runner = Literal["local", "ray"]
Device = Literal["auto", "cpu", "cuda"]
TranscriptSource = Literal["automatic", "human"]
ExportFormat = Literal["chat", "textgrid", "srt", "xlsx"]

TAGGER_VECTORS = "tagger"


class Models(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A hub name (`name@revision` pins it) or a folder for each job. Empty: the job has no model."""

    acoustic: str = ""
    clean: str = ""
    tags: str = ""
    grammar: str = ""
    infilling: str = ""
    vectors: str = ""
    """A spaCy pipeline, or "tagger" for the tagger's hidden states."""
    perplexity: str = ""


_XLSR = "jonatasgrosman/wav2vec2-large-xlsr-53-"
PRESETS = {
    ("small", "en"): Models(
        acoustic="facebook/wav2vec2-base-960h",
        clean="openai/whisper-small",
        tags="FacebookAI/roberta-base",
        grammar="google-t5/t5-small",
        infilling="google-t5/t5-small",
        vectors=TAGGER_VECTORS,
        perplexity="openai-community/gpt2",
    ),
    ("paper", "en"): Models(
        acoustic=f"{_XLSR}english",
        clean="openai/whisper-large-v3",
        tags="KoichiYasuoka/roberta-base-english-upos",
        grammar="cointegrated/roberta-large-cola-krishna2020",
        infilling="google/pegasus-large",
        vectors="en_core_web_sm",
        perplexity="openai-community/gpt2",
    ),
    ("small", "nl"): Models(acoustic=f"{_XLSR}dutch", clean="openai/whisper-small"),
    ("paper", "nl"): Models(acoustic=f"{_XLSR}dutch", clean="openai/whisper-large-v3"),
}


class PoolSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What is left out comes from the cluster's resources."""

    actors: Annotated[int, msgspec.Meta(ge=1)] | None = None
    gpus: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    threads: Annotated[int, msgspec.Meta(ge=1)] | None = None


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    preset: Preset = "small"
    method: Method = "default"
    language: LanguageCode = "en"
    check_language: bool = True
    pause_seconds: Annotated[float, msgspec.Meta(ge=0.1, le=10)] = 0.3
    chunk_words: Annotated[int, msgspec.Meta(ge=10)] = 200
    device: Device = "auto"
    precision: Literal["auto", "float32"] = "auto"
    threads: Annotated[int, msgspec.Meta(ge=1)] | None = None
    models: Models = Models()
    pools: dict[
        Literal["acoustic", "clean", "tags", "grammar", "infilling", "vectors", "perplexity"], PoolSettings
    ] = {}

    @property
    def spoken(self) -> Language:
        return LANGUAGES[self.language]

    def has_model(self, job: str) -> bool:
        name = getattr(self.models, job)
        return self.has_model("tags") if name == TAGGER_VECTORS else bool(name)

    @property
    def tagger_vectors(self) -> bool:
        return self.models.vectors == TAGGER_VECTORS


def load_config(
    file: str | Path | None = None, earlier: dict[str, Any] | None = None, **options: Any
) -> Config:
    """Options that are None are left to the file, then to a run's `earlier` settings, then to the default."""
    settings = _read(file) if file else {}
    settings |= {name: value for name, value in options.items() if value is not None}
    if earlier:
        same = all(settings.get(name, earlier[name]) == earlier[name] for name in ("preset", "language"))
        models = settings.get("models", {})
        settings = (
            earlier
            | settings
            | {"models": earlier["models"] | models if same and isinstance(models, dict) else models}
        )
    source = f"{file}: " if file else ""
    try:
        config = msgspec.convert(settings, Config)
    except msgspec.ValidationError as error:
        raise UsageError(f"{source}wrong setting: {error}") from None
    chosen = {job: _beside(file, name) for job, name in settings.get("models", {}).items()}
    models = msgspec.structs.replace(PRESETS[config.preset, config.language], **chosen)
    if not (models.acoustic and models.clean):
        raise UsageError(f"{source}the acoustic and clean models can be replaced, but not left out")
    return msgspec.structs.replace(config, models=models)


def _read(file: str | Path) -> dict[str, Any]:
    try:
        return tomllib.loads(storage.read_text(storage.locate(file)))
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file}: not valid TOML: {error}") from None


def _beside(file: str | Path | None, name: str) -> str:
    """A model's folder is looked for from the config file's own; any other name is the hub's."""
    folder = Path(file or ".").parent / Path(name).expanduser()
    return str(folder.resolve()) if name not in ("", TAGGER_VECTORS) and folder.is_dir() else name
