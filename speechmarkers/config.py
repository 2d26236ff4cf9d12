"""Settings: a preset, then the user's TOML file, then the options of the call."""

import tomllib
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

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
CorrectorMode = Literal["checked", "paper"]
Tuning = Literal["full", "lora", "adapter"]

TAGGER_VECTORS = "tagger"
SERVED = "server:"
"""Before the name of a model that a server has, and that is not downloaded."""
TEXT_JOBS = ("tags", "grammar", "infilling", "vectors", "perplexity")
SCORING_JOBS = ("acoustic", "clean", *TEXT_JOBS)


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
    corrector: str = ""
    ngram: str = ""
    """A file: an ARPA model, or sentences to estimate one from."""


_XLSR = "jonatasgrosman/wav2vec2-large-xlsr-53-"
_CORRECTORS = {"small": "HuggingFaceTB/SmolLM2-360M-Instruct", "paper": "Qwen/Qwen2.5-7B-Instruct"}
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


class Corrector(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    mode: Literal["off", "checked", "paper"] = "off"
    backend: Literal["auto", "transformers", "vllm"] = "auto"
    server: str = ""
    """The address of an OpenAI-style API, which then takes the back end's place."""
    remote_host: str = ""
    """The server's host, where that is not this machine: patients' words will go there."""
    prompt: str = ""
    terms: list[str] = []
    attempt: int = 0
    """Another number asks again, for a server that doesn't always give the same answer."""

    def __post_init__(self) -> None:
        if not self.server:
            return
        address = urlsplit(self.server)
        if address.scheme not in ("http", "https") or not address.hostname or "@" in address.netloc:
            raise ValueError("the corrector's server is like http://localhost:8000/v1, with no password")
        if not (_is_loopback(address.hostname) or address.hostname == self.remote_host.lower()):
            raise ValueError(
                f"the corrector's server is not on this machine, and patients' words would go to it; "
                f'to allow that, add remote_host = "{address.hostname}"'
            )


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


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
    transcriber: Literal["both", "clean", "acoustic"] | None = None
    """For a run that has transcripts and no scores: the model that makes them."""
    ngram_weight: Annotated[float, msgspec.Meta(ge=0)] = 0.5
    word_bonus: float = 1.0
    corrector: Corrector = Corrector()
    pools: dict[
        Literal["acoustic", "clean", "tags", "grammar", "infilling", "vectors", "perplexity", "corrector"],
        PoolSettings,
    ] = {}

    @property
    def spoken(self) -> Language:
        return LANGUAGES[self.language]

    @property
    def used(self) -> Models:
        """Only the models that these settings call for."""
        idle = dict.fromkeys(TEXT_JOBS if self.transcriber else (), "")
        if self.transcriber in ("clean", "acoustic") and self.corrector.mode != "checked":
            idle["acoustic" if self.transcriber == "clean" else "clean"] = ""
        corrector = SERVED * bool(self.corrector.server) + self.models.corrector
        return msgspec.structs.replace(
            self.models, **idle, corrector=corrector if self.corrector.mode != "off" else ""
        )

    def has_model(self, job: str) -> bool:
        name = getattr(self.used, job)
        return self.has_model("tags") if name == TAGGER_VECTORS else bool(name)

    @property
    def tagger_vectors(self) -> bool:
        return self.models.vectors == TAGGER_VECTORS


def load_config(
    file: str | Path | None = None, earlier: dict[str, Any] | None = None, **options: Any
) -> Config:
    """Options that are None are left to the file, then to a run's `earlier` settings, then to the default."""
    settings = read_toml(file) if file else {}
    settings |= {name: value for name, value in options.items() if value is not None}
    if earlier:
        same = all(settings.get(name, earlier[name]) == earlier[name] for name in ("preset", "language"))
        models = settings.get("models", {})
        if isinstance(corrector := settings.get("corrector"), dict):
            settings["corrector"] = earlier.get("corrector", {}) | corrector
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
    chosen = {job: beside(file, name) for job, name in settings.get("models", {}).items()}
    chosen["corrector"] = chosen.get("corrector") or _CORRECTORS[config.preset]
    models = msgspec.structs.replace(PRESETS[config.preset, config.language], **chosen)
    if not (models.clean and (models.acoustic or config.transcriber == "clean")):
        raise UsageError(f"{source}the acoustic and clean models can be replaced, but not left out")
    return msgspec.structs.replace(config, models=models)


def read_toml(file: str | Path) -> dict[str, Any]:
    try:
        return tomllib.loads(storage.read_text(storage.locate(file)))
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file}: not valid TOML: {error}") from None


def beside(file: str | Path | None, name: str) -> str:
    """A model's folder is looked for from the config file's own; any other name is the hub's."""
    folder = Path(file or ".").parent / Path(name).expanduser()
    return str(folder.resolve()) if name not in ("", TAGGER_VECTORS) and folder.exists() else name
