"""Means and spreads in which each person weighs the same, plain and by age and sex."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from speechmarkers.errors import UsageError
from speechmarkers.learn.study import folded

FEWEST_PEOPLE = 20
_FEWEST_OF_A_SEX = 5
_SEXES = {"m": "male", "man": "male", "f": "female", "w": "female", "woman": "female"}


class Covariates(msgspec.Struct, frozen=True):
    ages: tuple[float, float] | None = None
    """The youngest and oldest. Anyone beyond is taken to be of that age, since the line is unknown there."""
    sexes: tuple[str, str] | None = None

    @property
    def names(self) -> list[str]:
        return ["age"] * bool(self.ages) + ["sex"] * bool(self.sexes)

    def design(self, labels: Mapping[str, Any] | pd.DataFrame, count: int) -> np.ndarray:
        """A column of ones, years from the middle age, and 1 for the second sex. NaN where unknown."""
        columns, unknown = [np.ones(count)], [None] * count
        if self.ages:
            columns.append(np.clip(_years(labels.get("age", unknown)), *self.ages) - sum(self.ages) / 2)
        if self.sexes:
            codes = {sex: float(code) for code, sex in enumerate(self.sexes)}
            columns.append(np.array([codes.get(_sex(cell), np.nan) for cell in labels.get("sex", unknown)]))
        return np.column_stack(columns)


def covariates_of(rows: pd.DataFrame, names: Sequence[str], place: str) -> Covariates:
    if wrong := set(names) - {"age", "sex"}:
        raise UsageError(f"--adjust takes age and sex, not {min(wrong)!r}")
    if absent := set(names) - set(rows):
        raise UsageError(f"{place}: no column `{min(absent)}` to adjust for; give one with --labels")
    ages = sexes = None
    if "age" in names:
        years = pd.Series(_years(rows["age"])).dropna()
        if years.nunique() < 2:
            raise UsageError(
                f"{place}: can't adjust for age, since the `age` column has no two different ages"
            )
        ages = (float(years.min()), float(years.max()))
    if "sex" in names:
        people = rows.groupby(rows["sex"].map(_sex))["Person"].nunique().drop("", errors="ignore").nlargest(2)
        if len(people) < 2 or people.min() < _FEWEST_OF_A_SEX:
            raise UsageError(f"{place}: adjusting for sex needs {_FEWEST_OF_A_SEX} people of each")
        sexes = (min(people.index), max(people.index))
    found = Covariates(ages, sexes)
    known = rows["Person"][~np.isnan(found.design(rows, len(rows))).any(axis=1)].nunique()
    if names and known < FEWEST_PEOPLE:
        raise UsageError(
            f"{place}: only {known} people have {' and '.join(names)}; {FEWEST_PEOPLE} are needed"
        )
    return found


class Lines(msgspec.Struct):
    """A least-squares line for each score."""

    coefficients: np.ndarray
    sd: np.ndarray
    people: np.ndarray


def shares(values: np.ndarray, person: np.ndarray) -> np.ndarray:
    """For each score, weights that add up to 1 over one person's values, and are 0 for a null."""
    known = ~np.isnan(values)
    counts = np.column_stack([np.bincount(person, column)[person] for column in known.T])
    return known / np.maximum(counts, 1)


def fit_lines(values: np.ndarray, weights: np.ndarray, design: np.ndarray) -> Lines:
    values, design, terms = np.nan_to_num(values), np.nan_to_num(design), design.shape[1]
    gram = weights.T @ (design[:, :, None] * design[:, None, :]).reshape(-1, terms**2)
    gram = gram.reshape(-1, terms, terms) + 1e-12 * np.eye(terms)
    coefficients = np.linalg.solve(gram, ((weights * values).T @ design)[..., None])[..., 0]
    people = weights.sum(axis=0).round()
    squares = (weights * (values - design @ coefficients.T) ** 2).sum(axis=0)
    sd = np.sqrt(squares / np.maximum(people - terms, 1))
    # Rounding leaves a constant score a spread of next to nothing, which would make any deviation huge.
    return Lines(coefficients, np.where(sd > 1e-9 * np.abs(coefficients[:, 0]), sd, 0), people)


def where_known(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    """The values of those whose covariates are all known."""
    return np.where(np.isnan(design).any(axis=1, keepdims=True), np.nan, values)


class Yardstick(msgspec.Struct):
    """What features are measured against."""

    plain: Lines
    adjusted: Lines | None = None

    def expected(self, design: np.ndarray, fewest: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's mean and standard deviation of each score. NaN where too few people had the score."""
        mean, sd = (np.full((len(design), len(self.plain.sd)), np.nan) for _ in range(2))
        for lines in filter(None, (self.plain, self.adjusted)):
            centre = design[:, : lines.coefficients.shape[1]] @ lines.coefficients.T
            good = ~np.isnan(centre) & (lines.people >= fewest)
            mean, sd = np.where(good, centre, mean), np.where(good, lines.sd, sd)
        return mean, sd


def _years(cells: Iterable[Any]) -> np.ndarray:
    years = pd.to_numeric(pd.Series(list(cells), dtype=object), errors="coerce").to_numpy(float)
    # Sheets write 999 or -1 for an age that is not known.
    return np.where((years > 0) & (years < 120), years, np.nan)


def _sex(cell: Any) -> str:
    return _SEXES.get(folded(cell), folded(cell))
