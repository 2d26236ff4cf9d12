"""The log-probabilities of many token sequences in one pass: what they begin with alike is read once."""

from collections.abc import Callable
from typing import Any

_ROWS = 256
"""Of logits at once."""


def log_probs(sequences: list[list[int]], read: Callable[[Any, Any], Any], head: Any) -> list[float]:
    """Of all but each sequence's first token.

    `read` takes tokens and which of them each one sees, and gives the states from which `head` makes logits.
    """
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
    states = read([[token for _, token in nodes]], sees[None])[0]
    wanted = sorted({token for sequence in sequences for token in sequence[1:]})
    table = torch.cat([head(part).float().log_softmax(-1)[:, wanted] for part in states.split(_ROWS)]).cpu()
    column = {token: at for at, token in enumerate(wanted)}
    return [
        table[path, [column[token] for token in sequence[1:]]].sum().item()
        for path, sequence in zip(paths, sequences, strict=True)
    ]
