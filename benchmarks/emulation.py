"""The numbers that a CPU with bfloat16 would give, on one without. It tells nothing of speed."""

from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode

from speechmarkers.actors import hardware
from speechmarkers.pipeline import stages

_PRODUCTS = {"linear", "_linear_pointwise", "conv1d", "conv2d", "mm", "addmm", "matmul"}
_PRODUCTS |= {"scaled_dot_product_attention"}


class _Widened(TorchFunctionMode):
    """As the instructions do, a product of bfloat16 numbers is summed in float32 and rounded once."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function.__name__ not in _PRODUCTS or args[0].dtype is not torch.bfloat16:
            return function(*args, **kwargs or {})
        named = {name: _wide(value) for name, value in (kwargs or {}).items()}
        return function(*map(_wide, args), **named).bfloat16()


def _wide(value):
    return value.float() if getattr(value, "dtype", None) is torch.bfloat16 else value


@contextmanager
def bfloat16_cpu():
    """The stages take the CPU for one."""
    pack = torch.ops.mkldnn._reorder_linear_weight

    def set_up(config, threads=None):
        found = hardware.set_up(config, threads)
        return replace(found, bfloat16=not found.exact)

    with (
        patch.object(stages, "set_up", set_up),
        patch.object(
            torch.ops.mkldnn, "_reorder_linear_weight", lambda weight, rows: pack(_wide(weight), rows)
        ),
        _Widened(),
    ):
        yield
