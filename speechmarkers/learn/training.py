"""Fits a model to some rows, and to nothing else: norms, imputation, scaling, tuning and calibration."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import sklearn
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.svm import LinearSVC, LinearSVR
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from speechmarkers.learn.cases import Cases
from speechmarkers.learn.features import Features, Style, fit_features
from speechmarkers.learn.folds import by_person
from speechmarkers.learn.model import COVERAGE, Machine

PAPER_C = 0.1
_CHOICES = (0.003, 0.02, PAPER_C)
_MAX_ITER = 50_000
_NEVER = -1e3
"""The margin of a class that the training rows lack."""


@dataclass
class Trainer:
    cases: Cases
    style: Style
    calibrated: bool = True
    """Without it only the labels and values count, and the paper's model needs no inner folds."""

    def __post_init__(self) -> None:
        self._truth, self._weight = self.cases.target.truth, self.cases.weight
        self._classes, self._limits = len(self.cases.target.classes), self.cases.target.limits

    def held_out(self, folds: list[np.ndarray]) -> np.ndarray:
        """Each row's answer from a model that has heard nobody in its fold; NaN for a row in no fold."""

        def test(fold: np.ndarray) -> np.ndarray:
            machine = self.fit(np.unique(self.cases.person[fold]))
            return machine.answers(self.cases.values[fold], self.cases.design[fold], self._limits)

        answers = np.full((len(self._truth), self._classes or 3), np.nan)
        # liblinear lets other threads run, and the matrices are too small for BLAS's threads to help.
        with threadpool_limits(1), ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
            found = tqdm(pool.map(test, folds), total=len(folds), unit="fold", disable=None, leave=False)
            for fold, answer in zip(folds, found, strict=True):
                answers[fold] = answer
        return answers

    def fit(self, without: np.ndarray) -> Machine:
        """On all but those people."""
        choices = (PAPER_C,) if self.style == "paper" else _CHOICES
        if not self.calibrated:
            return self._machines(without, (PAPER_C,))[0]
        rows = np.flatnonzero(~np.isin(self.cases.person, without))
        truth, weight = self._truth[rows], self._weight[rows]
        margins = self._inner_margins(rows, without, choices)
        if self._classes:
            losses, sharpness = zip(*(_calibration(one, truth, weight) for one in margins), strict=True)
            best = int(np.argmin(losses))
            machine = self._machines(without, (choices[best],))[0]
            machine.sharpness = sharpness[best]
        else:
            errors = np.abs(np.clip(margins[:, :, 0], *(self._limits or (-np.inf, np.inf))) - truth)
            best = int(np.argmin(errors @ weight))
            machine = self._machines(without, (choices[best],))[0]
            machine.reach = _reach(errors[best], weight)
        return machine

    def _inner_margins(self, rows: np.ndarray, without: np.ndarray, choices: tuple[float, ...]) -> np.ndarray:
        """For each choice of C, the training rows' margins when they are held out in their turn."""
        person = self.cases.person[rows]
        margins = np.empty((len(choices), len(rows), self._classes or 1))
        # A large study can spare a third of its people, and has many outer folds to pay for.
        for fold in by_person(person, self._truth[rows], 5 if self._weight[rows].sum() < 150 else 3):
            machines = self._machines(np.union1d(without, person[fold]), choices)
            for found, machine in zip(margins, machines, strict=True):
                found[fold] = machine.margins(self.cases.values[rows[fold]], self.cases.design[rows[fold]])
        return margins

    def _machines(self, without: np.ndarray, choices: tuple[float, ...]) -> list[Machine]:
        rows = ~np.isin(self.cases.person, without)
        values, design, weight = self.cases.values[rows], self.cases.design[rows], self._weight[rows]
        features = fit_features(self.style, self.cases.yardstick(without), values, design, weight)
        varied = features.of(values, design)[:, features.scale != 0]
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            return [self._machine(features, varied, self._truth[rows], weight, c) for c in choices]

    def _machine(
        self, features: Features, varied: np.ndarray, truth: np.ndarray, weight: np.ndarray, c: float
    ) -> Machine:
        weights = np.zeros((self._classes or 1, len(features.scale)))
        intercepts, present = np.full(len(weights), _NEVER), np.unique(truth)
        columns = np.flatnonzero(features.scale)
        if not self._classes:
            weights[0, columns], intercepts[0] = _regression(varied, truth, weight, c)
        elif len(present) == 1 or not len(columns):
            intercepts[present] = np.log(np.bincount(truth, weight)[present])
        else:
            svc = LinearSVC(C=c, max_iter=_MAX_ITER, dual=False).fit(varied, truth, weight)
            # Of two classes, scikit-learn gives the second's margin alone.
            sides = np.array([-0.5, 0.5]) if len(present) == 2 else np.ones(len(present))
            weights[np.ix_(present, columns)] = svc.coef_ * sides[:, None]
            intercepts[present] = svc.intercept_ * sides
        return Machine(features, weights, intercepts, c)


def _regression(
    features: np.ndarray, truth: np.ndarray, weight: np.ndarray, c: float
) -> tuple[np.ndarray, float]:
    """On a standardised target and centred features, since liblinear would shrink the intercept too."""
    mean, centre = np.average(truth, weights=weight), np.average(features, axis=0, weights=weight)
    if not (sd := np.sqrt(np.average((truth - mean) ** 2, weights=weight))) or not features.shape[1]:
        return np.zeros(features.shape[1]), mean
    svr = LinearSVR(C=c, epsilon=0.1, loss="squared_epsilon_insensitive", dual=False, max_iter=_MAX_ITER)
    svr.fit(features - centre, (truth - mean) / sd, weight)
    return sd * svr.coef_, mean + sd * (svr.intercept_[0] - centre @ svr.coef_)


def _calibration(margins: np.ndarray, truth: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """The least log loss, and the factor that gives it. One factor for all classes never changes a label."""
    known = margins[np.arange(len(truth)), truth] > _NEVER
    margins, truth, weight = margins[known], truth[known], weight[known]
    # Platt's targets: a few people who are all classed right don't prove certainty.
    doubt = 1 / (np.bincount(truth, weight)[truth, None] + 2)
    own = np.eye(margins.shape[1], dtype=bool)[truth]
    others = ~own & (margins > _NEVER)
    targets = weight[:, None] * (
        own * (1 - doubt) + others * doubt / np.maximum(others.sum(1, keepdims=True), 1)
    )

    def loss(power: float) -> float:
        return -float((targets * log_softmax(np.exp(power) * margins, axis=1)).sum())

    best = minimize_scalar(loss, bounds=(-4, 5), method="bounded", options={"xatol": 0.01})
    return best.fun, float(np.exp(best.x))


def _reach(errors: np.ndarray, weight: np.ndarray) -> float:
    """The conformal quantile of the held-out errors."""
    share = min(COVERAGE * (1 + 1 / weight.sum()), 1)
    return float(np.quantile(errors, share, weights=weight, method="inverted_cdf"))
