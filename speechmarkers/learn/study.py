"""A run's recordings as norms and models see them: whose they are, their labels, and which are usable."""

import posixpath
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from speechmarkers import storage
from speechmarkers.corpora.sheet import read_labels
from speechmarkers.errors import UsageError
from speechmarkers.finished import OUTDATED, Finished
from speechmarkers.learn.fingerprint import Fingerprint, fingerprint, transcript_kind
from speechmarkers.learn.stored import digest
from speechmarkers.people import person_key
from speechmarkers.scores import SCORES
from speechmarkers.scores.analysis import ONLY_NAMING
from speechmarkers.scores.quality import CLIPPED, NO_SPEECH, NOISY_DB
from speechmarkers.scores.registry import Category

COMPARABLE = [name for name, score in SCORES.items() if score.category is not Category.TOTAL]
"""Totals tell how long the interview was, not how the person speaks."""
PAPER = [name for name in COMPARABLE if SCORES[name].in_paper]
_TEXTS = ("clean_text", "acoustic_text", "corrected_text", "first_words", "text", "warning", "error")
_QUALITY = ["status", "chosen", "speech_found", "other_language", "speech_to_noise", "clipping"]


class Study:
    """`rows` is indexed by id. Labels are in lower case, so the columns added here have a capital."""

    def __init__(self, run: Finished, labels: storage.Given | None = None) -> None:
        self.run = run
        self.warnings: list[str] = []
        if (first := next(run.batches("recordings", rows=1), None)) is None:
            raise UsageError(f"{run.path}: the run has no recordings")
        columns = [name for name in first.schema.names if name not in _TEXTS]
        self.rows = rows = run.table("recordings", columns).to_pandas().set_index("id")
        if labels:
            self._relabel(storage.locate(labels))
        rows["Person"] = [
            person_key(speaker) if isinstance(speaker, str) else f"id {id}"
            for id, speaker in rows["speaker"].items()
        ]
        warnings = run.table("recordings", ["id", "warning"]).to_pylist()
        outdated = [OUTDATED in (row.get("warning") or "") for row in warnings]
        quality = rows.reindex(columns=_QUALITY).itertuples(index=False)
        rows["Declined"] = pd.Series([_fault(one) for one in quality], rows.index, object)
        rows.loc[rows["Declined"].isna() & rows.index.isin(_without_scores(run)), "Declined"] = ONLY_NAMING
        rows.loc[outdated, "Declined"] = (
            "it was scored with earlier settings or versions than the rest of the run"
        )
        rows["Chosen"] = rows["chosen"].ne(False) if "chosen" in rows else True
        rows["Short"] = rows["too_short"].isin([True])
        rows["Transcripts"] = rows["transcript_source"].map(transcript_kind, na_action="ignore")
        totals = self._table(["words", "seconds"]).round(2).to_numpy().tolist()
        # By these a recording is known again in another run, whatever its speaker is called there.
        rows["Mark"] = [
            digest(posixpath.basename(id), total) for id, total in zip(rows.index, totals, strict=True)
        ]

    def column(self, name: str) -> pd.Series:
        wanted = " ".join(name.casefold().split())
        for found in (f"sheet_{wanted}", wanted):
            if found in self.rows:
                return self.rows[found]
        known = ", ".join(column for column in self.rows if column == column.casefold())
        raise UsageError(f"{self.run.path}: no column `{name}`; its recordings have {known}")

    def matching(self, filters: Sequence[str]) -> pd.Series:
        """Each filter is COLUMN=VALUE. Of one column any value will do; every column must match."""
        wanted: dict[str, set[str]] = {}
        for one in filters:
            name, _, value = one.partition("=")
            if not value.strip():
                raise UsageError(f"{one!r} is not a filter; write COLUMN=VALUE, as in group=control")
            wanted.setdefault(name.strip().casefold(), set()).add(folded(value))
        found = pd.Series(True, self.rows.index)
        for name, values in wanted.items():
            cells = self.column(name).map(folded)
            if absent := values - set(cells):
                known = ", ".join(sorted(set(cells) - {""})[:12]) or "no value"
                raise UsageError(f"{self.run.path}: no recording has {name}={min(absent)}; it holds {known}")
            found &= cells.isin(values)
        return found

    def scores(self, rows: pd.DataFrame, names: list[str]) -> np.ndarray:
        return without_length(self._table(names).loc[rows.index].to_numpy(float), names, rows["Short"])

    def fingerprint(self, rows: pd.DataFrame) -> Fingerprint:
        kinds = rows["Transcripts"].value_counts()
        if len(kinds) > 1:
            counts = " and ".join(f"{count} {kind}" for kind, count in kinds.items())
            raise UsageError(
                f"{self.run.path}: {counts} transcripts, whose scores can't be compared; "
                "pick one kind, as with --where transcript_source=human"
            )
        return fingerprint(self.run, kinds.index[0])

    def warn_of_spellings(self, rows: pd.DataFrame) -> None:
        spellings = rows[["Person", "speaker"]].dropna().drop_duplicates()
        for _, names in spellings[spellings.duplicated("Person", keep=False)].groupby("Person")["speaker"]:
            self.warnings.append(f"The speakers {' and '.join(map(repr, names))} are taken for one person.")

    def _table(self, names: list[str]) -> pd.DataFrame:
        table = self.run.table("scores", ["id", *names]).to_pandas().set_index("id")
        return table.reindex(index=self.rows.index, columns=names).astype(float)

    def _relabel(self, sheet: str) -> None:
        key, labels = read_labels(sheet)
        ours = self.rows.index.to_series() if key == "id" else self.rows["speaker"]
        fold = folded if key == "id" else person_key
        loosely = {fold(name): name for name in labels}
        names = ours.map(lambda name: name if name in labels else loosely.get(fold(name)), na_action="ignore")
        if names.isna().all():
            example = f"such as {ours.dropna().iloc[0]!r}" if ours.notna().any() else "of which it has none"
            raise UsageError(f"{sheet}: no `{key}` in it is one of the run's, {example}")
        if unused := sorted(set(labels) - set(names)):
            self.warnings.append(f"{sheet}: {len(unused)} rows match no recording, such as {unused[0]!r}.")
        given = pd.DataFrame.from_dict(labels, orient="index").reindex(names).set_axis(self.rows.index)
        for name, cells in given.items():
            taken = name in (*_QUALITY, "too_short", "transcript_source")
            column = f"sheet_{name}" if taken or f"sheet_{name}" in self.rows else name
            kept = self.rows[column].astype(object) if column in self.rows else None
            self.rows[column] = cells.astype(object).where(cells.notna(), kept).infer_objects()


def spelt(label: Any) -> str:
    """A label as text, empty where there is none."""
    if pd.isna(label):
        return ""
    return f"{label:.15g}" if isinstance(label, float) else " ".join(str(label).split())


def folded(label: Any) -> str:
    return re.sub(r"^(-?\d+)\.0$", r"\1", unicodedata.normalize("NFC", spelt(label)).casefold())


def without_length(values: np.ndarray, names: Sequence[str], short: Any) -> np.ndarray:
    """In a short sample, the scores that depend on length are missing."""
    return np.where(np.outer(short, [SCORES[name].by_length for name in names]), np.nan, values)


def _without_scores(run: Finished) -> list[str]:
    """The recordings whose scores are all null. Those that have no fault hold only naming tests."""
    scores = run.table("scores").to_pandas().set_index("id").reindex(columns=list(SCORES))
    return scores.index[scores.isna().all(axis=1)].tolist()


def _fault(recording: Any) -> str | None:
    """Never the speech's own shortness or unintelligibility: those are the severest patients."""
    if recording.status != "ok":
        return "the recording could not be analysed"
    if recording.chosen is False:
        return "it is one voice of several, and nobody has said that it is the participant's"
    if recording.speech_found is False:
        return NO_SPEECH
    if pd.notna(recording.other_language):
        return "the speech is in another language"
    # Exactly 0 is what a recording has in which there was no word to measure it on.
    if pd.notna(noise := recording.speech_to_noise) and 0 != noise < NOISY_DB:
        return f"speech is less than {NOISY_DB} dB above the noise"
    if pd.notna(recording.clipping) and recording.clipping >= CLIPPED:
        return f"{CLIPPED:.0%} or more of the speech is clipped"
    return None
