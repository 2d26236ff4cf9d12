"""Linear layers in 8-bit integers, for x86 CPUs."""

import math
import warnings
from functools import cache

import torch

_BLOCK = 32
_LEVELS = 63
"""On either side of zero. With 127, the sums of a CPU without VNNI overflow."""


class Int8(torch.nn.Module):
    """Each row of input has a scale of its own, so that its result doesn't depend on the other rows."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        weight = _spread(linear.weight)
        scales = _largest(weight) / 127
        levels = weight.div_(scales).round_().to(torch.int8)
        zeros = torch.zeros(len(weight), dtype=torch.long)
        # FBGEMM's kernels want these deprecated tensors. oneDNN's don't, but take twice as long on few rows.
        warnings.filterwarnings("ignore", "torch.quantize_per_tensor, ")
        rounded = torch._make_per_channel_quantized_tensor(levels, scales[:, 0].double(), zeros, 0)
        self.packed = torch.ops.quantized.linear_prepack(rounded, None)
        self.bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.clone()

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return self._product(states, self.bias)

    def _product(self, states: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        states = _spread(states)
        scales = _largest(states)
        sums = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default(
            states.div_(scales), 1 / _LEVELS, _LEVELS + 1, self.packed
        )
        return torch.addcmul(bias, sums, scales, out=sums)


class CentredInt8(Int8):
    """For encoders. Much of each row is the same all through a sequence, and that part stays exact."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__(linear)
        self.exact, self.weight = linear, linear.weight

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        mean = states.mean(dim=-2, keepdim=True)
        return self._product(states - mean, self.exact(mean))


def _largest(rows: torch.Tensor) -> torch.Tensor:
    return torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_(min=1e-12)


def _spread(rows: torch.Tensor) -> torch.Tensor:
    """A few huge channels would leave no steps for the rest. Turning inputs and weights alike shares them
    out among their neighbours, and keeps every product."""
    turn = _hadamard(math.gcd(rows.shape[-1], _BLOCK))
    return (rows.reshape(-1, len(turn)) @ turn).view(rows.shape)


@cache
def _hadamard(size: int) -> torch.Tensor:
    pair = torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / 2**0.5
    return torch.kron(pair, _hadamard(size // 2)) if size > 1 else torch.ones(1, 1)
