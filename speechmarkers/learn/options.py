"""Options that take several values, from the command line or from Python."""

from collections.abc import Iterable, Mapping
from typing import Any

Names = str | Iterable[Any] | None
Filters = str | Mapping[str, Any] | Iterable[str] | None


def names_of(given: Names) -> list[str]:
    """`a,b` or a list."""
    parts = given.split(",") if isinstance(given, str) else given or []
    return [name for part in parts if (name := str(part).strip())]


def filters_of(given: Filters) -> list[str]:
    """`COLUMN=VALUE`, a list of those, or a dict."""
    if isinstance(given, Mapping):
        return [f"{column}={value}" for column, value in given.items()]
    return [given] if isinstance(given, str) else list(given or [])
