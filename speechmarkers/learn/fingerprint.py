"""What must be the same for two sets of scores to be comparable."""

from collections.abc import Iterator
from typing import Any

import msgspec

from speechmarkers.config import SCORING_JOBS
from speechmarkers.errors import UsageError
from speechmarkers.finished import Finished
from speechmarkers.scores import SCORES

MEASURING = ("method", "language", "pause_seconds", "chunk_words")


class Fingerprint(msgspec.Struct, frozen=True):
    transcripts: str
    settings: dict[str, Any]
    models: dict[str, str]
    scores: dict[str, int]
    stages: dict[str, Any]

    def check(self, run: Finished, what: str) -> None:
        """A run with transcripts of both kinds passes. Its rows of the other kind are not compared."""
        sources = run.table("recordings", ["transcript_source"]).column(0).drop_null().unique()
        kinds = {transcript_kind(source) for source in sources.to_pylist()}
        other = min(kinds) if kinds and self.transcripts not in kinds else self.transcripts
        if differences := list(self._differences(fingerprint(run, other))):
            raise UsageError(
                f"{run.path}: its scores can't be compared with those of {what}: {'; '.join(differences)}"
            )

    def _differences(self, run: "Fingerprint") -> Iterator[str]:
        if run.transcripts != self.transcripts:
            yield f"the run's transcripts are {run.transcripts}, not {self.transcripts}"
        for wording, ours, theirs in (
            ("the setting {}", self.settings, run.settings),
            ("the {} model", self.models, run.models),
            ("the version of the score {}", self.scores, run.scores),
            ("the version of the stage {}", self.stages, run.stages),
        ):
            for name in ours:
                if name in theirs and ours[name] != theirs[name]:
                    yield f"{wording.format(name)} is {theirs[name]} in the run, not {ours[name]}"


def transcript_kind(source: str) -> str:
    """A corrected transcript keeps the recogniser's conventions, and a human one has its own."""
    return "automatic" if source == "corrected" else source


def fingerprint(run: Finished, transcripts: str) -> Fingerprint:
    settings, versions = run.about["settings"], run.about.get("versions", {})
    return Fingerprint(
        transcripts,
        {name: settings.get(name) for name in MEASURING},
        {job: _model(run.about, job) for job in SCORING_JOBS},
        versions.get("scores") or dict.fromkeys(SCORES, 1),
        {name: one for name, one in versions.get("stages", {}).items() if not name.startswith("correct")},
    )


def _model(about: dict[str, Any], job: str) -> str:
    if not (model := about["models"].get(job)):
        return about["settings"].get("models", {}).get(job) or "none"
    # A folder's revision is a digest of its files, and its path differs from one machine to the next.
    return (
        model["revision"]
        if model.get("source") in ("folder", "s3")
        else f"{model['name']}@{model['revision']}"
    )
