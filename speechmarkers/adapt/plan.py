"""An experiment's plan, and its folds."""

import posixpath
from fnmatch import fnmatchcase
from typing import Annotated, Any

import msgspec

from speechmarkers import storage
from speechmarkers.adapt.augmentation import steps_of
from speechmarkers.adapt.clips import Clip
from speechmarkers.adapt.tuned import Settings
from speechmarkers.config import Corrector, LanguageCode, Preset, beside, read_toml
from speechmarkers.errors import UsageError

PATIENTS, CONTROLS = "patients", "controls"


class Augmentation(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    method: str
    of: tuple[str, ...] = (PATIENTS, CONTROLS)
    voice: str | None = None


class TrainingSet(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """With nothing in it, the model is tested as it was published."""

    groups: tuple[str, ...] = ()
    augment: tuple[Augmentation, ...] = ()
    sheets: tuple[str, ...] = ()


class Recogniser(Settings, frozen=True, forbid_unknown_fields=True):
    model: str = ""
    ngram: str = ""

    @property
    def settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in Settings.__struct_fields__})


class Correction(Corrector, frozen=True, forbid_unknown_fields=True):
    model: str = ""
    sets: tuple[str, ...] = ()
    """Those after which it is tried; by default all."""


class Plan(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    sets: Annotated[dict[str, TrainingSet], msgspec.Meta(min_length=1)]
    models: Annotated[dict[str, Recogniser], msgspec.Meta(min_length=1)]
    correctors: dict[str, Correction] = {}
    clips: str = ""
    texts: str = ""
    language: LanguageCode = "en"
    preset: Preset = "small"
    held_out: tuple[str | int, ...] = ()
    test_prompts: tuple[str | int, ...] = ()
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    keep_models: bool = False


def read_plan(file: str, **given: storage.Given | None) -> Plan:
    """Its paths are counted from its own folder, and those that are `given` from the working one."""
    found: dict[str, Any] = read_toml(file)
    try:
        shared = {"seed": found.get("seed", 0)} | found.pop("training", {})
        found["models"] = {name: shared | one for name, one in found.get("models", {}).items()}
        found["correctors"] = {
            name: {"mode": "checked"} | one for name, one in found.get("correctors", {}).items()
        }
        plan = msgspec.convert(found, Plan)
    except (msgspec.ValidationError, TypeError, AttributeError) as error:
        raise UsageError(f"{file}: wrong setting: {error}") from None
    replace = msgspec.structs.replace

    def place(path: str) -> str:
        return path and storage.locate(path, posixpath.dirname(file))

    for step in (step for one in plan.sets.values() for step in one.augment):
        steps_of(step.method)
    for name in {name for one in plan.correctors.values() for name in one.sets} - plan.sets.keys():
        raise UsageError(f"{file}: a corrector names the set {name!r}, which the plan doesn't have")
    for name in (name for name, one in plan.models.items() if not one.model):
        raise UsageError(f"{file}: models.{name} names no `model`")
    return replace(
        plan,
        **{
            name: storage.locate(path) if path else place(getattr(plan, name)) for name, path in given.items()
        },
        sets={name: replace(one, sheets=tuple(map(place, one.sheets))) for name, one in plan.sets.items()},
        models={
            name: replace(one, model=beside(file, one.model), ngram=place(one.ngram))
            for name, one in plan.models.items()
        },
        correctors={
            name: replace(one, model=beside(file, one.model)) for name, one in plan.correctors.items()
        },
    )


def of_groups(clips: list[Clip], groups: tuple[str, ...]) -> list[Clip]:
    """Whoever is no control is a patient."""
    names = {name.casefold() for name in groups}

    def own(clip: Clip) -> set[str]:
        kind = CONTROLS if clip.is_control else PATIENTS
        return {clip.group.casefold(), kind, kind[:-1]}

    return [clip for clip in clips if names & own(clip)]


def split(plan: Plan, clips: list[Clip]) -> tuple[list[Clip], dict[str, list[Clip]], list[Clip]]:
    """The clips that may train, each held-out speaker's tests, and everyone's clips of the test prompts."""
    for clip in (clip for clip in clips if not clip.speaker):
        raise UsageError(f"{plan.clips}: the clip {clip.id!r} has no `speaker`")
    patterns = [str(pattern).casefold() for pattern in plan.test_prompts]
    prompts = {clip.prompt.casefold() for clip in clips}
    for pattern in (one for one in patterns if not any(fnmatchcase(prompt, one) for prompt in prompts)):
        raise UsageError(f"{plan.clips}: no `prompt` is like the test prompt {pattern!r}")
    tested = {prompt for prompt in prompts if any(fnmatchcase(prompt, one) for one in patterns)}
    tests = [
        clip for clip in clips if (clip.prompt.casefold() in tested if patterns else clip.split == "test")
    ]
    if not tests:
        raise UsageError(
            f"{plan.clips}: nothing is for testing; give it a `split` column, or the plan `test_prompts`"
        )
    spoken_by: dict[str, list[Clip]] = {}
    for clip in (clip for clip in tests if not clip.augmentation):
        spoken_by.setdefault(clip.speaker.casefold(), []).append(clip)
    names = [str(name).casefold() for name in plan.held_out]
    if not (names := names or [name for name, own in spoken_by.items() if not own[0].is_control]):
        raise UsageError(f"{plan.clips}: no patient has a test clip; name whom to test in `held_out`")
    for name in (name for name in names if name not in spoken_by):
        raise UsageError(f"{plan.clips}: the held-out speaker {name!r} has no test clip")
    kept_out = {clip.id for clip in tests}
    training = [clip for clip in clips if clip.id not in kept_out and clip.split in ("", "train")]
    return training, {spoken_by[name][0].speaker: spoken_by[name] for name in names}, tests
