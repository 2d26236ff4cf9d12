"""Part-of-speech tags from RoBERTa: by a token classifier's own head, or by ours on roberta-base."""

import re
from collections.abc import Iterator
from importlib.resources import files

import numpy as np

from speechmarkers.actors.batching import Batches
from speechmarkers.actors.hardware import Hardware, load_tokenizer
from speechmarkers.actors.hub import Model
from speechmarkers.errors import UsageError
from speechmarkers.records import Reading, Transcript

HEAD_FILE = "tagger-head.npz"
HEAD_LAYER = 4
HEAD_FORMAT = 1
_CLITIC = re.compile(r"(?<=.)(n't|'s|'re|'ve|'ll|'d|'m)$", re.IGNORECASE)

Place = tuple[int, int]


class Encoder:
    """Each word's hidden state (the mean of its pieces'), and a token classifier's logits for it."""

    def __init__(self, model: Model, hardware: Hardware) -> None:
        from transformers import AutoConfig

        self.hardware = hardware
        self.batches = Batches(16)
        self.tokenizer = load_tokenizer(model)
        architectures = AutoConfig.from_pretrained(model.path()).architectures or []
        self.classifies = any(name.endswith("ForTokenClassification") for name in architectures)
        if self.classifies:
            self.network = hardware.load(model, "AutoModelForTokenClassification")
        else:
            self.network = hardware.load(
                model, "AutoModel", num_hidden_layers=HEAD_LAYER, add_pooling_layer=False
            )

    def __call__(self, sentences: list[tuple[str, list[Place]]]) -> list[tuple[np.ndarray, np.ndarray]]:
        return self.batches.map(lambda batch: list(self._encode(batch)), sentences)

    def _encode(self, batch: list[tuple[str, list[Place]]]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        texts = [text for text, _ in batch]
        inputs = self.tokenizer(
            texts,
            padding=True,
            truncation=True,
            max_length=510,
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        offsets = inputs.pop("offset_mapping").numpy()
        output = self.network(**inputs.to(self.hardware.device), output_hidden_states=True)
        states = output.hidden_states[-1].cpu().numpy()
        logits = output.logits.cpu().numpy() if self.classifies else states[..., :0]
        for row, (_, places) in enumerate(batch):
            starts, ends = np.array(places).T[:, :, None]
            pieces = ((offsets[row, :, 0] < ends) & (offsets[row, :, 1] > starts)).astype(np.float32)
            means = pieces @ states[row] / np.maximum(pieces.sum(axis=1, keepdims=True), 1)
            yield means, logits[row, pieces.argmax(axis=1)]

    def signature(self) -> np.ndarray:
        """A few weights, which tell the model that a head was trained on from any other."""
        return self.network.encoder.layer[-1].output.dense.weight[0, :16].cpu().numpy()


class Tagger:
    def __init__(self, model: Model, hardware: Hardware, with_vectors: bool) -> None:
        self.encoder = Encoder(model, hardware)
        self.with_vectors = with_vectors
        if self.encoder.classifies:
            labels = self.encoder.network.config.id2label
            # "B-NOUN" starts a word of several pieces; "AUX+PART" is "don't".
            self.tags = [re.sub(r"^[BI]-|[+|].*", "", labels[index]) for index in range(len(labels))]
            if not {"NOUN", "VERB"} <= set(self.tags):
                raise UsageError(f"model {model.name} doesn't give Universal Dependencies tags")
            if with_vectors:
                raise UsageError(f'with {model.name} as the tagger, set `vectors` to a spaCy pipeline or ""')
            return
        with (files("speechmarkers") / "data" / HEAD_FILE).open("rb") as file:
            self.head = dict(np.load(file))
        self.tags = self.head["tags"].tolist()
        if not np.allclose(self.head["signature"], self.encoder.signature(), atol=1e-3):
            raise UsageError(f"model {model.name} is neither a token classifier nor roberta-base")

    def __call__(self, transcript: Transcript) -> list[Reading]:
        spelt = [sentence.spelt() for sentence in transcript.sentences if sentence.words]
        # A contraction is one word, with the tag of its first part.
        stems = [
            (text, [(start, start + len(_CLITIC.sub("", text[start:end]))) for start, end in places])
            for text, places in spelt
        ]
        readings = []
        for states, logits in self.encoder(stems):
            if not self.encoder.classifies:
                states = states - self.head["centre"]
                logits = states @ self.head["weights"].T + self.head["bias"]
            tags = [self.tags[index] for index in logits.argmax(axis=1)]
            readings.append(Reading(tags=tags, vector=states.mean(axis=0) if self.with_vectors else None))
        return readings
