"""The literal transcript's model: wav2vec2, XLSR-53 or MMS, with no language model."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from speechmarkers.actors.batching import Batches
from speechmarkers.actors.hardware import Hardware, load_letters
from speechmarkers.actors.hub import Model
from speechmarkers.annotate.frames import pack
from speechmarkers.annotate.heard import BLANK, DELIMITER
from speechmarkers.annotate.normalise import plain
from speechmarkers.annotate.sound import Sound
from speechmarkers.errors import UsageError
from speechmarkers.languages import Language
from speechmarkers.records import FRAME, RATE, Activity, Emissions, Span

_SHORTEST, _LONGEST = 600, 950
"""Frames in a window. Attention makes longer ones dearer, and they are no more accurate."""
_CONTEXT = 16
_ROUND = 20
"""Kernels are compiled and kept for each length of input, so there should be few lengths."""


@dataclass(eq=False)
class _Window:
    samples: np.ndarray
    rows: slice
    """Those of its output that are not context."""
    frames: np.ndarray


class Acoustic:
    def __init__(self, model: Model, hardware: Hardware, language: Language) -> None:
        from transformers import AutoFeatureExtractor

        from speechmarkers.actors.cpu_kernels import speed_up

        self.hardware = hardware
        self.batches = Batches(32 if hardware.device == "cuda" else 1)
        tokenizer, adapter = load_letters(model, language)
        network = hardware.load(model, "AutoModelForCTC", hardware.for_speech)
        if adapter:
            network.load_adapter(adapter, use_safetensors=True)
        self.network = speed_up(network.requires_grad_(False), hardware)
        self.features = AutoFeatureExtractor.from_pretrained(model.path())
        if getattr(self.network.config, "inputs_to_logits_ratio", None) != 2 * FRAME:
            raise UsageError(f"model {model.name} is not a wav2vec2 model with a letter each 20 ms")
        tokens = tokenizer.convert_ids_to_tokens(list(range(self.network.config.vocab_size)))
        spelt = [_letter(token or "") for token in tokens]
        self.letters = ["", " ", *sorted(set(spelt) - {""})]
        columns = [self.letters.index(letter) if letter else BLANK for letter in spelt]
        columns[tokens.index(tokenizer.word_delimiter_token)] = DELIMITER
        self.merge = np.eye(len(self.letters), dtype=np.float32)[columns]

    def __call__(self, spans: list[tuple[Span, Activity]]) -> list[Emissions]:
        windows = [list(_windows(span, Sound(activity))) for span, activity in spans]
        # Only windows of one length share a batch, because padding changes what wav2vec2-base hears.
        by_length = defaultdict(list)
        for window in (window for own in windows for window in own):
            by_length[len(window.samples)].append(window)
        found: dict[_Window, np.ndarray] = {}
        for alike in by_length.values():
            found.update(zip(alike, self.batches.map(self._log_probs, alike), strict=True))
        return [
            Emissions(
                self.letters,
                np.vstack([np.empty((0, len(self.letters)), np.float16), *(found[window] for window in own)]),
                np.concatenate([np.empty(0, np.int32), *(window.frames for window in own)]),
            )
            for own in windows
        ]

    def _log_probs(self, windows: list[_Window]) -> list[np.ndarray]:
        samples = [window.samples for window in windows]
        values = self.features(samples, sampling_rate=RATE, return_tensors="np").input_values
        logits = self.network(self.hardware.tensor(values, self.network.dtype)).logits
        if not logits.isfinite().all():
            raise UsageError(
                'the acoustic model\'s numbers overflow; try `precision = "float32"` in --config'
            )
        return [
            np.log(rows @ self.merge + 1e-12)[window.rows].astype(np.float16)
            for window, rows in zip(windows, logits.float().softmax(-1).cpu().numpy(), strict=True)
        ]


def _windows(span: Span, sound: Sound) -> Iterator[_Window]:
    tape, done = np.flatnonzero(sound.worth_hearing), 0
    for window in pack(sound.worth_hearing, -uniform_filter1d(sound.level, 15), _SHORTEST, _LONGEST):
        lead, rows = min(done, _CONTEXT) // 2, len(window) // 2
        size = -(-(2 * lead + len(window) + _CONTEXT) // _ROUND) * _ROUND
        samples = sound.levelled(span, tape[done - 2 * lead :][:size])
        frames = window[: 2 * rows : 2].astype(np.int32)
        yield _Window(np.pad(samples, (0, size * FRAME - len(samples))), slice(lead, lead + rows), frames)
        done += len(window)


def _letter(token: str) -> str:
    """As our normalisation has it; empty for the blank and other marks."""
    return token if token == "'" else plain(token)[:1] if len(token) == 1 else ""
