"""CTRLEval's evidence: how likely each sentence is, given the rest of its chunk (T5 or PEGASUS)."""

from typing import Any

from speechmarkers.actors.batching import Batches
from speechmarkers.actors.hardware import Hardware, load_tokenizer
from speechmarkers.actors.hub import Model
from speechmarkers.errors import UsageError
from speechmarkers.records import Reading, Transcript

CONTEXT = 510
_SENTINEL, _GAP_SENTENCE = "<extra_id_0>", "<mask_1>"

_Gap = tuple[list[int], list[int]]
"""A chunk with a sentence masked, and that sentence."""


class Infilling:
    def __init__(self, model: Model, hardware: Hardware) -> None:
        from speechmarkers.actors.cpu_kernels import replace_linears
        from speechmarkers.actors.int8 import CentredInt8

        self.hardware = hardware
        self.batches = Batches(32 if hardware.device == "cuda" else 4)
        self.tokenizer = load_tokenizer(model)
        self.network = hardware.load(model, "AutoModelForSeq2SeqLM", hardware.half)
        if hardware.int8 and not hardware.bfloat16:
            replace_linears(self.network.get_encoder(), CentredInt8, hardware.threads)
        vocabulary = self.tokenizer.get_vocab()
        if not (mask := next((token for token in (_SENTINEL, _GAP_SENTENCE) if token in vocabulary), None)):
            raise UsageError(
                f"model {model.name} can't fill in a sentence: it has no {_SENTINEL} or {_GAP_SENTENCE}"
            )
        self.mask = vocabulary[mask]
        # T5 opens its answer with the sentinel, which is no part of the sentence.
        self.opening = [self.network.config.decoder_start_token_id] + [self.mask] * (mask == _SENTINEL)

    def __call__(self, transcript: Transcript) -> list[Reading]:
        chunks = [
            self.tokenizer(texts, add_special_tokens=False).input_ids for texts in transcript.texts() if texts
        ]
        gaps = [self._gap(chunk, at) for chunk in chunks if len(chunk) > 1 for at in range(len(chunk))]
        found = iter(self.batches.map(self._fill, gaps))
        return [Reading(infilling=next(found) if len(chunk) > 1 else None) for chunk in chunks for _ in chunk]

    def _gap(self, sentences: list[list[int]], at: int) -> _Gap:
        before = [token for sentence in sentences[:at] for token in sentence]
        after = [token for sentence in sentences[at + 1 :] for token in sentence]
        before = before[-max(CONTEXT // 2, CONTEXT - len(after)) :]
        context = [*before, self.mask, *after[: CONTEXT - len(before)], self.tokenizer.eos_token_id]
        return context, sentences[at][:CONTEXT]

    def _fill(self, gaps: list[_Gap]) -> list[float]:
        logits = self.network(
            input_ids=self._padded([context for context, _ in gaps]),
            attention_mask=self._padded([[1] * len(context) for context, _ in gaps]),
            decoder_input_ids=self._padded([self.opening + target[:-1] for _, target in gaps]),
            use_cache=False,
        ).logits[:, len(self.opening) - 1 :]
        return [
            rows[: len(target)].float().log_softmax(-1)[range(len(target)), target].mean().item()
            for rows, (_, target) in zip(logits, gaps, strict=True)
        ]

    def _padded(self, rows: list[list[int]]) -> Any:
        return self.hardware.tensor([row + [0] * (max(map(len, rows)) - len(row)) for row in rows])
