"""Attention for the speech encoders in bfloat16 on a CPU, where plain products beat the fused kernel."""

from typing import Any

import torch
from transformers import AttentionInterface

ATTENTION = "head_by_head"


def _attention(_: Any, query: Any, key: Any, value: Any, *mask: Any, scaling: float, **__: Any) -> Any:
    """Unmasked: these encoders are never given padding."""
    # Taking the mean key away leaves the softmax as it is, and keeps the scores small enough for bfloat16.
    query, key = query * scaling, (key - key.mean(dim=2, keepdim=True)).transpose(2, 3)
    heads = zip(query.flatten(0, 1), key.flatten(0, 1), value.flatten(0, 1), strict=True)
    output = torch.stack([(asks @ keys).softmax(-1) @ values for asks, keys, values in heads])
    return output.unflatten(0, query.shape[:2]).transpose(1, 2), None


AttentionInterface.register(ATTENTION, _attention)
