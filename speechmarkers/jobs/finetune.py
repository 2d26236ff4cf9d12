"""A recogniser trained further on a sheet's clips."""

import json
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import msgspec
from tqdm import tqdm

from speechmarkers import audio, storage
from speechmarkers.actors.hub import Model, find, job_of
from speechmarkers.adapt.clips import Clip, Sheets, for_training, read_clips
from speechmarkers.adapt.leaks import Guard, Lineage
from speechmarkers.adapt.learners import LONGEST_SECONDS
from speechmarkers.adapt.training import Training
from speechmarkers.adapt.tuned import NOTE, Note, Settings, mark, note_of, read_note, write_note
from speechmarkers.adapt.wer import spoken
from speechmarkers.config import Config, Device, LanguageCode, Preset, Runner, Tuning
from speechmarkers.errors import BadRecording, UsageError
from speechmarkers.jobs.recognition import settings_for
from speechmarkers.jobs.session import own_folder, pick_runner
from speechmarkers.learn.options import Filters
from speechmarkers.people import person_key
from speechmarkers.pipeline import ray_work
from speechmarkers.pipeline.store import key_of
from speechmarkers.storage import Given

_RATES = {
    ("clean", "full"): 1e-5,
    ("clean", "lora"): 1e-5,
    ("acoustic", "adapter"): 1e-3,
    ("acoustic", "full"): 5e-5,
}
_SHORTEST_SECONDS = 0.1


@dataclass
class Tuned:
    path: str
    note: Note
    clips: int
    left_out: int
    """Augmented clips that came out too long."""

    def __str__(self) -> str:
        losses, settings = self.note.losses, self.note.settings
        tenth = max(len(losses) // 10, 1)
        lines = [
            f"Trained {self.note.base.name} ({settings.method}): {settings.steps} steps, {self.clips} clips.",
            *[f"Augmented clips left out as too long: {self.left_out}."] * bool(self.left_out),
            f"The loss went from {fmean(losses[:tenth]):.2f} to {fmean(losses[-tenth:]):.2f}.",
            f"Model: {self.path}",
        ]
        return "\n".join(lines)


def finetune(
    sheet: Sheets,
    out: Given,
    *,
    model: Given | None = None,
    method: Tuning | None = None,
    steps: int | None = None,
    batch: int | None = None,
    warmup: int | None = None,
    learning_rate: float | None = None,
    rank: int | None = None,
    alpha: int | None = None,
    pack: bool = False,
    seed: int = 0,
    where: Filters = (),
    workers: int | None = None,
    preset: Preset | None = None,
    language: LanguageCode | None = None,
    config: str | Path | None = None,
    runner: Runner | None = None,
    device: Device | None = None,
    progress: bool = True,
) -> Tuned:
    """By default the preset's Whisper with LoRA, and the paper's settings. The same call again resumes."""
    given = {
        "method": method,
        "steps": steps,
        "batch": batch,
        "warmup": warmup,
        "learning_rate": learning_rate,
    }
    given |= {"rank": rank, "alpha": alpha, "pack": pack, "seed": seed}
    try:
        wanted = msgspec.convert(
            {name: value for name, value in given.items() if value is not None}, Settings
        )
    except msgspec.ValidationError as error:
        raise UsageError(f"wrong setting: {error}") from None
    if workers is not None and (workers < 1 or runner == "local"):
        raise UsageError("--workers takes a number from 1, and needs Ray")
    clips, everyone = for_training(read_clips(sheet, where)), read_clips(sheet)
    settings, job = settings_for(config, model, False, None, preset=preset, language=language, device=device)
    tests, lineage = [clip for clip in everyone if clip.split == "test"], Lineage(everyone)
    Guard(tests, settings.spoken).check_clips(clips, lineage)
    base = find(getattr(settings.models, job or "clean"))
    folder = own_folder(out, NOTE)
    return tune(
        clips, folder, base, wanted, settings, pick_runner("ray" if workers else runner), workers, progress
    )


def completed(wanted: Settings, base: Model) -> Settings:
    """With the model's own defaults."""
    job, about = job_of(base), json.loads(Path(base.path(), "config.json").read_bytes())
    methods = (
        ["lora", "full"] if job == "clean" else ["adapter"] * bool(about.get("adapter_attn_dim")) + ["full"]
    )
    if (method := wanted.method or methods[0]) not in methods:
        raise UsageError(f"model {base.name} can't be trained by {method}, only by {' or '.join(methods)}")
    if (warmup := wanted.steps * 100 // 750 if wanted.warmup is None else wanted.warmup) >= wanted.steps:
        raise UsageError(f"the warm-up takes {warmup} steps, and there are only {wanted.steps}")
    rate = wanted.learning_rate or _RATES[job, method]
    return msgspec.structs.replace(wanted, method=method, warmup=warmup, learning_rate=rate)


def tune(
    clips: list[Clip],
    folder: str,
    base: Model,
    wanted: Settings,
    settings: Config,
    runner: Runner,
    workers: int | None,
    progress: bool,
) -> Tuned:
    wanted, earlier, files = completed(wanted, base), note_of(base), storage.Files()
    usable = [clip for clip, fits in zip(clips, storage.at_once(_fits, clips), strict=True) if fits]
    if not usable:
        raise UsageError(f"every clip lasts over {LONGEST_SECONDS} s")
    names = {name for clip in usable for name in (clip.speaker, clip.voice) if name}
    speakers, people = set(map(mark, names)), {mark(person_key(name)) for name in names}
    texts = {mark(spoken(clip.text, settings.spoken)) for clip in usable}
    note = Note(
        base,
        settings.language,
        wanted,
        key_of([(clip.id, clip.text, clip.channel, (files.stat(clip.path) or [0])[0]) for clip in usable]),
        sorted(speakers.union(earlier.speakers if earlier else ())),
        sorted(texts.union(earlier.texts if earlier else ())),
        people=sorted(people.union(earlier.people if earlier else ())),
    )
    if (begun := read_note(folder)) and msgspec.structs.replace(begun, losses=[], people=note.people) != note:
        raise UsageError(f"{folder}: it has a training on other clips or settings; choose another folder")
    if not (begun and begun.losses):
        write_note(folder, note)
        training = Training(note, usable, folder, settings)
        with tqdm(desc="Training", total=wanted.steps, unit="step", disable=not progress) as bar:

            def report(step: int, loss: float) -> None:
                bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
                bar.update(step - bar.n)

            if runner == "ray":
                ray_work.train(training, folder, settings, workers, report)
            else:
                training(report)
    return Tuned(folder, read_note(folder) or note, len(usable), len(clips) - len(usable))


def _fits(clip: Clip) -> bool:
    """A bad clip shows before training starts, and not an hour into it."""
    try:
        seconds = audio.survey(clip.path, clip.channel).seconds
    except (BadRecording, OSError) as error:
        raise UsageError(f"{clip.path}: {getattr(error, 'strerror', None) or error}") from None
    if seconds < _SHORTEST_SECONDS or (seconds > LONGEST_SECONDS and not clip.augmentation):
        limits = f"{_SHORTEST_SECONDS} to {LONGEST_SECONDS} s"
        raise UsageError(
            f"{clip.path}: it lasts {seconds:g} s, and a training clip {limits}; cut it into sentences"
        )
    return seconds <= LONGEST_SECONDS
