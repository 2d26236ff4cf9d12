"""The log-probabilities of many token sequences in one pass: what they begin with alike is read once."""

from collections.abc import Callable
from typing import Any

from speechmarkers.actors.hardware import Hardware

_ROWS = 256
"""Of logits at once."""


def log_probs(
    sequences: list[list[int]], network: Callable[..., Any], head: Any, hardware: Hardware
) -> list[float]:
    """Of all but each sequence's first token. `network` gives the states from which `head` makes logits."""
    import torch

    nodes: dict[tuple[int, int], int] = {}
    paths = []
    for sequence in sequences:
        path = [-1]
        for token in sequence[:-1]:
            path.append(nodes.setdefault((path[-1], token), len(nodes)))
        paths.append(path[1:])
    sees = torch.eye(len(nodes), dtype=torch.bool)
    for node, (parent, _) in enumerate(nodes):
        if parent >= 0:
            sees[node] |= sees[parent]
    dtype = head.weight.dtype
    states = network(
        input_ids=hardware.tensor([[token for _, token in nodes]]),
        position_ids=hardware.tensor(sees.sum(dim=1)[None] - 1),
        attention_mask=hardware.tensor(torch.where(sees, 0, torch.finfo(dtype).min)[None, None], dtype),
        use_cache=False,
    ).last_hidden_state[0]
    wanted = sorted({token for sequence in sequences for token in sequence[1:]})
    table = torch.cat([head(part).float().log_softmax(-1)[:, wanted] for part in states.split(_ROWS)]).cpu()
    column = {token: at for at, token in enumerate(wanted)}
    return [
        table[path, [column[token] for token in sequence[1:]]].sum().item()
        for path, sequence in zip(paths, sequences, strict=True)
    ]
