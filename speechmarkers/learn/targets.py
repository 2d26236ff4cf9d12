"""A label column as something to learn: classes or a number, and the recordings that have it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from speechmarkers.corpora.diagnoses import NOT_APHASIC, UNKNOWN_TYPE
from speechmarkers.errors import UsageError
from speechmarkers.learn.study import COMPARABLE, Study, folded, spelt

FEWEST_IN_A_CLASS = 3
"""One is held out for the test, one for tuning and calibration, and one is left to learn from."""
FEWEST_FOR_A_NUMBER = 10
"""A 90% interval needs the errors of nine others."""
_LIMITS = {"aq": (0.0, 100.0)}


@dataclass(frozen=True)
class Target:
    name: str
    classes: list[str]
    """Empty for a number."""
    rows: pd.DataFrame
    """The usable recordings, with a column `Truth`."""
    declined: pd.DataFrame
    left_out: dict[str, int]
    """How many recordings, by reason."""
    unnamed: list[str]
    """The column's other classes."""

    @property
    def truth(self) -> np.ndarray:
        """The number, or the class's place in `classes`."""
        cells = self.rows["Truth"]
        return pd.Index(self.classes).get_indexer(cells) if self.classes else cells.to_numpy(float)

    @property
    def limits(self) -> tuple[float, float] | None:
        limits = None if self.classes else _LIMITS.get(self.name)
        return limits if limits and self.rows["Truth"].between(*limits).all() else None

    @property
    def note(self) -> str | None:
        if len(self.classes) < 3 and not self.unnamed:
            return None
        others = f", such as {' or '.join(self.unnamed[:3])}" if self.unnamed else ""
        return f"The model chooses among {', '.join(self.classes)}. It can't name any other type{others}."


def read_target(study: Study, name: str, pool: pd.Series, classes: list[str]) -> Target:
    """Of the recordings in the pool."""
    cells, place = study.column(name), f"{study.run.path}: `{name}`"
    texts = cells.map(spelt)
    reasons = pd.Series(None, cells.index, object).mask(texts == "", f"no {name}")
    reasons = reasons.mask(~study.rows["Chosen"], "a voice that nobody has picked")
    rows = study.rows[pool & reasons.isna()].sort_index()
    if rows.empty:
        raise UsageError(f"{place} has no value in these recordings; give the labels with --labels")
    _check_speakers(study, rows)
    if not classes and pd.api.types.is_numeric_dtype(cells) and cells[rows.index].nunique() > 2:
        rows, unnamed = rows.assign(Truth=cells), []
        _check_numbers(place, rows[rows["Declined"].isna()])
    else:
        rows = rows.assign(Truth=texts[rows.index].groupby(texts.map(folded)).transform("min"))
        classes, dropped = _classes(place, rows, classes)
        reasons = reasons.fillna(rows["Truth"].map(dropped))
        rows, unnamed = rows[rows["Truth"].isin(classes)], [one for one in dropped if one != UNKNOWN_TYPE]
    usable = rows["Declined"].isna()
    study.fingerprint(rows[usable])
    study.warn_of_spellings(rows)
    left_out = {str(reason): int(count) for reason, count in reasons[pool].value_counts().items()}
    return Target(folded(name), classes, rows[usable], rows[~usable], left_out, unnamed)


def warn_of_copies(study: Study, target: Target) -> None:
    """One recording filed under two speakers would be on both sides of a fold."""
    scores = pd.DataFrame(study.scores(target.rows, COMPARABLE), target.rows.index).dropna(thresh=10)
    for _, same in target.rows.loc[scores.index, "Person"].groupby(
        pd.util.hash_pandas_object(scores, index=False)
    ):
        if same.nunique() > 1:
            study.warnings.append(
                f"{' and '.join(same.index[:3])} have the same scores but other speakers. "
                "If they are one recording, the results are too good."
            )


def _check_speakers(study: Study, rows: pd.DataFrame) -> None:
    if len(unknown := rows.index[rows["speaker"].isna()]):
        raise UsageError(
            f"{study.run.path}: training needs to know who is who, so that nobody is tested on a model that "
            f"has heard them, and {len(unknown)} recordings have no `speaker`, such as {unknown[0]!r}; "
            "give --labels a sheet with the columns `id` and `speaker`"
        )


def _check_numbers(place: str, rows: pd.DataFrame) -> None:
    if (people := rows["Person"].nunique()) < FEWEST_FOR_A_NUMBER:
        raise UsageError(f"{place} is known for {people} people, and a number needs {FEWEST_FOR_A_NUMBER}")


def _classes(place: str, rows: pd.DataFrame, asked: list[str]) -> tuple[list[str], dict[str, str]]:
    """Those to tell apart, and why each other is left out."""
    usable = rows["Person"].where(rows["Declined"].isna())
    people = usable.groupby(rows["Truth"]).nunique().sort_values(ascending=False, kind="stable")
    spellings, found = {folded(name): name for name in people.index}, _listed(people)
    if absent := [name for name in asked if folded(name) not in spellings]:
        raise UsageError(f"{place} has no class {absent[0]!r}; it has {found}")
    named = list(dict.fromkeys(spellings[folded(name)] for name in asked))
    dropped = {}
    for name, count in people.items():
        if named and name not in named:
            dropped[name] = f"{name} is not among the classes"
        elif not named and name == NOT_APHASIC:
            dropped[name] = f"{name} is neither aphasia nor control"
        elif not named and name == UNKNOWN_TYPE and {"broca", "anomic", "wernicke"} & set(spellings):
            dropped[name] = "aphasia of unknown type"
        elif count < FEWEST_IN_A_CLASS:
            dropped[name] = f"{name} has under {FEWEST_IN_A_CLASS} people"
    classes = [name for name in named or people.index if name not in dropped]
    if len(classes) < max(len(named), 2) or (not named and people[classes].sum() < people.sum() / 2):
        hint = "; if it is meant as a number, some cell holds text" if _mostly_numbers(people.index) else ""
        raise UsageError(
            f"{place} needs two classes or more, each with {FEWEST_IN_A_CLASS} people; it has {found}{hint}"
        )
    if not named and _mostly_numbers(people.index):
        raise UsageError(
            f"{place} mixes numbers and text ({found}); mend it, or name the classes with --classes"
        )
    return classes, dropped


def _mostly_numbers(names: pd.Index) -> bool:
    return len(names) > 2 and pd.to_numeric(names.str.replace(",", "."), errors="coerce").notna().mean() > 0.5


def _listed(people: pd.Series) -> str:
    return ", ".join(f"{name} ({count})" for name, count in people[:12].items()) + "…" * (len(people) > 12)
