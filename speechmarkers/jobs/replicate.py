"""`replicate`: the paper's four tables, from a run of AphasiaBank."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd

from speechmarkers import storage
from speechmarkers.corpora.diagnoses import CONTROL, NOT_APHASIC, UNKNOWN_TYPE
from speechmarkers.errors import UsageError
from speechmarkers.finished import Finished
from speechmarkers.learn import published, stored
from speechmarkers.learn.cases import Reference, from_file, gather
from speechmarkers.learn.folds import by_person, by_site
from speechmarkers.learn.metrics import evaluate
from speechmarkers.learn.norms import load_norms
from speechmarkers.learn.sheets import write_csv
from speechmarkers.learn.study import PAPER, Study, folded
from speechmarkers.learn.targets import Target, read_target, warn_of_copies
from speechmarkers.learn.training import Trainer
from speechmarkers.scores import SCORES

_CALIBRATED = ("brier", "calibration_error", "coverage", "interval_level")


@dataclass(frozen=True)
class Replication:
    path: str
    results: dict[str, dict[str, Any]]
    page: str
    warnings: list[str]

    def __str__(self) -> str:
        return "\n".join(
            [self.page, *(f"Warning: {one}" for one in self.warnings), f"Written to {self.path}"]
        )


def replicate(
    run: storage.Given, norms: storage.Given, out: storage.Given, *, labels: storage.Given | None = None
) -> Replication:
    """Writes replication.md, results.json and a CSV file for each table into the folder `out`."""
    finished, folder, location = Finished(run), storage.locate(out), storage.locate(norms)
    if finished.about["settings"]["method"] != "paper":
        raise UsageError(f"{finished.path}: replicating needs a run that was analysed with --method paper")
    if stored.exists(folder):
        raise UsageError(f"{folder}: a file; the tables go into a folder")
    _check_room(folder)
    healthy, study = load_norms(location), Study(finished, labels)
    first = _first_visits(study)
    patients = first & (study.column("subtype").map(folded) != CONTROL)
    targets = {
        "aphasia": read_target(study, "group", first, [CONTROL, UNKNOWN_TYPE]),
        "subtypes": read_target(study, "subtype", first, published.FOUR_CLASSES),
        "quotient": read_target(study, "aq", patients, []),
    }
    warn_of_copies(study, targets["aphasia"])
    references = {name: from_file(study, target, healthy, location) for name, target in targets.items()}
    results = {name: _tested(study, target, PAPER, references[name]) for name, target in targets.items()}
    for category in published.CATEGORIES:
        scores = [name for name in PAPER if SCORES[name].category == category]
        results[category] = _tested(study, targets["subtypes"], scores, references["subtypes"])
    neither = int((first & (study.column("subtype").map(folded) == folded(NOT_APHASIC))).sum())
    later, preset = (study.rows["Chosen"] & ~first).sum(), finished.about["settings"]["preset"]
    about = [
        f"The first visits of {first.sum()} people; {later} other recordings are not used.",
        f"The {neither} who are not aphasic by the WAB count only for the Aphasia Quotient.",
        f"The preset is `{preset}`, and the norms are of {healthy.people} people.",
    ]
    page = published.page(about, results)
    stored.save(f"{folder}/results.json", {"format": stored.FORMAT, **results})
    for table in published.TITLES:
        rows = (row.cells() for row in published.rows_of(table, results))
        write_csv(f"{folder}/{table}.csv", published.COLUMNS, rows)
    storage.write(f"{folder}/replication.md", page)
    return Replication(folder, results, page, list(dict.fromkeys(study.warnings)))


def _check_room(folder: str) -> None:
    """results.json is written first, and shows that the files beside it are ours."""
    with suppress(OSError, ValueError, AttributeError):
        if {"format", "aphasia", "subtypes"} <= json.loads(storage.read(f"{folder}/results.json")).keys():
            return
    for name in ("results.json", "replication.md", *(f"{table}.csv" for table in published.TITLES)):
        if stored.exists(f"{folder}/{name}"):
            raise UsageError(f"{folder}: its {name} would be overwritten; choose another folder")


def _first_visits(study: Study) -> pd.Series:
    """One recording of each person."""
    rows = study.rows
    first = rows["Chosen"] & (rows["visit"].map(folded).isin(["", "1"]) if "visit" in rows else True)
    return pd.Series(rows.index.isin(rows[first].sort_index().drop_duplicates("Person").index), rows.index)


def _tested(study: Study, target: Target, scores: list[str], reference: Reference) -> dict[str, Any]:
    cases = gather(study, target, scores, reference)
    trainer = Trainer(cases, "paper", calibrated=False)
    sites = by_site(cases.person, target.rows["site"].to_numpy()) if "site" in target.rows else {}
    found = evaluate(cases, trainer.held_out(by_person(cases.person, target.truth)))
    elsewhere = evaluate(cases, trainer.held_out(list(sites.values()))) if len(sites) > 1 else None
    return _uncalibrated(found | {"norms": reference.source, "sites": len(sites), "by_site": elsewhere})


def _uncalibrated(metrics: Any) -> Any:
    """The paper's models give no probabilities or intervals, so figures about those would mean nothing."""
    if not isinstance(metrics, dict):
        return metrics
    return {name: _uncalibrated(value) for name, value in metrics.items() if name not in _CALIBRATED}
