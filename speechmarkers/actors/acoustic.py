"""The literal transcript's model: wav2vec2 or XLSR-53, with no language model."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from speechmarkers.actors.hardware import Hardware, load_tokenizer
from speechmarkers.actors.hub import Model
from speechmarkers.annotate.frames import pack
from speechmarkers.annotate.heard import BLANK, DELIMITER
from speechmarkers.annotate.normalise import plain
from speechmarkers.annotate.sound import Sound
from speechmarkers.errors import UsageError
from speechmarkers.records import FRAME, RATE, Activity, Emissions, Span

_SHORTEST, _LONGEST = 600, 950
"""Frames in a window. Attention makes longer ones dearer, and they are no more accurate."""
_CONTEXT = 16
_ROUND = 20
"""Kernels are compiled and kept for each length of input, so there should be few lengths."""


class Acoustic:
    def __init__(self, model: Model, hardware: Hardware) -> None:
        from transformers import AutoFeatureExtractor

        self.hardware = hardware
        self.network = hardware.load_speech_model(model, "AutoModelForCTC")
        self.features = AutoFeatureExtractor.from_pretrained(model.path())
        if getattr(self.network.config, "inputs_to_logits_ratio", None) != 2 * FRAME:
            raise UsageError(f"model {model.name} is not a wav2vec2 model with a letter each 20 ms")
        tokenizer = load_tokenizer(model)
        tokens = tokenizer.convert_ids_to_tokens(list(range(self.network.config.vocab_size)))
        spelt = [_letter(token or "") for token in tokens]
        self.letters = ["", " ", *sorted(set(spelt) - {""})]
        columns = [self.letters.index(letter) if letter else BLANK for letter in spelt]
        columns[tokens.index(tokenizer.word_delimiter_token)] = DELIMITER
        self.merge = np.eye(len(self.letters), dtype=np.float32)[columns]

    def __call__(self, span: Span, activity: Activity) -> Emissions:
        sound = Sound(activity)
        tape = np.flatnonzero(sound.worth_hearing)
        log_probs, frames = [np.empty((0, len(self.letters)), np.float16)], [np.empty(0, np.int32)]
        done = 0
        for window in pack(sound.worth_hearing, -uniform_filter1d(sound.level, 15), _SHORTEST, _LONGEST):
            # A window at a time, because padding to a batch's length changes what wav2vec2-base hears.
            lead, rows = min(done, _CONTEXT) // 2, len(window) // 2
            size = -(-(2 * lead + len(window) + _CONTEXT) // _ROUND) * _ROUND
            samples = span.at(tape[done - 2 * lead :][:size])
            found = self._log_probs(np.pad(samples, (0, size * FRAME - len(samples))))
            log_probs.append(found[lead : lead + rows].astype(np.float16))
            frames.append(window[: 2 * rows : 2].astype(np.int32))
            done += len(window)
        return Emissions(self.letters, np.vstack(log_probs), np.concatenate(frames))

    def _log_probs(self, samples: np.ndarray) -> np.ndarray:
        values = self.features(samples, sampling_rate=RATE, return_tensors="np").input_values
        logits = self.network(self.hardware.tensor(values, self.network.dtype)).logits[0]
        return np.log(logits.float().softmax(-1).cpu().numpy() @ self.merge + 1e-12)


def _letter(token: str) -> str:
    """As our normalisation has it; empty for the blank and other marks."""
    return token if token == "'" else plain(token)[:1] if len(token) == 1 else ""
