"""CTRLEval's evidence: how likely each sentence is, given the rest of its chunk (T5 or PEGASUS)."""

from speechmarkers.actors.hardware import Hardware, load_tokenizer
from speechmarkers.actors.hub import Model
from speechmarkers.errors import UsageError
from speechmarkers.records import Reading, Transcript

CONTEXT = 510
_SENTINEL, _GAP_SENTENCE = "<extra_id_0>", "<mask_1>"


class Infilling:
    def __init__(self, model: Model, hardware: Hardware) -> None:
        self.hardware = hardware
        self.tokenizer = load_tokenizer(model)
        self.network = hardware.load(model, "AutoModelForSeq2SeqLM", half=True)
        vocabulary = self.tokenizer.get_vocab()
        if not (mask := next((token for token in (_SENTINEL, _GAP_SENTENCE) if token in vocabulary), None)):
            raise UsageError(
                f"model {model.name} can't fill in a sentence: it has no {_SENTINEL} or {_GAP_SENTENCE}"
            )
        self.mask = vocabulary[mask]
        # T5 opens its answer with the sentinel, which is no part of the sentence.
        self.opening = [self.network.config.decoder_start_token_id] + [self.mask] * (mask == _SENTINEL)

    def __call__(self, transcript: Transcript) -> list[Reading]:
        readings = []
        for texts in filter(None, transcript.texts()):
            sentences = self.tokenizer(texts, add_special_tokens=False).input_ids
            alone = len(texts) == 1
            readings += [
                Reading(infilling=None if alone else self._fill(sentences, at)) for at in range(len(texts))
            ]
        return readings

    def _fill(self, sentences: list[list[int]], at: int) -> float:
        before = [token for sentence in sentences[:at] for token in sentence]
        after = [token for sentence in sentences[at + 1 :] for token in sentence]
        before = before[-max(CONTEXT // 2, CONTEXT - len(after)) :]
        context = [*before, self.mask, *after[: CONTEXT - len(before)], self.tokenizer.eos_token_id]
        target = sentences[at][:CONTEXT]
        logits = self.network(
            input_ids=self.hardware.tensor([context]),
            decoder_input_ids=self.hardware.tensor([self.opening + target[:-1]]),
            use_cache=False,
        ).logits[0, -len(target) :]
        return logits.float().log_softmax(-1)[range(len(target)), target].mean().item()
