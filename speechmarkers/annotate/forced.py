"""Forced alignment: where each word's letters most likely lie in the CTC model's output."""

from itertools import pairwise

import numpy as np

from speechmarkers.annotate.heard import BLANK, DELIMITER, Hearing

_FLOOR = -14.0
"""Below this the model's log-probabilities say only "no", not "how much no"."""
_LETTER_IN_SILENCE = -4.0
_STRETCH, _STRETCH_IN_SILENCE = -0.3, -1.5
"""What each row between a word's letters costs, so that it doesn't reach for a letter in the next sound."""


def rows_needed(text: str) -> int:
    return len(text) + sum(first == second for first, second in pairwise(text))


def force(words: list[str], hearing: Hearing, rows: slice) -> list[tuple[tuple[int, ...], float]]:
    """For each word, the frames that its letters take and their mean log-probability.

    There must be at least `rows_needed("".join(words))` rows.
    """
    if not words:
        return []
    emissions, sound = hearing.emissions, hearing.sound
    frames = emissions.frames[rows]
    log_probs = np.maximum(emissions.log_probs[rows].astype(np.float32), _FLOOR)
    blank = np.logaddexp(log_probs[:, BLANK], log_probs[:, DELIMITER])
    # Two more columns: any letter that the model's alphabet lacks, and a blank inside a word.
    unknown, inner = len(emissions.letters), len(emissions.letters) + 1
    scores = np.column_stack([log_probs, log_probs[:, DELIMITER + 1 :].max(axis=1), blank])
    silent = sound.silent[frames].astype(np.float32)
    scores[:, :inner] += _LETTER_IN_SILENCE * silent[:, None]
    scores[:, inner] += _STRETCH + _STRETCH_IN_SILENCE * silent
    scores[:, BLANK] = blank

    text = "".join(words)
    ends = np.cumsum([len(word) for word in words])
    columns = {letter: column for column, letter in enumerate(emissions.letters)}
    states = np.full(2 * len(text) + 1, inner)
    states[[0, *(2 * ends)]] = BLANK
    states[1::2] = [columns.get(letter, unknown) for letter in text]
    leap = np.full(len(states), -np.inf, np.float32)
    leap[3::2] = [-np.inf if first == second else 0 for first, second in pairwise(text)]
    path = _viterbi(scores, states, leap)

    lettered = np.flatnonzero(path % 2)
    return [
        (tuple(frames[own].tolist()), float(scores[own, states[path[own]]].mean()))
        for own in np.split(lettered, np.searchsorted(path[lettered], 2 * ends[:-1]))
    ]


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
