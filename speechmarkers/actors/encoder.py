"""Whisper's encoder, which on a CPU spends little on the silence that fills a window to 30 s."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.functional import gelu

from speechmarkers.actors.cpu_kernels import speed_up
from speechmarkers.actors.hardware import Hardware
from speechmarkers.records import FRAME, RATE

_ONE_IN = 8
"""Of the filling's frames, each attended to as if it were that many. Leaving all out would move results."""
_LEAD, _TAIL = 40, 52
"""Frames that are kept whole at either end of the filling, where they differ most."""


@dataclass(frozen=True)
class Encoded:
    states: torch.Tensor
    log_weights: torch.Tensor | None = None
    """To add to the attention that each frame gets."""


class Encoder:
    def __init__(self, network: Any, features: Any, hardware: Hardware) -> None:
        self.network, self.features, self.hardware = speed_up(network, hardware), features, hardware

    def __call__(self, windows: list[np.ndarray]) -> list[Encoded]:
        if self.hardware.device == "cuda":
            return [Encoded(states) for states in self._attend(self._frames(windows), None)]
        # On a CPU a batch only spills the cache.
        return [self._one(window) for window in windows]

    def _one(self, window: np.ndarray) -> Encoded:
        frames, log_weights = self._frames([window]), None
        # In steps, because kernels are compiled and kept for each length of input.
        first, last = (len(window) // (2 * FRAME * _LEAD) + 2) * _LEAD, frames.shape[1] - _TAIL
        if first + _LEAD < last and not self.hardware.exact:
            kept = torch.as_tensor(
                np.r_[:first, first + _ONE_IN // 2 : last : _ONE_IN, last : frames.shape[1]]
            )
            frames, thinned = frames[:, kept], (kept >= first) & (kept < last)
            log_weights = (thinned * math.log(_ONE_IN)).to(frames.dtype)[None, None, None]
        return Encoded(self._attend(frames, log_weights)[0], log_weights)

    def _frames(self, windows: list[np.ndarray]) -> torch.Tensor:
        network = self.network
        mels = self.features(windows, sampling_rate=RATE, return_tensors="pt", device=self.hardware.device)
        states = self.hardware.tensor(mels.input_features, network.conv1.weight.dtype)
        return (
            gelu(network.conv2(gelu(network.conv1(states)))).mT.contiguous() + network.embed_positions.weight
        )

    def _attend(self, states: torch.Tensor, log_weights: torch.Tensor | None) -> torch.Tensor:
        for layer in self.network.layers:
            states = layer(states, log_weights)
        return self.network.layer_norm(states)
