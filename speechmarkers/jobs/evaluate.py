"""A recogniser's word and character errors against a sheet's text, for each speaker."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from speechmarkers import storage
from speechmarkers.actors.hub import Model
from speechmarkers.adapt import wer
from speechmarkers.adapt.clips import Clip, Sheets, read_clips
from speechmarkers.adapt.leaks import familiar
from speechmarkers.adapt.wer import Errors, Mean
from speechmarkers.config import Config, CorrectorMode, Device, LanguageCode, Preset, Runner
from speechmarkers.corpora.listing import Listing
from speechmarkers.errors import UsageError
from speechmarkers.finished import Finished
from speechmarkers.jobs.follow_up import Wanted
from speechmarkers.jobs.recognition import for_text, settings_for
from speechmarkers.jobs.session import into_run, own_folder, pick_runner
from speechmarkers.learn.options import Filters
from speechmarkers.learn.sheets import write_csv
from speechmarkers.pipeline.roster import Request
from speechmarkers.pipeline.run_folder import read_run
from speechmarkers.pipeline.tables import UNANSWERED
from speechmarkers.storage import Given

FORMAT = 1
_FILES = ("speakers.csv", "clips.csv", "errors.csv", "metrics.json")
_RUNS = 3


@dataclass
class Evaluation:
    """Rates are in per cent."""

    path: str
    speakers: dict[str, Errors] = field(default_factory=dict)
    corrected: dict[str, Errors] = field(default_factory=dict)
    """Summed over the corrector's runs."""
    runs: int = 1
    failed: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def means(self) -> dict[str, Mean]:
        """`wer` and `cer`, and with a corrector `corrected_wer` and `corrected_cer`."""
        return {
            prefix + rate: wer.mean([getattr(errors, rate) for errors in counts.values()])
            for prefix, counts in (("", self.speakers), ("corrected_", self.corrected))
            for rate in ("wer", "cer")
            if counts
        }

    def __str__(self) -> str:
        lines = [
            f"{name or 'No speaker'}: WER {one.wer:.1f}%, CER {one.cer:.1f}%, of {one.words} words"
            + (f"; corrected, WER {self.corrected[name].wer:.1f}%" if self.corrected else "")
            for name, one in self.speakers.items()
        ]
        titles = {
            "wer": "WER",
            "cer": "CER",
            "corrected_wer": "corrected WER",
            "corrected_cer": "corrected CER",
        }
        lines += [f"Mean {titles[name]} over speakers: {found}" for name, found in self.means.items()]
        lines += [f"Failed, and left out: {name}: {cause}" for name, cause in self.failed.items()]
        return "\n".join([*lines, *(f"Take care: {one}" for one in self.warnings), f"Tables: {self.path}"])


def evaluate(
    sheet: Sheets,
    out: Given,
    *,
    model: Given | None = None,
    ngram: Given | None = None,
    correct: bool | CorrectorMode = False,
    terms: Given | None = None,
    where: Filters = (),
    preset: Preset | None = None,
    language: LanguageCode | None = None,
    config: str | Path | None = None,
    runner: Runner | None = None,
    device: Device | None = None,
    progress: bool = True,
) -> Evaluation:
    """Of one model alone, by default the preset's Whisper. If any clip's `split` is test, only of those."""
    clips = read_clips(sheet, where)
    clips = [clip for clip in clips if clip.split == "test"] or clips
    settings, job = settings_for(
        config, model, correct, terms, preset=preset, language=language, device=device
    )
    settings = for_text(settings, job or (None if ngram or settings.models.ngram else "clean"), ngram)
    folder = own_folder(out, "run/store/index.json", _FILES)
    return measure(clips, folder, f"{folder}/run", settings, pick_runner(runner), progress)


def measure(
    clips: list[Clip], folder: str, run: str, settings: Config, runner: Runner, progress: bool
) -> Evaluation:
    language, result = settings.spoken, Evaluation(folder)
    references = {clip.id: wer.spoken(clip.text, language) for clip in clips}
    for clip in (clip for clip in clips if not references[clip.id]):
        raise UsageError(f"the text of the clip {clip.id!r} has no word")
    readings: list[dict[str, tuple[str, str]]] = []
    # A server may answer otherwise each time. Then the figure is the mean of three runs.
    for attempt in range(_RUNS if settings.corrector.server and settings.corrector.mode != "off" else 1):
        if attempt < 2 or readings[0] != readings[1]:
            again = msgspec.structs.replace(settings.corrector, attempt=settings.corrector.attempt + attempt)
            readings.append(
                _read(
                    clips, run, msgspec.structs.replace(settings, corrector=again), runner, progress, result
                )
            )
    readings = readings[:1] if len(readings) == 2 else readings
    plain: dict[str, Errors] = defaultdict(Errors)
    corrected: dict[str, Errors] = defaultdict(Errors)
    rows, errors = [], []
    for clip in (clip for clip in clips if all(clip.id in found for found in readings)):
        reference, (text, mended) = references[clip.id], readings[0][clip.id]
        plain[clip.speaker] += (counted := wer.count(reference, text))
        rows.append([clip.id, clip.speaker, reference, text, counted.words, counted.word_errors])
        errors += [[clip.id, clip.speaker, "clean_text", *one] for one in wer.aligned(reference, text)]
        if settings.corrector.mode != "off":
            corrected[clip.speaker] += sum(
                (wer.count(reference, found[clip.id][1]) for found in readings), Errors()
            )
            rows[-1] += [mended, wer.count(reference, mended).word_errors]
            errors += [
                [clip.id, clip.speaker, "corrected_text", *one] for one in wer.aligned(reference, mended)
            ]
    result.speakers, result.corrected, result.runs = dict(plain), dict(corrected), len(readings)
    models = Finished(run).about["models"]
    for known in familiar(Model(**models[settings.transcriber]), clips, language):
        result.warnings.append(f"the model was trained on {known}, so it will do worse on others")
    columns = ["id", "speaker", "reference", "hypothesis", "words", "errors"]
    write_csv(f"{folder}/clips.csv", columns + ["corrected", "corrected_errors"] * bool(corrected), rows)
    write_csv(
        f"{folder}/errors.csv", ["id", "speaker", "of", "word", "kind", "reference", "hypothesis"], errors
    )
    _write_rates(result, models)
    return result


def _read(
    clips: list[Clip], run: str, settings: Config, runner: Runner, progress: bool, result: Evaluation
) -> dict[str, tuple[str, str]]:
    """By id, the recogniser's text and the corrected one."""
    request = Request(None, Listing([clip.recording for clip in clips]), prune=True)
    folder = read_run(run, must_exist=False)
    done = into_run(run, folder, request, settings, runner, progress, Wanted(report=False))
    result.failed |= done.failed
    rows = (
        Finished(run)
        .table("recordings", ["id", "status", "warning", "clean_text", "corrected_text"])
        .to_pylist()
    )
    if count := sum(UNANSWERED in (row["warning"] or "") for row in rows):
        result.warnings = [f"for {count} of the clips the corrector's LLM gave no usable reply"]
    return {
        row["id"]: (
            wer.spoken(row["clean_text"], settings.spoken),
            wer.spoken(row["corrected_text"] or "", settings.spoken),
        )
        for row in rows
        if row["status"] == "ok"
    }


def _write_rates(result: Evaluation, models: dict[str, object]) -> None:
    rows = []
    for name, one in result.speakers.items():
        counts = [one, *([result.corrected[name]] if result.corrected else [])]
        rows.append(
            [name, one.words, *(round(rate, 2) for errors in counts for rate in (errors.wer, errors.cer))]
        )
    write_csv(f"{result.path}/speakers.csv", ["speaker", "words", *result.means], rows)
    about = {"format": FORMAT, "speakers": len(rows), "corrector_runs": result.runs, "models": models}
    about |= {name: found.value for name, found in result.means.items()}
    about |= {"intervals": {name: [found.low, found.high] for name, found in result.means.items()}}
    about |= {"failed": result.failed, "warnings": result.warnings}
    storage.write(f"{result.path}/metrics.json", json.dumps(about, indent=2) + "\n")
