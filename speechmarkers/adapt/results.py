"""An experiment's results as the paper's table, and as a plot."""

import io
from collections import defaultdict
from dataclasses import astuple, dataclass, fields

from speechmarkers import storage
from speechmarkers.adapt.wer import Mean, mean
from speechmarkers.learn.sheets import write_csv


@dataclass(frozen=True)
class Result:
    speaker: str
    training_set: str
    model: str
    corrector: str
    words: int
    wer: float
    cer: float

    @property
    def row(self) -> str:
        return " + ".join(filter(None, [self.training_set, self.corrector]))


class Table:
    """The mean WER over speakers: a row for each training set and corrector, a column for each model."""

    def __init__(self, results: list[Result]) -> None:
        self.results = results
        self.rates: dict[tuple[str, str], list[float]] = defaultdict(list)
        for one in results:
            self.rates[one.row, one.model].append(one.wer)
        self.rows = list(
            dict.fromkeys(one.row for one in sorted(results, key=lambda one: bool(one.corrector)))
        )
        self.columns = list(dict.fromkeys(one.model for one in results))

    def mean(self, row: str, model: str) -> Mean:
        return mean(self.rates[row, model])

    def __str__(self) -> str:
        lines = [["", *self.columns], ["---"] * (len(self.columns) + 1)]
        lines += [
            [row, *(f"{self.mean(row, model).value:.1f}" for model in self.columns)] for row in self.rows
        ]
        return "\n".join(
            "| " + " | ".join(cell.replace("|", "\\|").replace("<", "\\<") for cell in line) + " |"
            for line in lines
        )

    def write(self, folder: str) -> None:
        write_csv(
            f"{folder}/results.csv", [field.name for field in fields(Result)], map(astuple, self.results)
        )
        means = (
            [
                row,
                model,
                *(None if rate is None else round(rate, 2) for rate in astuple(self.mean(row, model))),
            ]
            for row in self.rows
            for model in self.columns
        )
        write_csv(f"{folder}/table.csv", ["training_set", "model", "wer", "low", "high"], means)
        storage.write(f"{folder}/table.md", f"{self}\n")
        storage.write(f"{folder}/plot.png", self._plot())

    def _plot(self) -> bytes:
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        count = len(self.columns)
        with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
            figure = Figure((8, 1.5 + len(self.rows) * (0.2 + 0.2 * count)), 120, layout="constrained")
            axes = figure.subplots()
            for number, model in enumerate(self.columns):
                places = [at + (number - (count - 1) / 2) * 0.8 / count for at in range(len(self.rows))]
                axes.barh(
                    places, [self.mean(row, model).value for row in self.rows], 0.75 / count, label=model
                )
                for place, row in zip(places, self.rows, strict=True):
                    rates = self.rates[row, model]
                    axes.plot(rates, [place] * len(rates), "o", color="black", markersize=3, alpha=0.6)
            axes.set_yticks(range(len(self.rows)), self.rows)
            axes.invert_yaxis()
            axes.set_xlabel("WER (%): the mean, and a dot for each held-out speaker")
            figure.legend(loc="outside upper center", ncols=min(count, 4), frameon=False)
            figure.savefig(content := io.BytesIO(), format="png")
        return content.getvalue()
