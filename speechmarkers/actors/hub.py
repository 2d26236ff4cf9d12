"""Where a model's files are: in the user's folder, or in the hub's cache after one download."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock
from platformdirs import user_cache_path

from speechmarkers import storage
from speechmarkers.config import SERVED, TAGGER_VECTORS, Models
from speechmarkers.errors import UsageError

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
_WEIGHTS = (["model.safetensors", "model-*.safetensors"], ["pytorch_model.bin", "pytorch_model-*.bin"])

# Recordings are patients': no library may report on a run. These are read when each is imported.
for _name in ("HF_HUB_DISABLE_TELEMETRY", "DISABLE_SAFETENSORS_CONVERSION", "ORT_DISABLE_TELEMETRY"):
    os.environ.setdefault(_name, "1")


@dataclass(frozen=True)
class Model:
    name: str
    revision: str
    source: str = "hub"
    """Or "folder", "s3", "file", "server", or "package" for an installed spaCy pipeline."""

    def path(self) -> str:
        """On this machine, which may be a worker that has not downloaded it yet."""
        if self.source == "s3":
            return str(once(f"s3/{self.revision}", lambda target: _fetch(self, target)))
        return str(_snapshot(self.name, self.revision)) if self.source == "hub" else self.name

    def fetch(self, file: str) -> None:
        """A file that only some uses need, such as one language's adapter."""
        if self.source == "hub" and not Path(self.path(), file).exists():
            _from_hub(self.name, self.revision, [file])

    def forget(self) -> None:
        """Takes the copy of a model that has been deleted out of the cache."""
        shutil.rmtree(cache_folder() / "s3" / self.revision, ignore_errors=True)


def cache_folder() -> Path:
    return Path(os.environ.get("SPEECHMARKERS_CACHE") or user_cache_path("speechmarkers"))


def resolve(models: Models, earlier: dict[str, Model] | None = None) -> dict[str, Model]:
    """Each job's model and revision. Downloads those that aren't here; asks nothing about those that are."""
    known, names = pinned(models, earlier or {}), named(models)
    # The one that can't be downloaded comes first, so that its absence shows before gigabytes are fetched.
    jobs = sorted(names, key=lambda job: job != "vectors")
    return {job: known.get(job) or find(names[job], job) for job in jobs}


def named(models: Models) -> dict[str, str]:
    return {
        job: name
        for job in models.__struct_fields__
        if (name := getattr(models, job)) not in ("", TAGGER_VECTORS)
    }


def pinned(models: Models, earlier: dict[str, Model]) -> dict[str, Model]:
    """A run keeps the revision of a hub model that it began with, whatever the hub has now."""
    return {
        job: model
        for job, name in named(models).items()
        if (model := earlier.get(job))
        and model.source == "hub"
        and name in (model.name, f"{model.name}@{model.revision}")
    }


def once(name: str, make: Callable[[Path], object]) -> Path:
    """A file or folder of the cache. One process makes it while the others wait; none sees it half made."""
    target = cache_folder() / name
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.exists():
                partial = Path(f"{target}.partial")
                make(partial)
                partial.rename(target)
    return target


def _fetch(model: Model, target: Path) -> None:
    if find(model.name) != model:
        raise UsageError(f"model {model.name} changed while the job ran")
    for file in storage.listing(model.name, deep=True):
        with (
            storage.opened(file) as source,
            storage.writing(f"{target}{file.removeprefix(model.name)}") as copy,
        ):
            shutil.copyfileobj(source, copy)


def find(name: str, job: str = "") -> Model:
    if name.startswith(SERVED):
        return Model(name.removeprefix(SERVED), name, "server")
    if job == "ngram":
        if not (stat := storage.Files().stat(name := storage.locate(name))):
            raise UsageError(f"{name}: no such file")
        return Model(name, hashlib.sha256(repr((name, *stat)).encode()).hexdigest()[:40], "file")
    if storage.on_s3(name):
        if not (files := storage.listing(name := storage.locate(name), deep=True)):
            raise UsageError(f"model {name}: no such folder")
        state = repr([(file.removeprefix(name), *stat) for file, stat in files.items()])
        return Model(name, hashlib.sha256(state.encode()).hexdigest()[:40], "s3")
    if Path(name).is_absolute() and Path(name).is_dir():
        return Model(name, _folder_digest(Path(name)), "folder")
    if job == "vectors":
        try:
            return Model(name, metadata.version(name), "package")
        except metadata.PackageNotFoundError:
            raise UsageError(
                f"spaCy's {name} is not installed: run `python -m spacy download {name}`"
            ) from None
    repository, _, revision = name.partition("@")
    return Model(repository, _snapshot(repository, revision or "main").name)


def _folder_digest(folder: Path) -> str:
    """Of its files' content, which is read again only when a size or a time changes."""
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    state = repr([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])

    def digest(target: Path) -> None:
        total = hashlib.sha256()
        for file in files:
            with file.open("rb") as content:
                total.update(hashlib.file_digest(content, "sha256").digest())
        target.write_text(total.hexdigest()[:40])

    return once(f"folders/{hashlib.sha256(state.encode()).hexdigest()}", digest).read_text()


def _snapshot(repository: str, revision: str) -> Path:
    # The hub's cache can't say whether a download finished, so a note of ours does.
    def note(of_revision: str) -> str:
        return f"hub/{quote(repository, safe='')}@{quote(of_revision, safe='')}"

    def fetch(target: Path) -> None:
        folder = _download(repository, revision)
        target.write_text(str(folder))
        if folder.name != revision:
            (cache_folder() / note(folder.name)).write_text(str(folder))

    while not _has_weights(folder := Path(once(note(revision), fetch).read_text())):
        (cache_folder() / note(revision)).unlink(missing_ok=True)
    return folder


def _download(repository: str, revision: str) -> Path:
    for weights in _WEIGHTS:
        if _has_weights(found := _from_hub(repository, revision, _SMALL_FILES + weights)):
            return found
    raise UsageError(f"model {repository}: no PyTorch or safetensors weights could be downloaded")


def _from_hub(repository: str, revision: str, patterns: list[str]) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(repository, revision=revision, allow_patterns=patterns, ignore_patterns="*/*")
        )
    except Exception as error:
        cause = str(error).strip().splitlines()[0]
        raise UsageError(f"model {repository} is not a folder and can't be downloaded: {cause}") from error


def job_of(model: Model) -> str:
    """ "clean" for a Whisper, and "acoustic" for a CTC model."""
    try:
        about = json.loads(Path(model.path(), "config.json").read_bytes())
    except (OSError, ValueError):
        raise UsageError(f"model {model.name} has no config.json; has its training finished?") from None
    if about.get("model_type") == "whisper":
        return "clean"
    if any(name.endswith("ForCTC") for name in about.get("architectures") or []):
        return "acoustic"
    raise UsageError(f"model {model.name} is neither a Whisper nor a CTC model")


def _has_weights(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for patterns in _WEIGHTS for pattern in patterns)
