"""Which rows are held out together. All of a person's always are."""

import numpy as np
import pandas as pd


def by_person(person: np.ndarray, truth: np.ndarray, count: int | None = None) -> list[np.ndarray]:
    """One person a fold; or `count` folds, dealt in the order of the truth so that each has its share."""
    codes = pd.factorize(person, sort=True)[0]
    people = codes.max() + 1
    first = truth[np.unique(codes, return_index=True)[1]]
    # Names sort by site, so ties are broken by lot.
    order = np.lexsort((np.random.default_rng(0).permutation(people), first))
    count = min(count or people, people)
    fold = (np.argsort(order) % count)[codes]
    return [np.flatnonzero(fold == number) for number in range(count)]


def by_site(person: np.ndarray, site: np.ndarray) -> dict[str, np.ndarray]:
    """Someone who was seen at two sites is held out with the first."""
    home = pd.Series(site).groupby(person).transform("first")
    return {str(name): np.flatnonzero(home == name) for name in sorted(home.dropna().unique())}
