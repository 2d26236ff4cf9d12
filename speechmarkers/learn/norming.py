"""Estimates norms from a run's tables, with one score in memory at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from speechmarkers.errors import UsageError
from speechmarkers.finished import Finished
from speechmarkers.learn.norms import PROBITS, Group, Norm, Norms
from speechmarkers.learn.stored import digest
from speechmarkers.learn.study import COMPARABLE, Study, folded, without_length
from speechmarkers.learn.yardstick import FEWEST_PEOPLE, covariates_of, fit_lines, shares, where_known
from speechmarkers.scores.analysis import in_whole


@dataclass
class Samples:
    """The rows of a table that belong to some of a run's recordings."""

    run: Finished
    table: str
    recordings: pd.DataFrame

    @cached_property
    def index(self) -> pd.DataFrame:
        """By row of the table: the recording's place in `recordings`, the task, and whether it is short."""
        ids = self.run.table(self.table, ["id"]).column(0).combine_chunks().dictionary_encode()
        at = self.recordings.index.get_indexer(ids.dictionary.to_pylist())[ids.indices.to_numpy()]
        if self.table == "scores":
            found = pd.DataFrame({"task": None, "short": self.recordings["Short"].to_numpy()[at]})
        else:
            found = self.run.table(self.table, ["task", "short"]).to_pandas(strings_to_categorical=True)
        return found.assign(recording=at)[at >= 0]

    def values(self, names: list[str]) -> np.ndarray:
        table = self.run.table(self.table, names).to_pandas().reindex(self.index.index, columns=names)
        return without_length(table.to_numpy(float), names, self.index["short"].to_numpy(bool))


def whole_samples(run: Finished, recordings: pd.DataFrame) -> Samples:
    return Samples(run, "chunks" if run.about["settings"]["method"] == "paper" else "scores", recordings)


def estimate(study: Study, where: list[str], adjust: list[str]) -> tuple[Norms, pd.DataFrame]:
    """The norms, and the recordings that they rest on."""
    run, rows = study.run, _healthy(study, where)
    covariates = covariates_of(rows, adjust, run.path)
    whole = whole_samples(run, rows)
    by_task = whole if whole.table == "chunks" else Samples(run, "task_scores", rows)
    person, design = pd.factorize(rows["Person"])[0], covariates.design(rows, len(rows))
    tasks = _tasks(by_task.index)
    groups = _groups(by_task, tasks, person, design)
    discourse = [task for task in tasks if in_whole(task, run.about["settings"]["method"])]
    if lacking := [task for task in tasks if task not in groups]:
        study.warnings.append(
            f"Fewer than {FEWEST_PEOPLE} people did {', '.join(lacking)}: no norms for that."
        )
    if not (found := _groups(whole, {"": np.arange(len(whole.index))}, person, design)):
        raise UsageError(f"{run.path}: fewer than {FEWEST_PEOPLE} people have any score")
    norms = Norms(
        source=run.path.rsplit("/", 1)[-1] + (f", where {' and '.join(where)}" if where else ""),
        run=run.path,
        task=", ".join(discourse) or "not marked",
        people=found[""].people,
        over="chunks" if whole.table == "chunks" else "recordings",
        fingerprint=study.fingerprint(rows),
        covariates=covariates,
        whole=found[""],
        tasks=groups,
        marks=sorted(rows["Mark"]),
    )
    norms.stamp = digest(norms.fingerprint, covariates, norms.whole, groups, norms.marks)
    return norms, rows


def _healthy(study: Study, where: list[str]) -> pd.DataFrame:
    picked = study.rows[study.matching(where) & study.rows["Chosen"]]
    # In one order, so that the same data give the same sums to the last bit.
    rows = picked[picked["Declined"].isna()].sort_index()
    for reason, count in picked["Declined"].value_counts().items():
        study.warnings.append(f"Left out ({count}): {reason}.")
    if (people := rows["Person"].nunique()) < FEWEST_PEOPLE:
        raise UsageError(
            f"{study.run.path}: norms need {FEWEST_PEOPLE} people or more, and there are {people} "
            f"({len(rows)} usable recordings of {len(study.rows)})"
        )
    study.fingerprint(rows)
    study.warn_of_spellings(rows)
    if unnamed := rows["speaker"].isna().sum():
        study.warnings.append(
            f"{unnamed} recordings have no `speaker`, so each counts as a person of its own."
        )
    groups = set(rows["group"].map(folded)) - {""} if "group" in rows else set()
    if len(groups) > 1:
        study.warnings.append(
            f"These norms mix the groups {', '.join(sorted(groups))}; pick one with --where group=VALUE."
        )
    return rows


def _tasks(index: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each task's rows, under the first of its spellings."""
    names: dict[str, list[str]] = {}
    for name in sorted(index["task"].dropna().unique()):
        names.setdefault(folded(name), []).append(name)
    return {same[0]: np.flatnonzero(index["task"].isin(same)) for same in names.values()}


def _groups(
    samples: Samples, parts: dict[str, np.ndarray], person: np.ndarray, design: np.ndarray
) -> dict[str, Group]:
    recording = samples.index["recording"].to_numpy()
    groups = {part: Group(len(np.unique(person[recording[at]])), {}, {}) for part, at in parts.items()}
    for name in COMPARABLE if groups else []:
        values = samples.values([name])
        for part, at in parts.items():
            who, terms = person[recording[at]], design[recording[at]]
            if plain := _norm(values[at], who, terms[:, :1]):
                groups[part].scores[name] = plain
            if terms.shape[1] > 1 and (adjusted := _norm(where_known(values[at], terms), who, terms)):
                groups[part].adjusted[name] = adjusted
    return {part: group for part, group in groups.items() if group.scores}


def _norm(values: np.ndarray, person: np.ndarray, design: np.ndarray) -> Norm | None:
    weights = shares(values, person)
    lines = fit_lines(values, weights, design)
    if (people := int(lines.people[0])) < FEWEST_PEOPLE:
        return None
    (mean, *slopes), sd, known = lines.coefficients[0].tolist(), float(lines.sd[0]), weights[:, 0] > 0
    found = values[known, 0]
    never_negative = bool(found.min() >= 0)
    if slopes:
        # A line lies nearer to those it was fitted on than to the next person.
        wider = np.sqrt((people + len(slopes)) / (people - len(slopes)))
        found = mean + (found - design[known] @ lines.coefficients[0]) * wider
    ladder = _percentiles(found, weights[known, 0], sd)
    ladder = np.maximum(ladder, 0) if never_negative and not slopes else ladder
    return Norm(mean, sd, people, ladder.tolist(), never_negative, slopes)


def _percentiles(values: np.ndarray, weights: np.ndarray, sd: float) -> np.ndarray:
    """The k-th of n people stands at k / (n + 1), which is the chance that the next one falls below.

    So the lowest of 20 is not yet the 2.5th percentile. Beyond the ends, the tails are taken to be normal.
    """
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    probits = ndtri((below - weights[order] / 2 + 0.5) / (below[-1] + 1))
    return np.interp(PROBITS, probits, values[order]) + sd * (PROBITS - np.clip(PROBITS, *probits[[0, -1]]))
