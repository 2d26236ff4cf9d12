"""How acceptable each sentence is to a model tuned on CoLA: a classifier, or T5."""

from speechmarkers.actors.batching import Batches
from speechmarkers.actors.hardware import Hardware, load_tokenizer
from speechmarkers.actors.hub import Model
from speechmarkers.records import Reading, Transcript

_PROBES = ["The children are playing in the garden.", "Garden the in playing are children the."]


class Grammar:
    def __init__(self, model: Model, hardware: Hardware) -> None:
        from transformers import AutoConfig

        self.hardware = hardware
        self.batches = Batches(16)
        self.tokenizer = load_tokenizer(model)
        self.writes_answer = AutoConfig.from_pretrained(model.path()).model_type == "t5"
        auto_class = "AutoModelForSeq2SeqLM" if self.writes_answer else "AutoModelForSequenceClassification"
        self.network = hardware.load(model, auto_class)
        # The paper's model has "acceptable" as label 0, most others as label 1, and their configs don't say.
        self.acceptable = 0
        good, bad = self._probabilities(_PROBES)
        self.acceptable = int(bad - good > 0.5)

    def __call__(self, transcript: Transcript) -> list[Reading]:
        texts = [text for chunk in transcript.texts() for text in chunk]
        return [Reading(acceptability=found) for found in self.batches.map(self._probabilities, texts)]

    def _probabilities(self, texts: list[str]) -> list[float]:
        prompts = [f"cola sentence: {text}" for text in texts] if self.writes_answer else texts
        inputs = self.tokenizer(prompts, padding=True, truncation=True, max_length=510, return_tensors="pt")
        inputs = inputs.to(self.hardware.device)
        if self.writes_answer:
            answers = [ids[0] for ids in self.tokenizer(["acceptable", "unacceptable"]).input_ids]
            start = self.hardware.tensor([[self.network.config.decoder_start_token_id]] * len(texts))
            logits = self.network(**inputs, decoder_input_ids=start).logits[:, 0, answers]
        else:
            logits = self.network(**inputs).logits
        return logits.softmax(-1)[:, self.acceptable].tolist()
