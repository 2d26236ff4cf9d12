"""How much each sentence surprises GPT-2, given what came before it in its chunk."""

import numpy as np

from speechmarkers.actors.hardware import Hardware, load_tokenizer
from speechmarkers.actors.hub import Model
from speechmarkers.records import Reading, Transcript

WINDOW, STRIDE = 512, 256


class Perplexity:
    def __init__(self, model: Model, hardware: Hardware) -> None:
        self.hardware = hardware
        self.tokenizer = load_tokenizer(model)
        # GPT-2's logits lie near -100, where bfloat16 has steps of a half.
        self.network = hardware.load(model, "AutoModelForCausalLM")

    def __call__(self, transcript: Transcript) -> list[Reading]:
        readings = []
        for texts in filter(None, transcript.texts()):
            spaced = [texts[0], *(f" {text}" for text in texts[1:])]
            sentences = self.tokenizer(spaced, add_special_tokens=False).input_ids
            surprisals = self._surprisals([token for sentence in sentences for token in sentence])
            parts = np.split(surprisals, np.cumsum([len(sentence) for sentence in sentences[:-1]], dtype=int))
            readings += [Reading(surprisal=float(part.sum()), predicted=len(part)) for part in parts]
        return readings

    def _surprisals(self, tokens: list[int]) -> np.ndarray:
        given = [self.tokenizer.bos_token_id or self.tokenizer.eos_token_id, *tokens[:-1]]
        found: list[float] = []
        while len(found) < len(tokens):
            end = min(len(found) + STRIDE if found else WINDOW, len(tokens))
            targets = tokens[len(found) : end]
            window = self.hardware.tensor([given[max(end - WINDOW, 0) : end]])
            logits = self.network(window, use_cache=False).logits[0, -len(targets) :]
            found += (-logits.log_softmax(-1)[range(len(targets)), targets]).tolist()
        return np.array(found)
