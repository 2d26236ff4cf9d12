"""`norms`: the healthy prototypes of a run."""

from dataclasses import dataclass

from speechmarkers import storage
from speechmarkers.errors import UsageError
from speechmarkers.finished import Finished
from speechmarkers.learn import stored
from speechmarkers.learn.norming import estimate
from speechmarkers.learn.norms import Norms
from speechmarkers.learn.notes import leave_note
from speechmarkers.learn.options import Filters, Names, filters_of, names_of
from speechmarkers.learn.study import Study


@dataclass(frozen=True)
class Estimated:
    path: str
    norms: Norms
    warnings: list[str]

    def __str__(self) -> str:
        found = self.norms
        adjusted = f", adjusted for {' and '.join(found.covariates.names)}" if found.covariates.names else ""
        tasks = ", ".join(f"{name} ({group.people})" for name, group in found.tasks.items())
        lines = [
            f"Norms of {len(found.whole.scores)} scores from {found.people} people{adjusted}: {self.path}",
            *([f"By task, with the number of people: {tasks}"] if tasks else []),
        ]
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])


class Norming:
    """The norms as the run's tables give them now, not yet stored."""

    def __init__(
        self, run: storage.Given, *, where: list[str], adjust: list[str], labels: str | None
    ) -> None:
        self._options = {"where": where, "adjust": adjust, "labels": labels}
        self._study = Study(Finished(run), labels)
        self._norms, self._rows = estimate(self._study, where, adjust)
        self.stamp = self._norms.stamp

    def store(self, out: str) -> Estimated:
        # The note comes first: nothing fitted on a person may exist that `erase` can't find.
        leave_note(self._study, "norms", out, self.stamp, self._options, self._rows)
        stored.save(out, self._norms)
        return Estimated(out, self._norms, self._study.warnings)


def norms(
    run: storage.Given,
    out: storage.Given,
    *,
    where: Filters = None,
    adjust: Names = None,
    labels: storage.Given | None = None,
) -> Estimated:
    """Estimates norms from the recordings that `where` picks, and writes them to the file `out`."""
    location = storage.locate(out)
    if storage.listing(location):
        raise UsageError(f"{location}: a folder; name a file, such as norms.json")
    if stored.exists(location):
        try:
            stored.load(location, Norms, even_stale=True)
        except UsageError as error:
            raise UsageError(f"{error}, so it is not overwritten") from None
    sheet = storage.locate(labels) if labels else None
    return Norming(run, where=filters_of(where), adjust=names_of(adjust), labels=sheet).store(location)
