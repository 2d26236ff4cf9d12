"""How far each stage of `analyze` is from what this CPU can do: python -m benchmarks.limits

A stage's least time is that of its matrix products alone. Each takes its arithmetic at the CPU's peak for its
type, or the reading of its weights at the memory's peak, whichever is longer.
"""

import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import cache
from timeit import repeat
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode

from benchmarks import speed
from benchmarks.running import print_table
from speechmarkers import analyze
from speechmarkers.actors import encoder, whisper
from speechmarkers.actors.int8 import Int8
from speechmarkers.pipeline.work import Worker

_INT8 = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default
_LEFT = {"linear": 0, "_linear_pointwise": 0, "mm": 0, "bmm": 0, "matmul": 0, "addmm": 1, "baddbmm": 1}
"""Which argument of a product is its left factor."""


def _best(work):
    return min(repeat(work, number=1, repeat=20))


@cache
def peak(dtype):
    """Operations a second."""
    rows, linear = torch.randn(1500, 1024), torch.nn.Linear(1024, 4096).requires_grad_(False)
    if dtype is torch.int8:
        packed = Int8(linear).packed
        seconds = _best(lambda: _INT8(rows, 0.1, 64, packed))
    else:
        rows, linear = rows.to(dtype), linear.to(dtype)
        seconds = _best(lambda: linear(rows))
    return 2 * len(rows) * linear.weight.numel() / seconds


@cache
def bandwidth():
    large = torch.ones(2**28)
    return large.nbytes / _best(large.sum)


class Products(TorchFunctionMode):
    """Counts each product's operations and weights, under the innermost title."""

    def __init__(self):
        super().__init__()
        self.titles, self.counts = ["other"], Counter()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result, name = function(*args, **kwargs or {}), function.__name__
        if function is _INT8:
            self._note(torch.int8, result.numel() * args[0].shape[-1], result.shape[-1] * args[0].shape[-1])
        elif name in _LEFT:
            left, right = args[_LEFT[name] :][:2]
            self._note(left.dtype, result.numel() * left.shape[-1], right.numel())
        elif name in ("conv1d", "conv2d"):
            self._note(result.dtype, result.numel() * args[1][0].numel(), args[1].numel())
        elif name == "scaled_dot_product_attention":
            self._note(result.dtype, 2 * result.numel() * args[1].shape[-2], 2 * args[1].numel())
        return result

    def _note(self, dtype, multiplications, weights):
        self.counts[self.titles[-1], dtype, 2 * multiplications, weights * dtype.itemsize] += 1

    @contextmanager
    def under(self, owner, name, title):
        method = getattr(owner, name)

        def titled(instance, *arguments, **options):
            self.titles.append(title or instance.stage.name)
            result = method(instance, *arguments, **options)
            self.titles.pop()
            return result

        with patch.object(owner, name, titled):
            yield


def least_seconds(files):
    with ExitStack() as stack:
        products = stack.enter_context(Products())
        stack.enter_context(products.under(Worker, "_do", None))
        stack.enter_context(products.under(encoder.Encoder, "__call__", "clean: encoder"))
        stack.enter_context(products.under(whisper.Whisper, "decode", "clean: decoder"))
        analyze(files, stack.enter_context(tempfile.TemporaryDirectory()), progress=False)
    least = Counter()
    for (title, dtype, operations, size), count in products.counts.items():
        # Speaker vectors and one of wav2vec2's norms take float64, in products too small to matter.
        if dtype is not torch.float64:
            seconds = count * max(operations / peak(dtype), size / bandwidth())
            least.update(dict.fromkeys({title, title.partition(":")[0]}, seconds))
    return least


def main():
    files = list(speed.read_speech())
    least, (_, _, taken) = least_seconds(files), speed.ours(analyze, files)
    rows = [
        [name, f"{seconds:.1f}", f"{least[name]:.1f}", f"{least[name] / seconds:.0%}"]
        for name, seconds in taken.most_common()
        if seconds > 0.05
    ]
    print_table("Of analyze", ["stage", "seconds", "at the limit", "share"], rows)
    rates = [f"{dtype}: {peak(dtype) / 1e9:.0f} GOP/s" for dtype in (torch.float32, torch.int8)]
    print(*rates, f"memory: {bandwidth() / 1e9:.0f} GB/s", sep="\n")


if __name__ == "__main__":
    main()
