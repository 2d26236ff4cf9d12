"""The record of which files in a run are ours. We write and delete only files that it names."""

import json
from collections.abc import Callable, Collection, Iterable

from speechmarkers import storage
from speechmarkers.errors import UsageError


class Register:
    """One writer's files, such as the report's, by their paths from the run's folder.

    A run that has no record, or a damaged one, starts from the files that `prove` shows to be ours.
    """

    def __init__(self, run: str, writer: str, prove: Callable[[], Iterable[str]]) -> None:
        self.run = run
        self._file = f"{run}/store/written-{writer}.json"
        self._saved = self._read()
        self.names = set(prove() if self._saved is None else self._saved)

    def check(self, names: Iterable[str], there: Collection[str]) -> None:
        """Refuses names that someone else's files have. `there` names the files that exist."""
        for name in names:
            if name in there and name not in self.names:
                raise UsageError(
                    f"{self.run}/{name}: speechmarkers did not write this file, and it would be overwritten; "
                    "move it, or choose another folder"
                )

    def claim(self, names: Collection[str], there: Collection[str]) -> None:
        """Records files that are about to be written, so that a crash leaves none of them unknown."""
        self.check(names, there)
        self.names.update(names)
        self.save()

    def remove(self, names: Iterable[str]) -> int:
        """Deletes those of the files that are ours, and only then forgets them. Returns how many."""
        ours = self.names.intersection(names)
        list(storage.at_once(lambda name: storage.remove([f"{self.run}/{name}"]), ours))
        if ours:
            self.names -= ours
            self.save()
        return len(ours)

    def _read(self) -> set[str] | None:
        try:
            return set(json.loads(storage.read(self._file)))
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            return None

    def save(self) -> None:
        if self.names != self._saved:
            storage.write(self._file, json.dumps(sorted(self.names), indent=0))
            self._saved = set(self.names)
