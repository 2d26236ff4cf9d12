"""Recordings of impaired speech in, measures that a clinician can read out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from speechmarkers.errors import UsageError

if TYPE_CHECKING:
    from speechmarkers.jobs.analyze import analyze
    from speechmarkers.jobs.demo import demo
    from speechmarkers.jobs.download import download

__all__ = ["UsageError", "analyze", "demo", "download"]


def __getattr__(name: str) -> Any:
    # Jobs load on first use, so that `--help` answers at once.
    if name in __all__:
        return getattr(import_module(f"speechmarkers.jobs.{name}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
