"""Counts the tries at each step, out of reach of a worker's death. Ray would try a fatal one for ever."""

from collections import Counter
from typing import Any

TRIES = 3


class Ledger:
    def __init__(self) -> None:
        self.tries: Counter[str] = Counter()
        self.results: dict[str, Any] = {}

    def begin(self, names: list[str]) -> tuple[dict[str, Any], list[str], list[str]]:
        """The results that are known, the steps to do now, and those that have used up their tries.

        A step that a worker died on is done alone, so that it takes no other down with it again.
        """
        known = {name: self.results[name] for name in names if name in self.results}
        spent = [name for name in names if name not in known and self.tries[name] >= TRIES]
        rest = [name for name in names if name not in known and name not in spent]
        now = [name for name in rest if self.tries[name]][:1] or rest
        self.tries.update(now)
        return known, now, spent

    def end(self, results: dict[str, Any]) -> None:
        self.results |= results

    def loading(self, model: str, change: int) -> int:
        """How many loads of the model have begun and not ended."""
        self.tries[model] += change
        return self.tries[model]

    def take(self) -> list[Any]:
        for name in self.results:
            del self.tries[name]
        results, self.results = list(self.results.values()), {}
        return results
