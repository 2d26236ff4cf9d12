"""The grid of held-out speaker, training set, model and corrector."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path

import msgspec
from tqdm import tqdm

from speechmarkers import storage
from speechmarkers.actors.hub import Model, find, job_of
from speechmarkers.adapt.augmentation import Order
from speechmarkers.adapt.clips import Clip, read_clips
from speechmarkers.adapt.leaks import Guard, Lineage, check_speaker, familiar
from speechmarkers.adapt.plan import Correction, Plan, TrainingSet, of_groups, read_plan, split
from speechmarkers.adapt.results import Result, Table
from speechmarkers.adapt.tuned import Settings
from speechmarkers.config import Config, Corrector, Device, Runner, load_config
from speechmarkers.errors import UsageError
from speechmarkers.jobs.augment import make_clips, plan_clips
from speechmarkers.jobs.evaluate import measure
from speechmarkers.jobs.finetune import completed, tune
from speechmarkers.jobs.recognition import for_text, lines_of
from speechmarkers.jobs.session import own_folder, pick_runner
from speechmarkers.learn.sheets import write_csv
from speechmarkers.pipeline.ray_work import spread
from speechmarkers.pipeline.routes import versions
from speechmarkers.pipeline.store import key_of
from speechmarkers.storage import Given

FORMAT = 1
_OFF = Correction()


@dataclass(frozen=True)
class Trial:
    """One way of reading a speaker's test clips with a cell's model."""

    ngram: Model | None
    correction: Correction


@dataclass
class Cell:
    """One training, or none, and all that is tried with its model."""

    folder: str
    base: Model
    training: list[Clip]
    settings: Settings | None
    tests: list[Clip]
    trials: dict[str, Trial] = field(default_factory=dict)
    """By the file that takes its result."""


@dataclass
class Experiment:
    path: str
    trainings: int
    results: list[Result]
    """None of a dry run."""

    def __str__(self) -> str:
        if not self.results:
            return f"No leak was found. Trainings to do: {self.trainings}."
        count = len({one.speaker for one in self.results})
        title = f"Mean WER (%) over {count} held-out speaker{'s' * (count > 1)}"
        return f"{title}\n\n{Table(self.results)}\n\nTables and plot: {self.path}"


def experiment(
    plan: Given,
    out: Given,
    *,
    clips: Given | None = None,
    texts: Given | None = None,
    config: str | Path | None = None,
    runner: Runner | None = None,
    device: Device | None = None,
    dry_run: bool = False,
    progress: bool = True,
) -> Experiment:
    """Refuses any leak before it trains. The same call again does only what is missing."""
    wanted, runner = read_plan(storage.locate(plan), clips=clips, texts=texts), pick_runner(runner)
    if not wanted.clips:
        raise UsageError(f"{plan}: it names no `clips`; give the sheet with --clips")
    settings = load_config(config, preset=wanted.preset, language=wanted.language, device=device)
    grid = _Grid(wanted, own_folder(out, "experiment.json"), settings)
    done = storage.listing(f"{grid.folder}/results")
    todo = [cell for cell in grid.cells.values() if not cell.trials.keys() <= done.keys()]
    result = Experiment(grid.folder, sum(bool(cell.training) for cell in todo), [])
    if dry_run:
        return result
    storage.write(f"{grid.folder}/experiment.json", msgspec.json.encode({"format": FORMAT, "plan": wanted}))
    if grid.orders:
        made = make_clips(grid.orders, f"{grid.folder}/augmented", wanted.seed, settings, runner, progress)
        for cause in made.failed.values():
            raise UsageError(cause)
    finished = spread(partial(_Runner, wanted.keep_models), todo, settings, runner, heavy=True)
    list(tqdm(finished, "Training and testing", len(todo), unit="cell", disable=not (progress and todo)))
    rates = storage.at_once(lambda file: msgspec.json.decode(storage.read(file)), grid.files.values())
    result.results = [Result(*names, *found) for names, found in zip(grid.files, rates, strict=True)]
    Table(result.results).write(grid.folder)
    return result


class _Grid:
    """Every cell, checked. Models that are trained alike share one."""

    def __init__(self, plan: Plan, folder: str, settings: Config) -> None:
        self.plan, self.folder, self.settings, self.stats = plan, folder, settings, storage.Files()
        self.orders: list[Order] = []
        self.cells: dict[str, Cell] = {}
        self.files: dict[tuple[str, str, str, str], str] = {}
        """By speaker, set, model and corrector: where its result is kept."""
        everyone = read_clips(plan.clips)
        self.training, folds, tests = split(plan, everyone)
        guard = Guard(tests, settings.spoken)
        self.sentences = lines_of(plan.texts) if plan.texts else []
        guard.check_texts(self.sentences, plan.texts)
        sets = {name: list(self._clips(name, one)) for name, one in plan.sets.items()}
        lineage = Lineage([*everyone, *(clip for clips in sets.values() for clip in clips)])
        for clips in sets.values():
            guard.check_clips(clips, lineage)
        ngrams = {name: find(one.ngram, "ngram") for name, one in plan.models.items() if one.ngram}
        for ngram in set(ngrams.values()):
            guard.check_ngram(ngram)
        bases = {name: find(one.model) for name, one in plan.models.items()}
        for name, base in bases.items():
            for_text(settings, job_of(base), plan.models[name].ngram)
            for known in familiar(base, [clip for own in folds.values() for clip in own], settings.spoken):
                raise UsageError(f"leak: model {base.name} was trained on {known}")
        for (name, clips), (speaker, own) in product(sets.items(), folds.items()):
            training = [clip for clip in clips if speaker.casefold() not in lineage.speakers(clip)]
            if clips and not training:
                raise UsageError(f"without {speaker}, the set {name!r} has no clip to train on")
            check_speaker(speaker, training, everyone, lineage)
            for model, base in bases.items():
                cell = self._cell(base, training, plan.models[model].settings, own)
                for corrector, correction in {"": _OFF, **plan.correctors}.items():
                    if name in (correction.sets or [name]):
                        key = key_of(
                            cell.folder.removeprefix(folder), trial := Trial(ngrams.get(model), correction)
                        )
                        cell.trials[file := f"{folder}/results/{key}.json"] = trial
                        self.files[speaker, name, model, corrector] = file

    def _clips(self, name: str, wanted: TrainingSet) -> Iterator[Clip]:
        for group in (group for group in wanted.groups if not of_groups(self.training, (group,))):
            raise UsageError(f"the set {name!r} takes the group {group!r}, which has no training clip")
        yield from of_groups(self.training, wanted.groups)
        yield from read_clips(wanted.sheets) if wanted.sheets else ()
        for step in wanted.augment:
            if not (sources := [clip for clip in of_groups(self.training, step.of) if not clip.augmentation]):
                raise UsageError(f"the set {name!r} has no clip of {' or '.join(step.of)} for {step.method}")
            folder, seed = f"{self.folder}/augmented", self.plan.seed
            orders = plan_clips(step.method, sources, self.sentences, step.voice, folder, seed, self.settings)
            self.orders += orders
            yield from (order.clip for order in orders)

    def _cell(self, base: Model, training: list[Clip], wanted: Settings, tests: list[Clip]) -> Cell:
        settings, config = completed(wanted, base) if training else None, self.settings
        # A clip that we make has its sources' digest for a name.
        data = [
            (
                clip.id,
                clip.text,
                clip.channel,
                clip.path[-21:]
                if clip.path.startswith(f"{self.folder}/augmented/")
                else self.stats.stat(clip.path),
            )
            for clip in [*training, *tests]
        ]
        reading = (config.language, config.precision, config.models, config.ngram_weight, config.word_bonus)
        key = key_of(base.revision, settings, data, len(tests), reading, versions(config)["stages"])
        return self.cells.setdefault(key, Cell(f"{self.folder}/cells/{key}", base, training, settings, tests))


class _Runner:
    def __init__(self, keep_models: bool, config: Config) -> None:
        self.keep_models, self.config = keep_models, config

    def __call__(self, cell: Cell) -> None:
        model = cell.base
        if cell.settings:
            rows = ([clip.id, clip.speaker, clip.voice, clip.prompt] for clip in cell.training)
            write_csv(f"{cell.folder}/training.csv", ["id", "speaker", "voice", "prompt"], rows)
            folder = f"{cell.folder}/model"
            tune(cell.training, folder, cell.base, cell.settings, self.config, "local", None, False)
            model = find(folder)
        for file, trial in cell.trials.items():
            if not storage.Files().stat(file):
                folder = f"{cell.folder}/{Path(file).stem}"
                found = measure(
                    cell.tests, folder, f"{cell.folder}/run", self._settings(model, trial), "local", False
                )
                for cause in found.failed.values():
                    raise UsageError(cause)
                [plain], [errors] = found.speakers.values(), (found.corrected or found.speakers).values()
                storage.write(
                    file, msgspec.json.encode([plain.words, round(errors.wer, 3), round(errors.cer, 3)])
                )
        if cell.settings and not self.keep_models:
            storage.remove_folder(model.name)
            model.forget()

    def _settings(self, model: Model, trial: Trial) -> Config:
        correction, job = trial.correction, job_of(model)
        names = {job: f"{model.name}@{model.revision}" if model.source == "hub" else model.name}
        models = msgspec.structs.replace(
            self.config.models, **names, corrector=correction.model or self.config.models.corrector
        )
        corrector = Corrector(**{name: getattr(correction, name) for name in Corrector.__struct_fields__})
        settings = msgspec.structs.replace(self.config, models=models, corrector=corrector)
        return for_text(settings, job, trial.ngram.name if trial.ngram else None)
