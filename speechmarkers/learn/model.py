"""A trained model: linear in its features, so it is stored as numbers and explains itself."""

from typing import Any

import msgspec
import numpy as np

from speechmarkers import storage
from speechmarkers.finished import Finished
from speechmarkers.learn.features import Features
from speechmarkers.learn.fingerprint import Fingerprint
from speechmarkers.learn.stored import Stored, load
from speechmarkers.learn.yardstick import Covariates

MODEL_FILE = "model.json"
COVERAGE = 0.9
"""The share of people whose true value lies in their interval."""


class Machine(msgspec.Struct):
    features: Features
    weights: np.ndarray
    """A row for each class, or one row for a number."""
    intercepts: np.ndarray
    c: float
    sharpness: float = 1
    """What the classes' margins are multiplied by to give calibrated log-odds."""
    reach: float = 0
    """Half the width of a number's interval."""

    def margins(self, values: np.ndarray, design: np.ndarray) -> np.ndarray:
        return self.features.of(values, design) @ self.weights.T + self.intercepts

    def answers(
        self, values: np.ndarray, design: np.ndarray, limits: tuple[float, float] | None
    ) -> np.ndarray:
        """For each row, every class's probability; or a number and the ends of its interval."""
        margins = self.margins(values, design)
        if len(self.weights) > 1:
            return probabilities(margins, self.sharpness)
        bounds = limits or (-np.inf, np.inf)
        return np.clip(np.clip(margins, *bounds) + np.array([0, -self.reach, self.reach]), *bounds)

    def contributions(self, values: np.ndarray, design: np.ndarray) -> np.ndarray:
        """How far each score moves each row from the average training row.

        For a class, in log-odds of the class given against the runner-up.
        """
        weights = self.weights[0]
        if len(self.weights) > 1:
            order = np.argsort(-self.margins(values, design), axis=1)
            weights = self.sharpness * (self.weights[order[:, 0]] - self.weights[order[:, 1]])
        own, null = np.hsplit((self.features.of(values, design) - self.features.typical) * weights, 2)
        return own + null


class Model(Stored, kw_only=True, tag="model"):
    what = "a model"
    target: str
    classes: list[str]
    """Empty where the target is a number."""
    limits: tuple[float, float] | None
    note: str | None
    fingerprint: Fingerprint
    metrics: dict[str, Any]
    scores: list[str]
    covariates: Covariates
    machine: Machine
    marks: list[str]

    def check(self, run: Finished) -> None:
        self.fingerprint.check(run, f"the model of `{self.target}`")


def probabilities(margins: np.ndarray, sharpness: float) -> np.ndarray:
    odds = np.exp(sharpness * (margins - margins.max(axis=1, keepdims=True)))
    return odds / odds.sum(axis=1, keepdims=True)


def model_folder(location: storage.Given) -> str:
    return storage.locate(location).removesuffix(f"/{MODEL_FILE}")


def load_model(location: storage.Given) -> Model:
    """From the folder that `train` wrote, or from the model.json in it."""
    return load(f"{model_folder(location)}/{MODEL_FILE}", Model)
