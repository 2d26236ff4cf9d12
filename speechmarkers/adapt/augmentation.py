"""Which new clips a method calls for, and the making of one. Each has a seed of its own."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle
from typing import Any

import numpy as np

from speechmarkers import storage
from speechmarkers.actors.hardware import set_up
from speechmarkers.adapt import signal, voices
from speechmarkers.adapt.clips import Clip, flac
from speechmarkers.config import Config
from speechmarkers.errors import BadRecording, UsageError

SPEAKING = ("xtts", "piper")
METHODS = ("stretch", "speed", "vtlp", "knn-vc", *SPEAKING)
SLOWED, WARP = 0.9, (0.9, 1.1)
SENTENCES = 202
"""For each speaker."""
_NAMES = {"time-stretch": "stretch", "knnvc": "knn-vc", "tts": "xtts"}
_REFERENCES = {"knn-vc": 200, "xtts": 8}


@dataclass(frozen=True)
class Order:
    clip: Clip
    """The one to make."""
    origin: Clip | None
    references: tuple[Clip, ...]
    seed: int

    @property
    def steps(self) -> list[str]:
        return self.clip.augmentation.split("+")

    @property
    def warp(self) -> float:
        return round(np.random.default_rng(self.seed).uniform(*WARP), 3)


def steps_of(method: str) -> list[str]:
    names = ["-".join(name.lower().replace("_", " ").split()) for name in method.split("+")]
    steps = [_NAMES.get(name, name) for name in names]
    if not set(steps) <= set(METHODS):
        raise UsageError(
            f"{method!r} is no augmentation; there are {', '.join(METHODS)}, and chains like speed+vtlp"
        )
    if set(steps[1:]) & {*SPEAKING, "knn-vc"}:
        raise UsageError(f"{method}: a voice can only come first in a chain")
    return steps


def orders(
    method: str, clips: list[Clip], texts: list[str], voice: str, folder: str, seed: int
) -> Iterator[Order]:
    steps, stat = steps_of(method), cache(storage.Files().stat)
    method = "+".join(steps)
    for clip, origin, references in _sources(steps[0], clips, texts, voice, seed):
        name = f"{clip.id}~{method}"
        state = [(one.id, one.channel, stat(one.path)) for one in [*filter(None, [origin]), *references]]
        file = f"{folder}/audio/{_digest(name, clip.text, clip.voice, state, seed):016x}.flac"
        voice_clips = tuple(one.id for one in references)
        made = replace(clip, id=name, path=file, channel=None, augmentation=method, voice_clips=voice_clips)
        yield Order(made, origin, references, _digest(name, seed))


def _sources(
    first: str, clips: list[Clip], texts: list[str], voice: str, seed: int
) -> Iterator[tuple[Clip, Clip | None, tuple[Clip, ...]]]:
    by_speaker = defaultdict(list)
    for clip in clips:
        by_speaker[clip.speaker].append(clip)
    controls = sorted(name for name, own in by_speaker.items() if own[0].is_control)
    patients = sorted(set(by_speaker) - set(controls)) or controls
    references = {name: tuple(own[: _REFERENCES.get(first, 0)]) for name, own in by_speaker.items()}
    if first in _REFERENCES and "" in by_speaker:
        raise UsageError(f"{first} needs to know who is who, and {by_speaker[''][0].id!r} has no `speaker`")
    if first in SPEAKING and not texts:
        raise UsageError(f"{first} needs sentences to say: name a text file with --texts")
    if first in SPEAKING:
        for number, (text, name) in enumerate(
            zip(texts[: SENTENCES * len(patients)], cycle(patients)), start=1
        ):
            speaker, group = (name, by_speaker[name][0].group) if first == "xtts" else (voice, "synthetic")
            clip = Clip(f"text-{number}", "", speaker, text, group, f"text-{number}", voice=speaker)
            yield clip, None, references[name]
    elif first == "knn-vc":
        if patients == controls or not controls:
            raise UsageError("knn-vc gives patients a control's voice, so the `group` column must have both")
        targets = cycle(np.random.default_rng(seed).permutation(controls).tolist())
        for name, target in zip(patients, targets, strict=False):
            yield from (
                (replace(one, source=one.id, voice=target), one, references[target])
                for one in by_speaker[name]
            )
    else:
        yield from ((replace(clip, source=clip.id, voice=clip.speaker), clip, ()) for clip in clips)


def _digest(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode(errors="backslashreplace")).digest()[:7])


class Maker:
    """Loads each model when an order first needs it."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.loaded: Callable[..., Any] = cache(lambda kind, argument: kind(argument))

    def __call__(self, order: Order) -> tuple[str, str | None]:
        """The new clip's id, and the cause if it could not be made."""
        try:
            samples = order.origin.samples() if order.origin else np.empty(0)
            for step in order.steps:
                samples = self._step(step, samples, order)
        except (BadRecording, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            return order.clip.id, f"{order.origin.path if order.origin else order.clip.voice}: {cause}"
        storage.write(order.clip.path, flac(samples))
        return order.clip.id, None

    def _step(self, step: str, samples: np.ndarray, order: Order) -> np.ndarray:
        if step in ("stretch", "speed"):
            return (signal.stretched if step == "stretch" else signal.resampled)(samples, SLOWED)
        if step == "vtlp":
            return signal.warped(samples, order.warp)
        if step == "piper":
            slowness = np.random.default_rng([order.seed, 1]).uniform(1, 1.3)
            return self.loaded(voices.Piper, order.clip.voice)(order.clip.text, slowness)
        device = set_up(self.config).device
        if step == "knn-vc":
            return self.loaded(voices.KnnVc, device)(samples, order.references)
        return self.loaded(voices.Xtts, device)(
            order.clip.text, self.config.language, order.references, order.seed
        )
