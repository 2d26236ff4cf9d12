"""Rebuilds the tagger's head from the Universal Dependencies English Web Treebank.

    python tools/train_tagger_head.py FOLDER

FOLDER holds en_ewt-ud-dev.conllu, which is trained on, and en_ewt-ud-test.conllu, which is measured on.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from speechmarkers.actors.hardware import set_up
from speechmarkers.actors.hub import resolve
from speechmarkers.actors.tagger import HEAD_FILE, HEAD_FORMAT, Encoder
from speechmarkers.config import load_config


def read(file):
    """Each sentence's text, the places of its words in it, and their tags."""
    for block in file.read_text(encoding="utf-8").strip().split("\n\n"):
        lines = block.splitlines()
        text = next(line for line in lines if line.startswith("# text = ")).removeprefix("# text = ")
        places, tags = [], []
        for number, form, _, tag, *_ in (line.split("\t") for line in lines if line[0] != "#"):
            if number.isdigit() and (start := text.find(form, places[-1][1] if places else 0)) >= 0:
                places.append((start, start + len(form)))
                tags.append(tag)
        yield text, places, tags


def examples(file, encoder):
    sentences = sorted(read(file), key=lambda sentence: len(sentence[0]))
    states = [states for states, _ in encoder([(text, places) for text, places, _ in sentences])]
    return np.vstack(states), [tag for _, _, tags in sentences for tag in tags]


def main(folder):
    config = load_config()
    encoder = Encoder(resolve(config.models)["tags"], set_up(config))
    states, tags = examples(folder / "en_ewt-ud-dev.conllu", encoder)
    centre = states.mean(axis=0)
    head = LogisticRegression(C=0.1, max_iter=300).fit(states - centre, tags)
    np.savez_compressed(
        Path(__file__).parents[1] / "speechmarkers" / "data" / HEAD_FILE,
        format=HEAD_FORMAT,
        tags=head.classes_,
        centre=centre,
        weights=head.coef_.astype(np.float32),
        bias=head.intercept_.astype(np.float32),
        signature=encoder.signature(),
    )
    states, tags = examples(folder / "en_ewt-ud-test.conllu", encoder)
    print(f"{head.score(states - centre, tags):.2%} of {len(tags)} test words")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
