"""New training clips from a sheet's own."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from speechmarkers import storage
from speechmarkers.adapt import voices
from speechmarkers.adapt.augmentation import Maker, Order, orders, steps_of
from speechmarkers.adapt.clips import Clip, Sheets, for_training, read_clips
from speechmarkers.adapt.leaks import Guard
from speechmarkers.config import Config, Device, LanguageCode, Runner, beside, load_config
from speechmarkers.errors import UsageError
from speechmarkers.jobs.recognition import lines_of
from speechmarkers.jobs.session import own_folder, pick_runner
from speechmarkers.learn.options import Filters
from speechmarkers.learn.sheets import write_csv
from speechmarkers.pipeline.ray_work import spread
from speechmarkers.storage import Given

FORMAT = 1
_COLUMNS = ("id", "speaker", "group", "prompt", "text", "augmentation", "source", "voice")


@dataclass
class Augmented:
    sheet: str
    clips: list[Clip]
    failed: dict[str, str]

    def __str__(self) -> str:
        failures = [f"Failed: {name}: {cause}" for name, cause in self.failed.items()]
        return "\n".join([*failures, f"{len(self.clips)} new clips; {len(self.failed)} failed: {self.sheet}"])


def augment(
    sheet: Sheets,
    methods: str | Iterable[str],
    out: Given,
    *,
    texts: Given | None = None,
    voice: str | None = None,
    where: Filters = (),
    seed: int = 0,
    language: LanguageCode | None = None,
    config: str | Path | None = None,
    runner: Runner | None = None,
    device: Device | None = None,
    progress: bool = True,
) -> Augmented:
    """Each method gives clips of its own; `a+b` is one after the other. Test clips are left alone."""
    settings = load_config(config, language=language, device=device)
    names = [name for one in ([methods] if isinstance(methods, str) else methods) for name in one.split(",")]
    if not names or seed < 0:
        raise UsageError("the seed can't be negative" if names else "name a method with --with")
    clips = for_training([clip for clip in read_clips(sheet, where) if not clip.augmentation])
    sentences = lines_of(texts) if texts else []
    tests = [clip for clip in read_clips(sheet) if clip.split == "test"]
    Guard(tests, settings.spoken).check_texts(sentences, str(texts))
    folder = own_folder(out, "augment.json", ["clips.csv"])
    wanted = [
        one for name in names for one in plan_clips(name, clips, sentences, voice, folder, seed, settings)
    ]
    return make_clips(wanted, folder, seed, settings, pick_runner(runner), progress)


def plan_clips(
    method: str,
    clips: list[Clip],
    sentences: list[str],
    voice: str | None,
    folder: str,
    seed: int,
    settings: Config,
) -> list[Order]:
    voices.check_installed(steps_of(method)[0])
    voice = beside(None, voice) if voice else voices.PIPER_VOICES[settings.language]
    return list(orders(method, clips, sentences, voice, folder, seed))


def make_clips(
    wanted: list[Order], folder: str, seed: int, settings: Config, runner: Runner, progress: bool
) -> Augmented:
    """Only those that aren't there yet."""
    wanted = list({order.clip.path: order for order in wanted}.values())
    storage.write(f"{folder}/augment.json", json.dumps({"format": FORMAT, "seed": seed}) + "\n")
    there = storage.listing(f"{folder}/audio")
    failed: dict[str, str] = {}
    todo = sorted((one for one in wanted if one.clip.path not in there), key=lambda one: one.clip.voice)
    with tqdm(desc="Augmenting", total=len(todo), unit=" clips", disable=not (progress and todo)) as bar:
        for heavy in (False, True):
            alike = [order for order in todo if bool(order.references) == heavy]
            for name, cause in spread(Maker, alike, settings, runner, heavy):
                failed |= {name: cause} if cause else {}
                bar.update()
    made = [order for order in wanted if order.clip.id not in failed]
    rows = (
        [
            order.clip.path.removeprefix(f"{folder}/"),
            *(getattr(order.clip, name) for name in _COLUMNS),
            json.dumps(order.clip.voice_clips, ensure_ascii=False) if order.references else "",
            order.warp if "vtlp" in order.steps else "",
        ]
        for order in made
    )
    write_csv(f"{folder}/clips.csv", ["file", *_COLUMNS, "voice_clips", "warp"], rows)
    return Augmented(f"{folder}/clips.csv", [order.clip for order in made], failed)
