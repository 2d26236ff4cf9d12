"""Writes the tables of docs/scores.md from the registry. `make docs` runs it."""

from itertools import groupby
from pathlib import Path

from speechmarkers.scores import SCORES

PAGE = Path(__file__).parents[1] / "docs" / "scores.md"
MARK = "<!-- From here on, `make docs` writes this page from the registry. -->"


def page():
    lines = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK]
    for category, scores in groupby(SCORES.values(), key=lambda score: score.category):
        lines += [
            "",
            f"## {category.capitalize()}",
            "",
            "| column | meaning | definition | unit | impaired | model |",
            "|---|---|---|---|---|---|",
        ]
        for score in scores:
            name = f"`{score.name}`" + ("" if score.in_paper else " +")
            cells = [name, score.meaning, score.definition, score.unit, score.impaired, score.needs or ""]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
