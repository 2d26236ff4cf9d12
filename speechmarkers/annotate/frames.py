"""Runs of frames."""

import numpy as np
from scipy.ndimage import maximum_filter1d


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """The start and end of each stretch that is True."""
    edges = np.flatnonzero(np.diff(mask.astype(np.int8), prepend=0, append=0))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def widen(mask: np.ndarray, frames: int) -> np.ndarray:
    return maximum_filter1d(mask, 2 * frames + 1)


def bridge(mask: np.ndarray, frames: int) -> np.ndarray:
    """Fills the inner gaps that are no longer than `frames`."""
    filled = mask.copy()
    for start, end in runs(~mask):
        if end - start <= frames and start > 0 and end < len(mask):
            filled[start:end] = True
    return filled


def pack(keep: np.ndarray, quiet: np.ndarray, shortest: int, longest: int) -> list[np.ndarray]:
    """Deals the kept frames into windows, each ending at the frame within reach that is most `quiet`."""
    tape = np.flatnonzero(keep)
    windows = []
    while len(tape) > longest:
        # As few windows as there can be if each is nearly full, and no scrap at the end.
        usual = longest * 19 // 20
        fewest = len(tape) - max((len(tape) - 1) // usual, 1) * usual
        latest = min(longest, len(tape) - shortest // 4)
        earliest = min(max(fewest, shortest if len(tape) > longest + shortest else shortest // 4), latest - 1)
        cut = earliest + int(quiet[tape[earliest:latest]].argmax())
        windows.append(tape[:cut])
        tape = tape[cut:]
    return [*windows, tape] if len(tape) else windows
