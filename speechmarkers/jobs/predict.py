"""`predict`: a model's answers for a run, kept beside its scores."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from speechmarkers import storage
from speechmarkers.finished import Finished
from speechmarkers.jobs.fitted import check_not_erased
from speechmarkers.jobs.opening import open_to_change
from speechmarkers.learn.history import History, changes, rounded
from speechmarkers.learn.model import COVERAGE, Model, load_model, model_folder
from speechmarkers.learn.prediction import Prediction, cells, predict_run

_SHOWN = 20


@dataclass(frozen=True)
class Predicted:
    path: str
    predictions: list[Prediction]
    changed: dict[str, str]
    """By id, against the run's last predictions of the same target. Empty the first time."""

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        total, declined = len(self.predictions), sum(bool(one.declined) for one in self.predictions)
        yield from (f"{one.id}: {_told(one)}" for one in self.predictions[:_SHOWN])
        if total > _SHOWN:
            yield f"and {total - _SHOWN} more"
        notes = Counter(note for one in self.predictions for note in _sentences(one.note))
        yield from (f"Note ({count} of {total}): {note}." for note, count in notes.most_common(6))
        yield f"{total - declined} predicted, {declined} declined: {self.path}"
        if self.changed:
            yield f"{len(self.changed)} changed:"
        yield from (f"  {id}: {change}" for id, change in islice(self.changed.items(), _SHOWN))
        if len(self.changed) > _SHOWN:
            yield f"  and {len(self.changed) - _SHOWN} more"


def predict(run: storage.Given, model: storage.Given) -> Predicted:
    """Writes predictions.parquet and predictions.csv into the run, and keeps the set before."""
    Finished(run).check()
    with open_to_change(run, create=True) as folder:
        predicted = write_predictions(folder.path, model)
        folder.index.applied["model"] = model_folder(model)
        if folder.has_index:
            folder.save()
    return predicted


def write_predictions(run: str, model: storage.Given) -> Predicted:
    """For a job that has the run open."""
    finished, loaded = Finished(run), load_model(model)
    check_not_erased(run, model_folder(model), loaded)
    predictions = predict_run(finished, loaded)
    table = _table(finished, loaded, model_folder(model), predictions)
    history = History(finished.path)
    changed = changes(history.last_of(loaded.target), table)
    history.publish(table)
    return Predicted(f"{finished.path}/predictions.csv", predictions, changed)


def _table(run: Finished, model: Model, location: str, predictions: list[Prediction]) -> pa.Table:
    speakers = run.table("recordings", ["speaker"]).column(0).to_pylist()
    rows = [
        {"id": one.id, "speaker": speaker, "target": model.target, **cells(one, model.classes)}
        | {
            "declined": one.declined,
            "drivers": "; ".join(f"{name} {size:+.3g}" for name, size in one.drivers) or None,
            "note": one.note,
            "model": location,
        }
        for one, speaker in zip(predictions, speakers, strict=True)
    ]
    numbers = set(cells(predictions[0], model.classes)) - {"label"}
    schema = pa.schema({name: pa.float64() if name in numbers else pa.string() for name in rows[0]})
    return pa.Table.from_pylist(rows, schema)


def _told(one: Prediction) -> str:
    if one.declined:
        return f"declined, since {one.declined}"
    drivers = ", ".join(f"{name} {size:+.2f}" for name, size in one.drivers[:3])
    if one.label is not None:
        return f"{one.label} (probability {min(one.probabilities[one.label], 0.99):.2f}); {drivers}"
    value, low, high = (rounded(number or 0) for number in (one.value, one.low, one.high))
    return f"{value} ({COVERAGE:.0%} interval {low} to {high}); {drivers}"


def _sentences(note: str | None) -> list[str]:
    return note.removesuffix(".").split(". ") if note else []
