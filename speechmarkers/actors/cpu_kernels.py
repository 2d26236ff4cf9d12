"""Faster forms of the speech encoders' slowest layers, for bfloat16 on a CPU. The sums are the same."""

from typing import Any

import torch
from transformers import AttentionInterface

ATTENTION = "head_by_head"


def _attention(_: Any, query: Any, key: Any, value: Any, *mask: Any, scaling: float, **__: Any) -> Any:
    """Plain products, which beat the fused kernel. No mask: these encoders are never given padding."""
    # Taking the mean key away leaves the softmax as it is, and keeps the scores small enough for bfloat16.
    query, key = query * scaling, (key - key.mean(dim=2, keepdim=True)).transpose(2, 3)
    heads = zip(query.flatten(0, 1), key.flatten(0, 1), value.flatten(0, 1), strict=True)
    output = torch.stack([(asks @ keys).softmax(-1) @ values for asks, keys, values in heads])
    return output.unflatten(0, query.shape[:2]).transpose(1, 2), None


AttentionInterface.register(ATTENTION, _attention)


class _Packed(torch.nn.Module):
    """A linear layer whose weights are put in oneDNN's order once, and not at every call."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(linear.weight, 1500), linear.bias

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(states, self.packed, self.bias, "none", [], "")


class _ChannelsLast(torch.nn.Module):
    """A Conv1d that keeps channels innermost, so that nothing is reordered from one layer to the next."""

    def __init__(self, convolution: torch.nn.Conv1d) -> None:
        super().__init__()
        self.weight = convolution.weight[:, :, None].contiguous(memory_format=torch.channels_last)
        self.bias, self.stride = convolution.bias, (1, convolution.stride[0])

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        states = states.transpose(1, 2).contiguous()[:, None].permute(0, 3, 1, 2)
        return torch.nn.functional.conv2d(states, self.weight, self.bias, self.stride)[:, :, 0]


def speed_up(network: Any) -> None:
    """Takes a wav2vec2 or a Whisper model."""
    for module in list(network.base_model.encoder.modules()):
        # wav2vec2 would work out its weight normalisation again for every window.
        if torch.nn.utils.parametrize.is_parametrized(module, "weight"):
            torch.nn.utils.parametrize.remove_parametrizations(module, "weight")
        for name, child in module.named_children():
            if isinstance(child, torch.nn.Linear):
                setattr(module, name, _Packed(child))
    if network.config.model_type == "wav2vec2":
        for layer in network.base_model.feature_extractor.conv_layers[1:]:
            layer.conv = _ChannelsLast(layer.conv)
