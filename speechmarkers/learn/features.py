"""From scores to what a model is fitted on."""

from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np

from speechmarkers.learn.yardstick import Lines, Yardstick, fit_lines, shares, where_known

Style = Literal["signed", "paper"]
_FEWEST = 5
"""A score that fewer of the controls have is standardised on the training rows."""


class Features(msgspec.Struct):
    """A column for each score, then a column for each score's being null."""

    style: Style
    norms: Yardstick | None
    training: Lines
    centre: np.ndarray
    """The training rows' mean of each column, which also stands in for a null."""
    scale: np.ndarray
    """0 for a column that never varied in training."""

    def of(self, values: np.ndarray, design: np.ndarray) -> np.ndarray:
        columns = self.raw(values, design)
        filled = np.where(np.isnan(columns), self.centre, columns)
        return filled * self.scale - self.centre * self.scale * (self.style == "signed")

    @property
    def typical(self) -> np.ndarray:
        """The features of the average training row."""
        return self.centre * self.scale * (self.style == "paper")

    def raw(self, values: np.ndarray, design: np.ndarray) -> np.ndarray:
        mean, sd = self.training.coefficients[:, 0], self.training.sd
        if self.norms:
            healthy, spread = self.norms.expected(design, _FEWEST)
            usable = spread > 0 if self.style == "signed" else spread >= 0
            mean, sd = np.where(np.isnan(healthy), mean, healthy), np.where(usable, spread, sd)
        distance = values - mean
        if self.style == "paper":
            found = np.where(np.abs(distance) <= sd + 1e-9, 1, sd / np.maximum(np.abs(distance), 1e-9))
        else:
            # Patients lie tens of deviations out. This keeps sign and order, but lets no one score rule.
            found = np.arcsinh(distance / np.where(sd > 0, sd, 1))
        return np.hstack([found, np.isnan(values)])


def fit_features(
    style: Style, norms: Yardstick | None, values: np.ndarray, design: np.ndarray, weight: np.ndarray
) -> Features:
    def moments(columns: np.ndarray) -> Lines:
        return fit_lines(columns, weight[:, None] * ~np.isnan(columns), design[:, :1])

    features = Features(style, norms, moments(values), np.empty(0), np.empty(0))
    found = moments(features.raw(values, design))
    features.centre, features.scale = found.coefficients[:, 0], (found.sd > 0).astype(float)
    scores = values.shape[1]
    if style == "signed":
        features.scale[:scores] /= np.where(found.sd > 0, found.sd, 1)[:scores]
    else:
        features.scale[:scores] = found.people[:scores] > 0
    return features


@dataclass
class Controls:
    """The healthy rows of the study itself, from which each fold takes its own norms."""

    values: np.ndarray
    design: np.ndarray
    person: np.ndarray

    def __post_init__(self) -> None:
        self._plain = shares(self.values, self.person)
        self._adjusted = shares(where_known(self.values, self.design), self.person)

    def without(self, people: np.ndarray) -> Yardstick:
        kept = ~np.isin(self.person, people)
        values, design = self.values[kept], self.design[kept]
        adjusted = fit_lines(values, self._adjusted[kept], design) if design.shape[1] > 1 else None
        return Yardstick(fit_lines(values, self._plain[kept], design[:, :1]), adjusted)
