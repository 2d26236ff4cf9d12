"""Healthy speakers' scores, and where a person stands among them."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import msgspec
import numpy as np

from speechmarkers import storage
from speechmarkers.finished import Finished
from speechmarkers.learn.fingerprint import Fingerprint, transcript_kind
from speechmarkers.learn.stored import Stored, load
from speechmarkers.learn.study import folded
from speechmarkers.learn.yardstick import Covariates, Lines, Yardstick
from speechmarkers.scores import SCORES

PERCENTS = (0.1, 1, 2.5, 5, 10, 15, 20, 25, 30, 40, 50, 60, 70, 75, 80, 85, 90, 95, 97.5, 99, 99.9)
PROBITS = np.array([NormalDist().inv_cdf(percent / 100) for percent in PERCENTS])
_ROUNDING = 1e-7


class Deviation(NamedTuple):
    z: float
    """Infinite for a value that differs from norms with no spread."""
    percentile: float
    low: float
    median: float
    high: float


class Norm(msgspec.Struct, omit_defaults=True):
    mean: float
    sd: float
    people: int
    percentiles: list[float]
    """The score at each of PERCENTS. With slopes, these and the mean hold where every covariate is 0."""
    never_negative: bool
    slopes: list[float] = []

    def place(self, value: float, covariates: np.ndarray) -> Deviation:
        shift = float(covariates @ self.slopes) if self.slopes else 0
        if not self.sd:
            return _against_one_value(value, self.percentiles[PERCENTS.index(50)] + shift)
        ladder = np.maximum(np.array(self.percentiles) + shift, 0 if self.never_negative else -np.inf)
        low, median, high = (float(ladder[PERCENTS.index(percent)]) for percent in (2.5, 50, 97.5))
        # Many healthy people have no filler at all, and one more such person stands in their middle.
        tied = np.array(PERCENTS)[ladder == value]
        between = 100 * NormalDist().cdf(np.interp(value, ladder, PROBITS))
        percentile = float(tied[0] + tied[-1]) / 2 if len(tied) else between
        return Deviation((value - self.mean - shift) / self.sd, percentile, low, median, high)


def _against_one_value(value: float, shared: float) -> Deviation:
    """Where all the norms' speakers are alike, as when none has a filler, any other value is beyond them."""
    if math.isclose(value, shared, rel_tol=_ROUNDING, abs_tol=_ROUNDING):
        return Deviation(0, 50, value, value, value)
    shared = round(shared, 9)
    if value > shared:
        return Deviation(math.inf, PERCENTS[-1], shared, shared, shared)
    return Deviation(-math.inf, PERCENTS[0], shared, shared, shared)


class Group(msgspec.Struct):
    """The norms of one task, or of whole recordings."""

    people: int
    scores: dict[str, Norm]
    adjusted: dict[str, Norm]


class Norms(Stored, kw_only=True, tag="norms"):
    what = "a norms file"
    source: str
    run: str
    task: str
    """What the people of `whole` were doing, as far as the run says."""
    people: int
    over: str
    fingerprint: Fingerprint
    covariates: Covariates
    percents: tuple[float, ...] = PERCENTS
    whole: Group
    tasks: dict[str, Group]
    marks: list[str]

    def check(self, run: Finished) -> None:
        self.fingerprint.check(run, f"the norms from {self.source}")

    def group(self, task: str | None) -> Group | None:
        if task is None:
            return self.whole
        return next((group for name, group in self.tasks.items() if folded(name) == folded(task)), None)

    def compare(
        self, values: dict[str, float | None], *, task: str | None, short: bool, labels: dict[str, Any]
    ) -> dict[str, Deviation] | None:
        """None without norms for that task, or for the `transcript_source` among the labels."""
        ours = self.fingerprint.transcripts
        if (
            not (group := self.group(task))
            or transcript_kind(labels.get("transcript_source") or ours) != ours
        ):
            return None
        covariates = self.covariates.design({name: [labels.get(name)] for name in ("age", "sex")}, 1)[0, 1:]
        norms = group.scores if np.isnan(covariates).any() else group.scores | group.adjusted
        return {
            name: norm.place(value, covariates)
            for name, norm in norms.items()
            if (value := values.get(name)) is not None and np.isfinite(value)
            if not (short and SCORES[name].by_length)
        }

    def yardstick(self, names: list[str]) -> Yardstick:
        terms = len(self.covariates.names)
        adjusted = _lines(self.whole.adjusted, names, terms) if terms else None
        return Yardstick(_lines(self.whole.scores, names, 0), adjusted)


def load_norms(location: storage.Given) -> Norms:
    return load(storage.locate(location), Norms)


def _lines(norms: dict[str, Norm], names: list[str], terms: int) -> Lines:
    found = [norms.get(name, Norm(0, 0, 0, [], False, [0] * terms)) for name in names]
    return Lines(
        np.array([[norm.mean, *norm.slopes] for norm in found], float),
        np.array([norm.sd for norm in found], float),
        np.array([norm.people for norm in found], float),
    )
