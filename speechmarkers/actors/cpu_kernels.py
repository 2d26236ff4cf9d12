"""The encoders' slowest layers, made faster on a CPU: in bfloat16 where that is fast, or in int8."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import torch
from transformers import AttentionInterface

from speechmarkers.actors.hardware import Hardware
from speechmarkers.actors.int8 import CentredInt8

ATTENTION = "head_by_head"


def _attention(
    _: Any, query: Any, key: Any, value: Any, mask: Any = None, *, scaling: float, **__: Any
) -> Any:
    """Plain products, which beat the fused kernel. The mask, if any, is one row for all."""
    heads = zip((query * scaling).flatten(0, 1), key.mT.flatten(0, 1), value.flatten(0, 1), strict=True)
    score = torch.mm if mask is None else partial(torch.addmm, mask.flatten())
    output = torch.stack([score(asks, keys).softmax(-1) @ values for asks, keys, values in heads])
    return output.unflatten(0, query.shape[:2]).transpose(1, 2), None


AttentionInterface.register(ATTENTION, _attention)


class _Packed(torch.nn.Module):
    """A linear layer whose weights are put in oneDNN's order once, and not at every call."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(linear.weight, 1500), linear.bias

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(states, self.packed, self.bias, "none", [], "")


class _CentredKeys(torch.nn.Module):
    """What all keys share leaves the softmax as it is. In wav2vec2's last layer it is 16 times the rest,
    which bfloat16 would round away, so it is never made."""

    def __init__(self, linear: Any) -> None:
        super().__init__()
        self.linear, linear.bias = linear, None

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return self.linear(states - states.mean(dim=1, keepdim=True))


class _ChannelsLast(torch.nn.Module):
    """A Conv1d that keeps channels innermost, so that nothing is reordered from one layer to the next."""

    def __init__(self, convolution: torch.nn.Conv1d) -> None:
        super().__init__()
        self.weight = convolution.weight[:, :, None].contiguous(memory_format=torch.channels_last)
        self.bias, self.stride = convolution.bias, (1, convolution.stride[0])

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        states = states.transpose(1, 2).contiguous()[:, None].permute(0, 3, 1, 2)
        return torch.nn.functional.conv2d(states, self.weight, self.bias, self.stride)[:, :, 0]


class _FirstLayer(torch.nn.Module):
    """wav2vec2-base's first convolution and its norm as one product. Each channel's mean and variance
    follow from those of the ten samples that it sees, so its large output is passed over only once."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight, self.stride = layer.conv.weight[:, 0].float(), layer.conv.stride[0]
        self.norm, self.activation = layer.layer_norm, layer.activation

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        seen = samples[:, 0].float().unfold(1, self.weight.shape[1], self.stride)
        seen = seen - seen.mean(dim=1, keepdim=True)
        weight, precise = self.weight.double().T, seen.double()
        variance = (precise.mT @ precise @ weight * weight).sum(dim=1, keepdim=True) / seen.shape[1]
        weight = (weight * self.norm.weight * (variance + self.norm.eps).rsqrt()).float()
        states = torch.baddbmm(self.norm.bias.float(), seen, weight)
        return self.activation(states.to(samples.dtype)).mT


def speed_up(network: Any, hardware: Hardware) -> Any:
    """Takes a CTC model or Whisper's encoder. Off x86, or with exact precision, it is left as it is."""
    if hardware.device != "cpu" or not (hardware.bfloat16 or hardware.int8):
        return network
    if network.config.model_type not in ("wav2vec2", "whisper"):
        return network
    encoder = getattr(network.base_model, "encoder", network)
    if hardware.bfloat16:
        network.to(torch.bfloat16).config._attn_implementation = ATTENTION
        replace_linears(encoder, _Packed, hardware.threads)
        for attention in [module for module in encoder.modules() if hasattr(module, "k_proj")]:
            attention.k_proj = _CentredKeys(attention.k_proj)
    # In int8 a CTC model would gain a tenth, and the pronunciation scores would move with its letters.
    elif network.config.model_type == "whisper":
        replace_linears(encoder, CentredInt8, hardware.threads)
    for module in list(encoder.modules()):
        # wav2vec2 would work out its weight normalisation again for every window.
        if torch.nn.utils.parametrize.is_parametrized(module, "weight"):
            torch.nn.utils.parametrize.remove_parametrizations(module, "weight")
    if network.config.model_type == "wav2vec2":
        layers = network.base_model.feature_extractor.conv_layers
        if network.config.feat_extract_norm == "group":
            layers[0] = _FirstLayer(layers[0])
        for layer in layers[1:]:
            layer.conv = _ChannelsLast(layer.conv)
    return network


def replace_linears(network: Any, make: Callable[[torch.nn.Linear], torch.nn.Module], threads: int) -> None:
    linears = {name: one for name, one in network.named_modules() if isinstance(one, torch.nn.Linear)}
    with ThreadPoolExecutor(threads) as pool:
        for name, made in zip(linears, pool.map(make, linears.values()), strict=True):
            network.set_submodule(name, made)
