"""Recordings of impaired speech in, measures that a clinician can read out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from speechmarkers.errors import StorageDown, UsageError

if TYPE_CHECKING:
    from speechmarkers.jobs.analyze import analyze
    from speechmarkers.jobs.augment import augment
    from speechmarkers.jobs.demo import demo
    from speechmarkers.jobs.download import download
    from speechmarkers.jobs.erase import erase
    from speechmarkers.jobs.evaluate import evaluate
    from speechmarkers.jobs.experiment import experiment
    from speechmarkers.jobs.export import export
    from speechmarkers.jobs.finetune import finetune
    from speechmarkers.jobs.norms import norms
    from speechmarkers.jobs.predict import predict
    from speechmarkers.jobs.replicate import replicate
    from speechmarkers.jobs.report import report
    from speechmarkers.jobs.rescore import rescore
    from speechmarkers.jobs.train import train
    from speechmarkers.jobs.transcribe import transcribe

__all__ = [
    "StorageDown",
    "UsageError",
    "analyze",
    "augment",
    "demo",
    "download",
    "erase",
    "evaluate",
    "experiment",
    "export",
    "finetune",
    "norms",
    "predict",
    "replicate",
    "report",
    "rescore",
    "train",
    "transcribe",
]


def __getattr__(name: str) -> Any:
    # Jobs load on first use, so that `--help` answers at once.
    if name in __all__:
        return getattr(import_module(f"speechmarkers.jobs.{name}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
