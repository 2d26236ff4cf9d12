"""A finished run's tables and description, for all that only reads them."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from speechmarkers import storage
from speechmarkers.errors import UsageError

FORMAT = 3
SCORE_TABLES = ("scores", "task_scores", "chunks", "missing")
OUTDATED = (
    "It was scored with earlier settings or versions than the rest of the run, and has not been redone."
)
"""A row's warning. Such scores can't be compared with the others."""


class Finished:
    def __init__(self, run: storage.Given) -> None:
        self.path = storage.locate(run)

    @cached_property
    def about(self) -> dict[str, Any]:
        """run.json."""
        try:
            about = json.loads(storage.read(f"{self.path}/run.json"))
            later = about["format"] > FORMAT
        except (FileNotFoundError, NotADirectoryError):
            raise UsageError(
                f"{self.path}: not a run, or none that has finished: it has no run.json"
            ) from None
        except (ValueError, KeyError, TypeError):
            raise UsageError(
                f"{self.path}/run.json: damaged; `speechmarkers rescore` writes it again"
            ) from None
        if later:
            raise UsageError(f"{self.path}: this run was made by a later release; upgrade speechmarkers")
        return about

    def check(self) -> None:
        """Refuses a folder that is not a finished run."""
        _ = self.about

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        """Of the columns asked for, those that it has."""
        with storage.peek(self._file(name)) as source:
            return self._open(name, source).read(columns)

    def batches(
        self, name: str, columns: list[str] | None = None, rows: int = 20_000
    ) -> Iterator[pa.RecordBatch]:
        """Every table has the rows of one recording together, and the recordings in the same order."""
        with storage.opened(self._file(name)) as source:
            yield from self._open(name, source).iter_batches(rows, columns=columns)

    def _file(self, name: str) -> str:
        if self.about.get("settings", {}).get("transcriber") and name in SCORE_TABLES:
            raise UsageError(
                f"{self.path}: it has transcripts and no scores; `speechmarkers analyze` adds them"
            )
        return f"{self.path}/{name}.parquet"

    def _open(self, name: str, source: Any) -> pq.ParquetFile:
        try:
            return pq.ParquetFile(source, pre_buffer=False)
        except pa.ArrowInvalid:
            advice = "delete it, and `speechmarkers rescore` writes it again"
            raise UsageError(f"{self._file(name)}: damaged; {advice}") from None
