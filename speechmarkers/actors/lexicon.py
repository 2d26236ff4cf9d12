"""Each word's lemma (spaCy), phonemes (espeak-ng) and frequency (wordfreq)."""

import logging
from dataclasses import replace

from speechmarkers.languages import Language
from speechmarkers.records import Kind, Word

RAREST = 1e-8
"""The frequency given to a word that wordfreq doesn't list: the lowest that it does."""


class Lexicon:
    def __init__(self, language: Language) -> None:
        import espeakng_loader
        import spacy
        from phonemizer.backend import EspeakBackend
        from phonemizer.backend.espeak.wrapper import EspeakWrapper

        self.language = language
        self.nlp = spacy.blank(language.code)
        self.nlp.add_pipe("lemmatizer", config={"mode": "lookup"}).initialize()
        EspeakWrapper.set_library(espeakng_loader.get_library_path())
        EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
        # Its warnings quote the transcript.
        silent = logging.Logger("espeak", logging.CRITICAL)
        self.espeak = EspeakBackend(language.espeak_voice, language_switch="remove-flags", logger=silent)

    def __call__(self, words: list[Word]) -> list[Word]:
        from phonemizer.separator import Separator
        from wordfreq import word_frequency

        texts = list({word.text for word in words if word.kind is Kind.WORD})
        # A line a word, since espeak would run neighbours together.
        sounds = self.espeak.phonemize(texts, separator=Separator(phone=" ", word="  "), strip=True)
        entries = {
            text: (tokens[0].lemma_.lower(), len(sound.split()), word_frequency(text, self.language.code))
            for text, sound, tokens in zip(texts, sounds, self.nlp.pipe(texts), strict=True)
        }

        def described(word: Word) -> Word:
            lemma, phonemes, frequency = entries[word.text]
            if not word.text.isascii():
                # A transcriber's IPA, of which espeak would say each letter's name.
                phonemes = min(phonemes, len(word.text))
            return replace(word, lemma=lemma, phonemes=phonemes, frequency=max(frequency, RAREST))

        return [described(word) if word.kind is Kind.WORD else word for word in words]
