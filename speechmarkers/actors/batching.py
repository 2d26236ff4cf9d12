"""Batches that shrink to fit the GPU's memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class Batches:
    size: int
    """Halved, for good, each time that memory runs out."""

    def map(self, function: Callable[[list[Item]], Sequence[Result]], items: Sequence[Item]) -> list[Result]:
        results: list[Result] = []
        while batch := list(items[len(results) : len(results) + self.size]):
            try:
                results += function(batch)
                continue
            except RuntimeError as error:
                if len(batch) == 1 or "out of memory" not in str(error).lower():
                    raise
            import torch

            self.size = len(batch) // 2
            torch.cuda.empty_cache()
        return results
