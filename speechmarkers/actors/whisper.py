"""Whisper: windows of sound in, and for each its readings, its language, or the times of its tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from speechmarkers.actors import search
from speechmarkers.actors.drafts import Draft
from speechmarkers.actors.hardware import Hardware, load_tokenizer
from speechmarkers.actors.hub import Model

MULTILINGUAL = 51865
"""The smallest vocabulary that has languages in it."""
MOST_TOKENS = 224


@dataclass(frozen=True)
class Hypothesis:
    text: str
    log_prob: float
    tokens: list[int]
    fillers: tuple[dict[str, float], ...] = ()
    """At the start, and after each space-separated word: the probability that Whisper gave to each filler."""


class Whisper:
    def __init__(self, model: Model, hardware: Hardware) -> None:
        from transformers import WhisperFeatureExtractor

        from speechmarkers.actors.decoder import Decoder
        from speechmarkers.actors.encoder import Encoder
        from speechmarkers.actors.int8 import Int8

        self.hardware = hardware
        network = hardware.load(model, "WhisperForConditionalGeneration", hardware.for_speech)
        self.encode = Encoder(
            network.model.encoder, WhisperFeatureExtractor.from_pretrained(model.path()), hardware
        )
        """For windows of at most 30 s."""
        self.decoder = Decoder(network, Int8 if hardware.int8 else lambda layer: layer, hardware.threads)
        config = network.config
        self.multilingual = config.vocab_size >= MULTILINGUAL
        later = range(config.decoder_layers // 2, config.decoder_layers)
        self.timing_heads = getattr(network.generation_config, "alignment_heads", None) or [
            (layer, head) for layer in later for head in range(config.decoder_attention_heads)
        ]
        self.tokenizer = _tokenizer(model)
        self.tokenizer_for = cache(self._tokenizer_for)
        self.batch = 48 if hardware.device == "cuda" else 4

    def decode(
        self,
        encoded: Any,
        language: str,
        beam: int,
        drafts: Sequence[str] = (),
        draft_margin: float = 0,
        most: int = MOST_TOKENS,
        no_repeats_of: int = 0,
        fillers: Sequence[str] = (),
    ) -> list[list[Hypothesis]]:
        """For each window, its best `beam` readings, with how likely the `fillers` are between words.

        Whisper is never given a prompt, because it copies a prompt's words into unclear speech.
        A draft of what a window says makes greedy decoding faster. It changes the result only where its
        word is within `draft_margin` of the likeliest, in log-probability.
        """
        tokenizer = self.tokenizer_for(language)
        opening = self.opening(language)
        most = min(most, len(self.decoder.positions) - len(opening) - search.DRAFT)
        if beam > 1:
            searches = [search.beam(opening, tokenizer.eot, most, beam, no_repeats_of) for _ in encoded]
        elif drafts:
            guides = [Draft(draft, tokenizer, draft_margin) for draft in drafts]
            searches = [search.greedy(opening, tokenizer.eot, most, one, one.choose) for one in guides]
        else:
            searches = [search.greedy(opening, tokenizer.eot, most, None) for _ in encoded]
        decoding = self.listen(encoded)
        decoding.read([opening[:-1]] * len(encoded))
        spellings = {
            tokens[0]: filler
            for filler in fillers
            for tokens in map(tokenizer.encode, (f" {filler}", f" {filler.capitalize()}"))
            if len(tokens) == 1
        }
        found, watched = self._follow(searches, decoding, tokenizer, max(2 * beam - 1, 3), list(spellings))

        def hypothesis(text: search.Text, by_slot: list[list[float]]) -> Hypothesis:
            # The opening's last token is the first whose slot has an answer.
            rows = [by_slot[slot - len(opening) + 1] for slot in text.slots[len(opening) - 1 :]]
            gaps = _by_gap(text.tokens, rows, list(spellings.values()), tokenizer) if spellings else ()
            return Hypothesis(tokenizer.decode(text.tokens).strip(), text.log_prob, text.tokens, gaps)

        return [[hypothesis(text, own) for text in texts] for texts, own in zip(found, watched, strict=True)]

    def listen(self, encoded: Any) -> Any:
        from speechmarkers.actors.decoder import Decoding

        return Decoding(self.decoder, encoded)

    def opening(self, language: str) -> list[int]:
        tokenizer = self.tokenizer_for(language)
        return [*tokenizer.sot_sequence, tokenizer.no_timestamps]

    def token_starts(self, encoded: Any, language: str, tokens: list[int], frames: int) -> np.ndarray:
        """For one window, by Whisper's attention: the frame at which each token starts, and the end."""
        decoding = self.listen(encoded)
        decoding.read([self.opening(language) + tokens])
        weights = decoding.attention(self.timing_heads, max(frames // 2, 1)).cpu().numpy()
        weights = (weights - weights.mean(axis=1, keepdims=True)) / (
            weights.std(axis=1, keepdims=True) + 1e-9
        )
        fit = median_filter(weights[:, -len(tokens) - 1 :], (1, 1, 7), mode="mirror").mean(axis=0)
        return np.minimum(2 * _warped(fit), frames - 1)

    def languages(self, encoded: Any) -> list[dict[str, float]]:
        """For each window, the probability of each language; nothing from an English-only model."""
        if not self.multilingual:
            return [{} for _ in encoded]
        tokenizer = self.tokenizer_for("en")
        tokens = range(tokenizer.sot + 1, tokenizer.translate)
        logits = self.decoder.head(self.listen(encoded).read([[tokenizer.sot]] * len(encoded)))[:, 0, tokens]
        codes = [self.tokenizer.id_to_token(token).strip("<|>") for token in tokens]
        return [dict(zip(codes, row, strict=True)) for row in logits.softmax(-1).tolist()]

    def _follow(
        self, searches: list[search.Search], decoding: Any, tokenizer: Any, choices: int, watch: list[int]
    ) -> tuple[list[list[search.Text]], list[list[list[float]]]]:
        """Each search's texts, and for each token that it read, the probabilities that `watch` tokens follow.

        Each pass of the decoder serves all the searches that have not ended.
        """
        found: dict[int, list[search.Text]] = {}
        watched: list[list[list[float]]] = [[] for _ in searches]
        asking = [(number, next(one)) for number, one in enumerate(searches)]
        never, opening = self.hardware.tensor(tokenizer.non_speech_tokens), decoding.used + 1
        while asking:
            width = len(asking[0][1])
            sees = np.zeros((len(asking), width, decoding.used + width), bool)
            for row, (_, asked) in enumerate(asking):
                for column, (_, slots) in enumerate(asked):
                    sees[row, column, slots] = True
            states = decoding.read([[token for token, _ in asked] for _, asked in asking], sees)
            logits = self.decoder.head(states)[..., : tokenizer.eot + 1]
            logits[..., never] = -np.inf
            if decoding.used == opening + width - 1:
                logits[:, 0, [*tokenizer.encode(" "), tokenizer.eot]] = -np.inf
            logits = logits.log_softmax(-1)
            log_probs, tokens = (part.tolist() for part in logits.topk(choices))
            for (number, _), probabilities in zip(asking, logits[..., watch].exp().tolist(), strict=True):
                watched[number] += probabilities
            for row, (number, _) in reversed(list(enumerate(asking))):
                answers = [
                    list(zip(*pair, strict=True)) for pair in zip(tokens[row], log_probs[row], strict=True)
                ]
                try:
                    asking[row] = number, searches[number].send(answers)
                except StopIteration as ended:
                    found[number], asking[row] = ended.value, asking[-1]
                    asking.pop()
                    decoding.drop(row)
        return [found[number] for number in range(len(searches))], watched

    def _tokenizer_for(self, language: str) -> Any:
        from faster_whisper.tokenizer import Tokenizer

        return Tokenizer(self.tokenizer, self.multilingual, "transcribe", language)


def _by_gap(
    tokens: list[int], rows: list[list[float]], fillers: list[str], tokenizer: Any
) -> tuple[dict[str, float], ...]:
    """From the fillers' probabilities before each token to those in each gap between words.

    Whisper may put a filler before or after a word's punctuation, and both count for the gap after the word.
    """
    gaps = [dict.fromkeys(fillers, 0.0)]
    for at, (token, row) in enumerate(zip([*tokens, None], rows, strict=False)):
        piece = "" if token is None else tokenizer.decode([token])
        if not piece[:1].isalnum():
            for filler, probability in zip(fillers, row, strict=True):
                gaps[-1][filler] += probability
        if piece[:1].isspace() or (piece and at == 0):
            gaps.append(dict.fromkeys(fillers, 0.0))
    return tuple(gaps)


def _tokenizer(model: Model) -> Any:
    """transformers takes a second to add Whisper's 1,600 marks to a file that has them already."""
    from tokenizers import Tokenizer

    if not (file := Path(model.path(), "tokenizer.json")).exists():
        return load_tokenizer(model).backend_tokenizer
    tokenizer = Tokenizer.from_file(str(file))
    # A fine-tuned model's file may keep these from its training.
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _warped(fit: np.ndarray) -> np.ndarray:
    """The first column of each row on the best path from corner to corner (dynamic time warping)."""
    best, columns = np.r_[0, np.full(fit.shape[1] - 1, -np.inf)], np.arange(fit.shape[1])
    entries: list[np.ndarray] = []
    diagonals = []
    for row in fit.astype(float):
        before = np.r_[-np.inf, best[:-1]] if entries else best
        diagonals.append(before > best)
        gains = np.maximum(best, before) - np.cumsum(row) + row
        running = np.maximum.accumulate(gains)
        entries.append(np.maximum.accumulate(np.where(gains == running, columns, 0)))
        best = running + np.cumsum(row)
    starts, column = [], columns[-1]
    for entry, diagonal in zip(reversed(entries), reversed(diagonals), strict=True):
        starts.append(entry[column])
        column = starts[-1] - diagonal[starts[-1]]
    return np.array(starts[::-1])
