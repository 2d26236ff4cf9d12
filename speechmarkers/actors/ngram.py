"""A CTC model's letters searched with a word n-gram model, by flashlight's beam search."""

import io
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from speechmarkers import storage
from speechmarkers.actors.hub import Model, once
from speechmarkers.annotate.heard import BLANK, DELIMITER
from speechmarkers.annotate.normalise import normalise, plain
from speechmarkers.config import Config
from speechmarkers.errors import UsageError
from speechmarkers.languages import Language
from speechmarkers.records import Emissions

ORDER = 5
MAX_TEXT_MEGABYTES = 20
_DISCOUNT = 0.75
_VOCABULARY = 100_000

Gram = tuple[str, ...]


class Ngram:
    def __init__(self, model: Model, config: Config) -> None:
        try:
            from flashlight.lib.text.decoder.kenlm import KenLM
            from flashlight.lib.text.dictionary import Dictionary
        except ImportError:
            raise UsageError("an n-gram model needs flashlight-text: install speechmarkers[ngram]") from None

        self.config, self.words = config, Dictionary()
        file = arpa_file(model, config.spoken)
        self.vocabulary = [word for (word,) in grams(file, 1) if word[0] != "<" and plain(word)]
        if sum(len(word) > 1 for word in self.vocabulary) <= len(self.vocabulary) / 2:
            raise UsageError(f"{model.name}: not an ARPA model of words; one of letters can't be used")
        for word in [*self.vocabulary, "<unk>"]:
            self.words.add_entry(word)
        try:
            self.model = KenLM(str(file), self.words)
        except RuntimeError as error:
            raise UsageError(f"{model.name}: not an ARPA model: {str(error).splitlines()[-1]}") from None
        self.decoder = cache(self._decoder)

    def __call__(self, emissions: Emissions) -> np.ndarray:
        # A word ends at a delimiter, so the last one needs a row for it.
        closing = np.where(np.arange(len(emissions.letters)) == DELIMITER, 0, -30)
        rows = np.ascontiguousarray(np.vstack([emissions.log_probs, closing]), np.float32)
        found = self.decoder(tuple(emissions.letters)).decode(rows.ctypes.data, *rows.shape)
        return np.array(found[0].tokens[1:-2])

    def _decoder(self, letters: tuple[str, ...]) -> Any:
        from flashlight.lib.text import decoder as fl

        columns, start = {letter: at for at, letter in enumerate(letters)}, self.model.start(False)
        trie = fl.Trie(len(letters), DELIMITER)
        for index, word in enumerate(self.vocabulary):
            if set(spelling := plain(word)) <= columns.keys():
                trie.insert(
                    [*map(columns.get, spelling), DELIMITER], index, self.model.score(start, index)[1]
                )
        trie.smear(fl.SmearingMode.MAX)
        options = fl.LexiconDecoderOptions(
            beam_size=100,
            beam_size_token=len(letters),
            beam_threshold=40,
            # An ARPA model's logarithms are to base 10.
            lm_weight=self.config.ngram_weight * math.log(10),
            word_score=self.config.word_bonus,
            unk_score=-math.inf,
            sil_score=0,
            log_add=False,
            criterion_type=fl.CriterionType.CTC,
        )
        return fl.LexiconDecoder(options, trie, self.model, DELIMITER, BLANK, len(self.vocabulary), [], False)


def is_arpa(file: str) -> bool:
    return file.lower().endswith(".arpa")


def arpa_file(model: Model, language: Language) -> Path:
    """On this machine."""
    if is_arpa(model.name) and not storage.on_s3(model.name):
        return Path(model.name)

    def make(target: Path) -> None:
        if is_arpa(model.name):
            target.write_bytes(storage.read(model.name))
        else:
            target.write_text("\n".join(estimate(sentences(model.name, language), language)), "utf-8")

    return once(f"ngrams/{model.revision}-{language.code}.arpa", make)


def sentences(file: str, language: Language) -> list[str]:
    if (stat := storage.Files().stat(file)) and stat.size > MAX_TEXT_MEGABYTES * 2**20:
        raise UsageError(f"{file}: over {MAX_TEXT_MEGABYTES} MB; make an .arpa file of it with KenLM's lmplz")
    text = storage.read_text(file, "an n-gram model is an .arpa file, or a text file of sentences")
    if not (found := [line for raw in text.splitlines() if (line := normalise(raw, language))]):
        raise UsageError(f"{file}: it holds no sentence")
    return found


def grams(file: Path, order: int) -> Iterator[Gram]:
    with io.TextIOWrapper(file.open("rb"), "utf-8", errors="replace") as lines:
        section = dropwhile(lambda line: line.strip() != f"\\{order}-grams:", lines)
        next(section, None)
        for line in takewhile(lambda line: not line.startswith("\\"), section):
            if len(fields := line.split()) > order:
                yield tuple(fields[1 : order + 1])


def estimate(texts: list[str], language: Language) -> Iterator[str]:
    """An ARPA model's lines: absolute discounting, down to the language's own word frequencies."""
    from wordfreq import get_frequency_dict, top_n_list

    frequencies = get_frequency_dict(language.code)
    general = defaultdict(float, {"</s>": 0.05, "<unk>": 1e-9})
    for word in top_n_list(language.code, _VOCABULARY):
        if plain(word).replace("'", "").isalpha():
            general[plain(word)] += frequencies[word]
    following: dict[Gram, Counter[str]] = defaultdict(Counter)
    for words in (("<s>", *text.split(), "</s>") for text in texts):
        for at in range(1, len(words)):
            for size in range(min(at + 1, ORDER)):
                following[words[at - size : at]][words[at]] += 1
    totals = {context: counts.total() for context, counts in following.items()}
    spare = {context: _DISCOUNT * len(counts) / totals[context] for context, counts in following.items()}
    whole = sum(general.values())
    found: dict[Gram, float] = {(word,): spare[()] * share / whole for word, share in general.items()}
    for context in sorted(following, key=len):
        for word, count in following[context].items():
            lower = spare[context] * found[(*context[1:], word)] if context else found.get((word,), 0)
            found[(*context, word)] = (count - _DISCOUNT) / totals[context] + lower
    found[("<s>",)] = 1e-99
    by_order = defaultdict(list)
    for gram, probability in found.items():
        back_off = f"\t{math.log10(spare[gram]):.5f}" if gram in spare else ""
        by_order[len(gram)].append(f"{math.log10(probability):.5f}\t{' '.join(gram)}{back_off}")
    yield from ["\\data\\", *(f"ngram {order}={len(by_order[order])}" for order in sorted(by_order))]
    for order in sorted(by_order):
        yield from ["", f"\\{order}-grams:", *by_order[order]]
    yield from ["", "\\end\\", ""]
