"""The four result tables of "Careful Whisper" (Wagner, Zusag and Bloder, 2023), ours beside theirs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from speechmarkers.learn.metrics import RESAMPLES, shown

FOUR_CLASSES = ["control", "Anomic", "Broca", "Wernicke"]
CATEGORIES = {"fluency": 81.6, "syntax": 77.4, "lexical": 76.5, "coherence": 69.1, "pronunciation": 63.9}
TITLES = {
    "aphasia": "Aphasia or control",
    "subtypes": "Control, anomic, Broca, Wernicke",
    "categories": "The same, one category of scores at a time",
    "quotient": "Aphasia Quotient",
}
_PUBLISHED: dict[str, dict[str, float | None]] = {
    "aphasia": {"accuracy": 98.6, "weighted_f1": 98.5, "balanced_accuracy": None, "macro_f1": None},
    "subtypes": {
        **{f"f1_{name}": f1 for name, f1 in zip(FOUR_CLASSES, (98.0, 84.9, 77.5, 78.6), strict=True)},
        **{"weighted_f1": 90.6, "macro_f1": 84.8, "accuracy": None, "balanced_accuracy": None},
    },
    "quotient": {"pearson": 0.815, "mae": 8.19},
}
Metrics = dict[str, Any]


class Row(NamedTuple):
    label: str
    figure: str
    metrics: Metrics
    published: float | None

    def cells(self) -> list[Any]:
        """On the paper's scale: percent, but for the correlation and the error."""
        factor = 1 if self.figure in ("pearson", "mae") else 100
        ours = [self.metrics, self.metrics["by_site"] or {}]
        found = [
            [one.get(self.figure), *one.get("intervals", {}).get(self.figure, [None] * 2)] for one in ours
        ]
        own, by_site = (
            [None if value is None else round(factor * value, 3) for value in one] for one in found
        )
        return [self.label, *own, self.published, *by_site]


COLUMNS = ["figure", "ours", "low", "high", "published", "by_site", "by_site_low", "by_site_high"]


def rows_of(table: str, results: dict[str, Metrics]) -> list[Row]:
    if table == "categories":
        return [
            Row(f"weighted_f1_{name}", "weighted_f1", results[name], f1) for name, f1 in CATEGORIES.items()
        ]
    return [Row(figure, figure, results[table], value) for figure, value in _PUBLISHED[table].items()]


def page(about: list[str], results: dict[str, Metrics]) -> str:
    lines = [
        "# Replication",
        "",
        *about,
        "",
        f"In brackets are 95% intervals from {RESAMPLES:,} resamples of people. Published figures are",
        'from Wagner, Zusag and Bloder, "Careful Whisper" (Interspeech 2023), on their cohort.',
    ]
    for table, title in TITLES.items():
        rows = [
            [
                row.label,
                shown(row.metrics, row.figure),
                row.published or "",
                shown(row.metrics["by_site"], row.figure) if row.metrics["by_site"] else "needs two sites",
            ]
            for row in rows_of(table, results)
        ]
        lines += ["", f"## {title}", "", *_grid(["", "one person out", "published", "one site out"], rows)]
        lines += ["", *_context(results[table])] if table in results else []
    return "\n".join(lines) + "\n"


def _context(metrics: Metrics) -> Iterator[str]:
    reasons = metrics["left_out"] | metrics["declined_reasons"]
    others = "; ".join(f"{count} ({reason})" for reason, count in reasons.items()) or "none"
    yield f"{metrics['people']} people, {metrics['short']['people']} with a short sample."
    yield f"Left out or declined: {others}."
    yield f"Norms: {metrics['norms']}."
    if "confusion" not in metrics:
        yield f"Giving everyone the mean has an error of {metrics['baseline_mae']:.2f}."
        return
    yield f"Giving everyone the commonest class has an accuracy of {100 * metrics['majority_baseline']:.1f}."
    yield ""
    counts = [[name, *row] for name, row in zip(metrics["classes"], metrics["confusion"], strict=True)]
    yield from _grid(["true, and taken for", *metrics["classes"]], counts)


def _grid(header: list[str], rows: list[list[Any]]) -> list[str]:
    return [f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows]]
