"""Whisper's decoder, reading several tokens at a time: a draft, a beam's branches, or a tree of texts."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention as attend

from speechmarkers.actors.encoder import Encoded

_FIRST_ROOM, _RECHECKED = 256, 12


class Decoder:
    def __init__(self, network: Any, quicken: Callable[[torch.nn.Linear], Any], threads: int) -> None:
        """Takes the weights of a WhisperForConditionalGeneration, each linear layer through `quicken`."""
        decoder = network.model.decoder
        self.tokens, self.positions = decoder.embed_tokens.weight, decoder.embed_positions.weight
        self.norm, self.vocabulary = decoder.layer_norm, network.proj_out.weight
        with ThreadPoolExecutor(threads) as pool:
            project = pool.submit(quicken, network.proj_out)
            self.layers = list(pool.map(lambda layer: _Layer(layer, quicken), decoder.layers))
        self.project = project.result()
        self.together = not self.tokens.is_cpu
        """A GPU's windows are all of one length, and are attended to in one call."""

    def head(self, states: torch.Tensor) -> torch.Tensor:
        """Logits. Half of int8's whole error would be made here, so the highest are made exact."""
        logits = self.project(states).float()
        highest = logits.topk(_RECHECKED, sorted=False).indices
        exact = self.vocabulary[highest].float() @ states.float()[..., None]
        return logits.scatter_(-1, highest, exact[..., 0])


class Decoding:
    """A batch of windows, and every token that has been read for each. Tokens take slots in that order."""

    def __init__(self, decoder: Decoder, windows: list[Encoded]) -> None:
        self.decoder, self.used = decoder, 0
        like = decoder.tokens
        self.log_weights = [
            like.new_zeros(1) if one.log_weights is None else one.log_weights.flatten().to(like)
            for one in windows
        ]
        self.sound: list[Any]
        """For each layer, each window's keys and values."""
        if not decoder.together:
            self.sound = [
                [_laid_out(*layer.listen(one.states[None].to(like))[0]) for one in windows]
                for layer in decoder.layers
            ]
        else:
            states = torch.stack([one.states for one in windows])
            self.sound = [layer.listen(states).contiguous() for layer in decoder.layers]
        heads = decoder.layers[0].heads
        self.said = [
            like.new_empty(len(windows), 2, heads, 0, like.shape[1] // heads) for _ in decoder.layers
        ]
        self.queries: list[torch.Tensor] = []
        """Of the last tokens read, what each layer asked of the sound."""

    @torch.inference_mode()
    def read(self, tokens: Any, sees: Any = None) -> torch.Tensor:
        """The state after each token. `sees` marks for each the slots of the text that it ends, its own too;
        by default that is all before it."""
        decoder, device = self.decoder, self.decoder.tokens.device
        tokens = torch.as_tensor(tokens, device=device)
        start, self.used = self.used, self.used + tokens.shape[1]
        if sees is None:
            sees = np.tri(tokens.shape[1], self.used, start, dtype=bool)[None]
        sees = torch.as_tensor(sees, device=device)
        states = decoder.tokens[tokens] + decoder.positions[sees.sum(dim=-1) - 1]
        mask = torch.where(sees, 0, -torch.inf).to(states.dtype)[:, None]
        if self.used > self.said[0].shape[3]:
            more = max(self.used, _FIRST_ROOM)
            for at, said in enumerate(self.said):
                self.said[at] = torch.nn.functional.pad(said, (0, 0, 0, more))
        self.queries = []
        for layer, said, sound in zip(decoder.layers, self.said, self.sound, strict=True):
            states, query = layer(states, said[:, :, :, : self.used], mask, sound, self.log_weights)
            self.queries.append(query)
        return decoder.norm(states)

    @torch.inference_mode()
    def drop(self, row: int) -> None:
        """The last window takes its place, so that only one is copied."""

        def without(rows: Any) -> Any:
            rows[row] = rows[-1]
            return rows[:-1]

        self.sound, self.said = list(map(without, self.sound)), list(map(without, self.said))
        self.log_weights = without(self.log_weights)

    def attention(self, heads: list[tuple[int, int]], frames: int) -> torch.Tensor:
        """For the first window: heads by the last tokens read by its first frames."""
        scores = torch.stack(
            [self.queries[layer][0, head] @ self.sound[layer][0][0][head, :frames].T for layer, head in heads]
        )
        return (scores.float() / self.queries[0].shape[-1] ** 0.5).softmax(-1)


class _Layer:
    def __init__(self, layer: Any, quicken: Callable[[torch.nn.Linear], Any]) -> None:
        own, cross = layer.self_attn, layer.encoder_attn
        self.heads, self.activation = own.num_heads, layer.activation_fn
        self.norms = layer.self_attn_layer_norm, layer.encoder_attn_layer_norm, layer.final_layer_norm
        self.own_in, self.own_out = (
            quicken(_joined(own.q_proj, own.k_proj, own.v_proj)),
            quicken(own.out_proj),
        )
        self.cross_in, self.cross_out = quicken(cross.q_proj), quicken(cross.out_proj)
        self.sound_in = quicken(_joined(cross.k_proj, cross.v_proj))
        self.widen, self.narrow = quicken(layer.fc1), quicken(layer.fc2)

    def listen(self, encoded: torch.Tensor) -> torch.Tensor:
        return self._split(self.sound_in(encoded), 2)

    def __call__(
        self, states: torch.Tensor, said: torch.Tensor, mask: torch.Tensor, sound: Any, log_weights: list[Any]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Writes the new tokens' keys and values at the end of `said`."""
        own = self._split(self.own_in(self.norms[0](states)), 3)
        said[:, :, :, -states.shape[1] :] = own[:, 1:]
        states = states + self.own_out(
            attend(own[:, 0], said[:, 0], said[:, 1], mask).transpose(1, 2).flatten(2)
        )
        query = self._split(self.cross_in(self.norms[1](states)), 1)[:, 0]
        if isinstance(sound, list):
            heard = torch.stack(list(map(_hear, query, sound, log_weights)))
        else:
            heard = attend(query, sound[:, 0], sound[:, 1])
        states = states + self.cross_out(heard.transpose(1, 2).flatten(2))
        return states + self.narrow(self.activation(self.widen(self.norms[2](states)))), query

    def _split(self, states: torch.Tensor, parts: int) -> torch.Tensor:
        """Windows by parts by heads by tokens by channels."""
        return states.unflatten(2, (parts, self.heads, -1)).permute(0, 2, 3, 1, 4)


def _laid_out(keys: torch.Tensor, values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """In the order in which a CPU's products read them fastest."""
    return keys.mT.contiguous().mT, values.contiguous()


def _hear(query: torch.Tensor, sound: tuple[torch.Tensor, ...], log_weights: torch.Tensor) -> torch.Tensor:
    """On a CPU this beats the fused kernel, whose sums also change with the number of threads."""
    keys, values = sound
    return torch.baddbmm(log_weights, query, keys.mT, alpha=query.shape[-1] ** -0.5).softmax(-1) @ values


def _joined(*layers: torch.nn.Linear) -> torch.nn.Linear:
    """One product for layers that have the same input."""
    joined = torch.nn.Linear(1, 1, device="meta")
    biases: list[torch.Tensor] = [
        one.weight.new_zeros(len(one.weight)) if one.bias is None else one.bias for one in layers
    ]
    joined.weight = torch.nn.Parameter(torch.cat([one.weight for one in layers]), requires_grad=False)
    joined.bias = torch.nn.Parameter(torch.cat(biases), requires_grad=False)
    return joined
