"""The training loop, in one process or in each of Ray Train's. The seed and its number fix a step."""

import math
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from speechmarkers import storage
from speechmarkers.actors.batching import Batches
from speechmarkers.actors.hardware import set_up
from speechmarkers.actors.hub import job_of
from speechmarkers.adapt.clips import Clip
from speechmarkers.adapt.learners import CtcLearner, Example, WhisperLearner
from speechmarkers.adapt.tuned import CHECKPOINT, Note, Settings, write_note
from speechmarkers.config import Config
from speechmarkers.errors import UsageError

CHECKPOINT_SECONDS = 120
_SPARE = 20
"""Training goes on for at least this many times as long as a checkpoint takes to write."""


@dataclass(frozen=True)
class Training:
    note: Note
    clips: list[Clip]
    folder: str
    config: Config

    def __call__(self, report: Callable[[int, float], None], threads: int | None = None) -> None:
        """`report` gets each step's number and loss."""
        _Loop(self, threads).run(report)


def batch_of(step: int, count: int, settings: Settings) -> list[int]:
    """Every clip comes once before any comes again."""
    first, last = step * settings.batch, (step + 1) * settings.batch
    epochs = range(first // count, last // count + 1)
    order = np.concatenate(
        [np.random.default_rng([settings.seed, epoch]).permutation(count) for epoch in epochs]
    )
    return order[first % count :][: settings.batch].tolist()


def rate_at(step: int, settings: Settings) -> float:
    """Up in a straight line, and down in one."""
    assert settings.learning_rate and settings.warmup is not None
    rising, falling = (
        (step + 1) / (settings.warmup + 1),
        (settings.steps - step) / (settings.steps - settings.warmup),
    )
    return settings.learning_rate * min(rising, falling)


class _Loop:
    def __init__(self, training: Training, threads: int | None) -> None:
        import torch
        import torch.distributed as peers

        self.training, self.settings = training, training.note.settings
        self.rank, self.ranks = (
            (peers.get_rank(), peers.get_world_size()) if peers.is_initialized() else (0, 1)
        )
        self.hardware, base = set_up(training.config, threads), training.note.base
        torch.manual_seed(self.settings.seed)
        kind = WhisperLearner if job_of(base) == "clean" else CtcLearner
        self.learner = kind(base, self.hardware, training.config.spoken, self.settings)
        network = self.learner.network.train()
        if self.hardware.device == "cuda":
            network.gradient_checkpointing_enable({"use_reentrant": False})
        self.weights = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
        self.optimizer = torch.optim.AdamW(self.weights.values(), weight_decay=0, fused=True)
        self.batches = Batches(self.learner.at_once)
        self.losses: list[float] = []
        self.targets: list[list[int]] = []

    def run(self, report: Callable[[int, float], None]) -> None:
        folder, clips = self.training.folder, self.training.clips
        if storage.Files().stat(f"{folder}/{CHECKPOINT}"):
            self._resume()
        else:
            shares = self._gathered(self.learner.targets(clips[self.rank :: self.ranks]))
            self.targets = [shares[at % self.ranks][at // self.ranks] for at in range(len(clips))]
        due = time.monotonic() + CHECKPOINT_SECONDS
        for step in range(len(self.losses), self.settings.steps):
            self.losses.append(round(self._step(step), 4))
            if self.rank == 0:
                if (now := time.monotonic()) >= due and step + 1 < self.settings.steps:
                    self._checkpoint()
                    due = time.monotonic() + max(CHECKPOINT_SECONDS, _SPARE * (time.monotonic() - now))
                report(step + 1, self.losses[-1])
        if self.rank == 0:
            self._publish()

    def _step(self, step: int) -> float:
        import torch

        chosen = batch_of(step, len(self.targets), self.settings)
        size = sum(len(self.targets[at]) + 1 for at in chosen)
        own = [
            (self.training.clips[at].samples(), self.targets[at]) for at in chosen[self.rank :: self.ranks]
        ]

        def learn(examples: list[Example]) -> list[float]:
            with torch.autocast(self.hardware.device, torch.bfloat16, enabled=self.hardware.bfloat16):
                loss = self.learner.loss(examples) / size
            loss.backward()
            return [loss.item() / len(examples)] * len(examples)

        at_once = 0
        # A batch that ran out of memory may have left part of its gradient, so the step starts again.
        while at_once != (at_once := self.batches.size):
            self.optimizer.zero_grad()
            torch.manual_seed(self.settings.seed + 1000 * step + self.rank)
            loss = sum(self.batches.map(learn, self.learner.arranged(own)))
        for weight in self.weights.values() if self.ranks > 1 else ():
            weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
            torch.distributed.all_reduce(weight.grad)
        if not math.isfinite(torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0)):
            raise UsageError(f"training diverged at step {step + 1}; lower the learning rate")
        self.optimizer.param_groups[0]["lr"] = rate_at(step, self.settings)
        self.optimizer.step()
        return sum(self._gathered(loss))

    def _gathered(self, own: Any) -> list[Any]:
        import torch.distributed as peers

        found = [own] * self.ranks
        if self.ranks > 1:
            peers.all_gather_object(found, own)
        return found

    def _checkpoint(self) -> None:
        import torch

        state = {"weights": self.weights, "optimizer": self.optimizer.state_dict()}
        with storage.writing(f"{self.training.folder}/{CHECKPOINT}") as file:
            torch.save(state | {"losses": self.losses, "targets": self.targets}, file)

    def _resume(self) -> None:
        import torch

        with storage.opened(f"{self.training.folder}/{CHECKPOINT}") as file:
            state = torch.load(file, map_location="cpu", weights_only=True)
        self.learner.network.load_state_dict(state["weights"], strict=False)
        self.optimizer.load_state_dict(state["optimizer"])
        self.losses, self.targets = state["losses"], state["targets"]

    def _publish(self) -> None:
        """Without its config.json, which comes last, a folder is no model."""
        folder = self.training.folder
        with tempfile.TemporaryDirectory() as local:
            self.learner.save(Path(local))
            for file in sorted(Path(local).iterdir(), key=lambda file: file.name == "config.json"):
                with file.open("rb") as source, storage.writing(f"{folder}/{file.name}") as copy:
                    shutil.copyfileobj(source, copy)
        write_note(folder, msgspec.structs.replace(self.training.note, losses=self.losses))
        storage.remove([f"{folder}/{CHECKPOINT}"])
