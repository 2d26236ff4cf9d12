"""Sentence vectors from a spaCy pipeline, as in the paper."""

import numpy as np

from speechmarkers.actors.hub import Model
from speechmarkers.errors import UsageError
from speechmarkers.records import Reading, Transcript


class Vectors:
    def __init__(self, model: Model) -> None:
        import spacy

        self.nlp = spacy.load(model.path(), exclude=["parser", "ner", "lemmatizer"])
        if not self.nlp("the")[0].vector.any():
            raise UsageError(f"spaCy's {model.name} has no word vectors")

    def __call__(self, transcript: Transcript) -> list[Reading]:
        sentences = self.nlp.pipe(text for chunk in transcript.texts() for text in chunk)
        return [
            Reading(vector=np.mean([token.vector for token in tokens if not token.is_punct], axis=0))
            for tokens in sentences
        ]
