"""Forced alignment: where each word's letters most likely lie in the CTC model's output."""

import numpy as np

from speechmarkers.annotate.heard import BLANK, DELIMITER
from speechmarkers.records import Emissions

_FLOOR = -14.0
"""Below this the model's log-probabilities say only "no", not "how much no"."""
_IN_SILENCE = -5.0


def rows_needed(text: str) -> int:
    return len(text) + sum(first == second for first, second in zip(text, text[1:], strict=False))


def force(
    words: list[str], emissions: Emissions, rows: slice, audible: np.ndarray
) -> list[tuple[int, int, float]]:
    """For each word: its first letter's frame, its last letter's end, and its letters' mean log-probability.

    There must be at least `rows_needed("".join(words))` rows.
    """
    if not words:
        return []
    frames = emissions.frames[rows]
    log_probs = np.maximum(emissions.log_probs[rows].astype(np.float32), _FLOOR)
    # The last column stands for any letter that the model's alphabet lacks.
    scores = np.column_stack([log_probs, log_probs[:, DELIMITER + 1 :].max(axis=1)])
    scores += np.where(audible[frames], 0, _IN_SILENCE)[:, None].astype(np.float32)
    scores[:, BLANK] = np.logaddexp(log_probs[:, BLANK], log_probs[:, DELIMITER])

    text = "".join(words)
    columns = {letter: column for column, letter in enumerate(emissions.letters)}
    states = np.full(2 * len(text) + 1, BLANK)
    states[1::2] = [columns.get(letter, len(emissions.letters)) for letter in text]
    leap = np.full(len(states), -np.inf, np.float32)
    leap[3::2] = [-np.inf if first == second else 0 for first, second in zip(text, text[1:], strict=False)]
    path = _viterbi(scores, states, leap)

    ends = np.cumsum([len(word) for word in words])
    firsts = np.searchsorted(path, 2 * (ends - [len(word) for word in words]) + 1)
    lasts = np.searchsorted(path, 2 * ends - 1, side="right") - 1
    on_letter = path % 2
    along = scores[np.arange(len(path)), states[path]] * on_letter
    support = np.add.reduceat(along, firsts) / np.add.reduceat(on_letter, firsts)
    return list(zip(frames[firsts].tolist(), (frames[lasts] + 2).tolist(), support.tolist(), strict=True))


def _viterbi(scores: np.ndarray, states: np.ndarray, leap: np.ndarray) -> np.ndarray:
    # Two columns of padding let every state look one and two states back.
    best = np.full((len(scores) + 1, len(states) + 2), -np.inf, np.float32)
    best[0, 2] = 0
    for row, score in enumerate(scores):
        last = best[row]
        best[row + 1, 2:] = np.maximum(np.maximum(last[2:], last[1:-1]), last[:-2] + leap) + score[states]
    state = len(states) - 1 - int(best[-1, -2] > best[-1, -1])
    path = np.empty(len(scores), int)
    for row in range(len(scores) - 1, -1, -1):
        path[row] = state
        leapt, stepped, stayed = best[row, state : state + 3].tolist()
        choices = (stayed, stepped, leapt + leap[state])
        state -= choices.index(max(choices))
    return path
