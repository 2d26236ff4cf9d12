"""How likely Whisper and the CTC model find words that they did not choose themselves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from speechmarkers.actors import trees
from speechmarkers.actors.hardware import Hardware
from speechmarkers.actors.hub import Model
from speechmarkers.actors.whisper import Whisper
from speechmarkers.annotate.heard import BLANK, DELIMITER
from speechmarkers.annotate.normalise import plain
from speechmarkers.languages import Language
from speechmarkers.records import Emissions

MOST_TOKENS = 400
_FLOOR = -10.0
"""A CTC model is far too sure of the letters that it mishears."""


@dataclass(frozen=True)
class Forecast:
    """Whisper on some words, given the audio and the words before each."""

    next: np.ndarray
    """For each word, the log-probability of every token in its place."""
    words: np.ndarray
    """The log-probability of each word, and of the end."""


class Judge:
    def __init__(self, model: Model, hardware: Hardware, language: Language) -> None:
        self.whisper, self.language = Whisper(model, hardware), language
        self.head = self.whisper.decoder.head
        self.tokenizer = self.whisper.tokenizer_for(language.code)
        self.opening = self.whisper.opening(language.code)

    def tokens(self, words: list[str] | tuple[str, ...]) -> list[int]:
        return self.tokenizer.encode("".join(f" {word}" for word in words))

    def forecast(self, encoded: Any, words: list[str]) -> Forecast:
        pieces = [*(self.tokens([word]) for word in words), [self.tokenizer.eot]]
        tokens = [token for piece in pieces for token in piece]
        states = self.whisper.listen(encoded).read([self.opening + tokens[:-1]])
        rows = self.head(states[0, -len(tokens) :]).log_softmax(-1).cpu().numpy()
        starts = np.cumsum([0, *map(len, pieces[:-1])])
        return Forecast(rows[starts], np.add.reduceat(rows[range(len(tokens)), tokens], starts))

    def log_probs(self, encoded: Any, texts: list[tuple[list[str], bool]]) -> list[float]:
        """Of each run of words from the window's start, and with True of its ending there."""
        sequences = [self.opening + self.tokens(words) + [self.tokenizer.eot] * ends for words, ends in texts]
        return trees.log_probs(sequences, self.whisper.listen(encoded).read, self.head)


def letter_log_probs(emissions: Emissions, start: int, end: int, texts: list[list[str]]) -> np.ndarray:
    """Of each run of words, as all that is said between two frames."""
    import torch

    rows = slice(*np.searchsorted(emissions.frames, [start, end]))
    scores = np.maximum(emissions.log_probs[rows].astype(np.float32), _FLOOR)
    if not len(scores):
        return np.zeros(len(texts))
    scores[:, BLANK] = np.logaddexp(scores[:, BLANK], scores[:, DELIMITER])
    columns = {letter: column for column, letter in enumerate(emissions.letters)}
    spelt = [
        [columns[letter] for letter in "".join(map(plain, words)) if letter in columns] for words in texts
    ]
    losses = torch.nn.functional.ctc_loss(
        torch.from_numpy(scores)[:, None].expand(-1, len(texts), -1),
        torch.tensor([column for one in spelt for column in one], dtype=torch.long),
        torch.tensor([len(scores)] * len(texts)),
        torch.tensor(list(map(len, spelt))),
        reduction="none",
    )
    return np.maximum(-losses.numpy(), _FLOOR * len(scores))
