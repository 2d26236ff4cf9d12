"""The recordings that a model is trained and tested on, with their true answers and their norms."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from speechmarkers.errors import UsageError
from speechmarkers.learn.features import Controls
from speechmarkers.learn.norming import whole_samples
from speechmarkers.learn.norms import Norms
from speechmarkers.learn.stored import digest
from speechmarkers.learn.study import Study, folded
from speechmarkers.learn.targets import Target
from speechmarkers.learn.yardstick import FEWEST_PEOPLE, Covariates, Yardstick, covariates_of

_HEALTHY = ("control", "controls", "healthy", "hc")


@dataclass(frozen=True)
class Reference:
    """Where norms come from: a file, the study's controls, or with neither the training rows."""

    source: str
    covariates: Covariates
    fixed: Norms | None = None
    controls: pd.DataFrame | None = None


@dataclass(frozen=True)
class Cases:
    """The arrays have a row for each of `target.rows`."""

    target: Target
    scores: list[str]
    values: np.ndarray
    design: np.ndarray
    person: np.ndarray
    norms: Yardstick | Controls | None

    @property
    def weight(self) -> np.ndarray:
        """Each person weighs the same, however many visits they made."""
        return 1 / np.bincount(self.person)[self.person]

    def yardstick(self, held_out: np.ndarray) -> Yardstick | None:
        return self.norms.without(held_out) if isinstance(self.norms, Controls) else self.norms

    @property
    def stamp(self) -> str:
        norms = self.norms
        healthy = (norms.values, norms.design, norms.person) if isinstance(norms, Controls) else (norms,)
        rows = list(self.target.rows.index), list(self.target.declined.index), self.target.classes
        return digest(rows, self.scores, self.values, self.design, self.person, self.target.truth, *healthy)


def gather(study: Study, target: Target, scores: list[str], reference: Reference) -> Cases:
    rows, covariates = target.rows, reference.covariates
    people = pd.Index(
        sorted({*rows["Person"], *(() if reference.controls is None else reference.controls["Person"])})
    )
    if target.name in covariates.names:
        raise UsageError(
            f"norms that are adjusted for {target.name} would give the target away; use plain ones"
        )
    values = study.scores(rows, scores)
    if np.isnan(values).all():
        raise UsageError(f"{study.run.path}: the recordings have none of the scores {', '.join(scores)}")
    person = people.get_indexer(rows["Person"])
    cases = Cases(target, scores, values, covariates.design(rows, len(rows)), person, None)
    if (controls := reference.controls) is None:
        return replace(cases, norms=reference.fixed.yardstick(scores) if reference.fixed else None)
    samples = whole_samples(study.run, controls)
    at = samples.index["recording"].to_numpy()
    design, who = covariates.design(controls, len(controls)), people.get_indexer(controls["Person"])
    return replace(cases, norms=Controls(samples.values(scores), design[at], who[at]))


def from_file(study: Study, target: Target, norms: Norms, location: str) -> Reference:
    """Norms that hold the very people who are tested are estimated again in each fold, without them."""
    norms.check(study.run)
    if (ours := study.fingerprint(target.rows).transcripts) != norms.fingerprint.transcripts:
        raise UsageError(
            f"{location}: from {norms.fingerprint.transcripts} transcripts, but these are {ours}"
        )
    if unknown := np.isnan(norms.covariates.design(target.rows, len(target.rows))).any(axis=1).sum():
        lacking = " or ".join(norms.covariates.names)
        study.warnings.append(
            f"{unknown} recordings lack {lacking}, and are measured against unadjusted norms."
        )
    inside = study.rows[study.rows["Mark"].isin(norms.marks) & study.rows["Declined"].isna()].sort_index()
    if not (tested := len(set(inside["Person"]) & set(target.rows["Person"]))):
        return Reference(f"those from {norms.source}", norms.covariates, fixed=norms)
    if not set(inside["Mark"]) >= set(norms.marks):
        raise UsageError(
            f"{location}: fitted on {tested} of the people to be tested, and on recordings that the run "
            "doesn't hold as they were; fit the norms again without those people, or leave --norms out"
        )
    source = f"those from {norms.source}, estimated again in each fold without those held out"
    return Reference(source, norms.covariates, controls=inside)


def from_controls(
    study: Study,
    target: Target,
    pool: pd.Series,
    filters: list[str],
    adjust: list[str],
    folds: list[np.ndarray],
) -> Reference:
    """Decided once for all folds. Were it decided in each, the choice would tell who was held out."""
    rows = study.rows
    if filters:
        healthy = study.matching(filters)
    else:
        columns = [study.column(name) for name in (target.name, *({"group", "subtype"} & set(rows)))]
        healthy = pd.concat([column.map(folded).isin(_HEALTHY) for column in columns], axis=1).any(axis=1)
    alike = rows["Transcripts"] == target.rows["Transcripts"].iloc[0]
    controls = rows[healthy & pool & alike & rows["Declined"].isna() & rows["speaker"].notna()].sort_index()
    people = set(controls["Person"])
    tested = target.rows["Person"].to_numpy()
    if (
        fewest := len(people) - max(len(people.intersection(tested[fold])) for fold in folds)
    ) >= FEWEST_PEOPLE:
        source = f"the study's {len(people)} controls, without those held out"
        return Reference(source, covariates_of(controls, adjust, study.run.path), controls=controls)
    if filters or adjust:
        raise UsageError(
            f"{study.run.path}: a fold would have {fewest} controls, and norms need {FEWEST_PEOPLE}; "
            "leave out --controls and --adjust, or give --norms"
        )
    return Reference(f"the training rows, since a fold has under {FEWEST_PEOPLE} controls", Covariates())
