"""Whisper on its fast path: torch's bfloat16 encoder feeding faster-whisper's CTranslate2 decoder."""

import ctypes
import warnings
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from speechmarkers.actors.hardware import Hardware, load_tokenizer, quieten
from speechmarkers.actors.hub import Model, once
from speechmarkers.actors.memory import release_freed


@dataclass(frozen=True)
class Hypothesis:
    text: str
    log_prob: float
    tokens: list[int]


def convert(model: Model) -> Path:
    """The model in CTranslate2's format, made on first use."""

    def make(folder: Path) -> None:
        from ctranslate2.converters import TransformersConverter
        from transformers import WhisperFeatureExtractor

        quieten()
        TransformersConverter(model.path()).convert(str(folder), quantization="float16", force=True)
        # With these two, the folder is a whole faster-whisper model.
        load_tokenizer(model).backend_tokenizer.save(str(folder / "tokenizer.json"))
        WhisperFeatureExtractor.from_pretrained(model.path()).save_pretrained(folder)
        release_freed(collect=True)

    return once(f"ctranslate2/{model.revision}", make)


class Whisper:
    def __init__(self, model: Model, hardware: Hardware) -> None:
        import ctranslate2
        from transformers import WhisperFeatureExtractor

        self.hardware = hardware
        self.on_gpu = hardware.device == "cuda" and _load_cublas()
        converted = convert(model)
        # Where bfloat16 is slow, CTranslate2's own encoder is the faster.
        self.encoder = (
            hardware.load_speech_model(model, "WhisperModel").encoder if hardware.bfloat16 else None
        )
        release_freed(collect=hardware.bfloat16)
        # A decoder's small products share threads badly, so two half batches side by side are faster.
        self.replicas = 2 if hardware.bfloat16 and hardware.device == "cpu" and hardware.threads > 1 else 1
        self.decoder = ctranslate2.models.Whisper(
            str(converted),
            device="cuda" if self.on_gpu else "cpu",
            compute_type="float32" if hardware.exact else "float16" if self.on_gpu else "int8",
            inter_threads=self.replicas,
            intra_threads=hardware.threads // self.replicas,
        )
        self.features = WhisperFeatureExtractor.from_pretrained(model.path())
        self.tokenizer = load_tokenizer(model).backend_tokenizer
        self.batch = 16 if self.on_gpu else 4

    def encode(self, windows: list[np.ndarray]) -> Any:
        """A tensor with a row for each window of at most 30 s."""
        import ctranslate2
        import torch

        rate = self.features.sampling_rate
        mels = self.features(windows, sampling_rate=rate, return_tensors="pt", device=self.hardware.device)
        if self.encoder is None:
            view = ctranslate2.StorageView.from_array(mels.input_features.contiguous().numpy())
            encoded = self.decoder.encode(view, to_cpu=True)
            return torch.from_numpy(np.array(encoded)).to("cuda" if self.on_gpu else "cpu")
        features = self.hardware.tensor(mels.input_features, self.encoder.dtype)
        # On a CPU a batch only spills the cache.
        parts = features.split(len(windows) if self.hardware.device == "cuda" else 1)
        states = torch.cat([self.encoder(part).last_hidden_state for part in parts])
        return states.half() if self.on_gpu else states.float().cpu()

    def decode(
        self, encoded: Any, language: str, beam: int, prompt: str = "", **options: Any
    ) -> list[list[Hypothesis]]:
        """For each window, its best `beam` readings. Whisper takes the prompt for what was said before."""
        from faster_whisper.transcribe import get_suppressed_tokens

        tokenizer = self.tokenizer_for(language)
        before = [tokenizer.sot_prev, *tokenizer.encode(f" {prompt}")] if prompt else []
        parts = [part for part in encoded.tensor_split(self.replicas) if len(part)]
        views = [self._view(part) for part in parts]
        futures = [
            future
            for part, view in zip(parts, views, strict=True)
            for future in self.decoder.generate(
                view,
                [[*before, *tokenizer.sot_sequence, tokenizer.no_timestamps]] * len(part),
                asynchronous=True,
                beam_size=beam,
                num_hypotheses=beam,
                return_scores=True,
                suppress_tokens=get_suppressed_tokens(tokenizer, [-1]),
                **options,
            )
        ]
        results = [future.result() for future in futures]
        return [
            [
                Hypothesis(tokenizer.decode(ids).strip(), score * len(ids), ids)
                for ids, score in zip(result.sequences_ids, result.scores, strict=True)
            ]
            for result in results
        ]

    def tokenizer_for(self, language: str) -> Any:
        from faster_whisper.tokenizer import Tokenizer

        return Tokenizer(self.tokenizer, self.decoder.is_multilingual, "transcribe", language)

    def token_starts(self, encoded: Any, language: str, tokens: list[int], frames: int) -> np.ndarray:
        """For one window, by Whisper's attention: the frame at which each token starts, and the end."""
        opening = self.tokenizer_for(language).sot_sequence
        [found] = self.decoder.align(self._view(encoded), opening, [tokens], frames)
        places, steps = np.reshape(found.alignments, (-1, 2)).T
        firsts = np.searchsorted(places, np.arange(len(tokens) + 1))
        return np.minimum(2 * np.append(steps, frames)[firsts], frames - 1).astype(int)

    def languages(self, encoded: Any) -> list[dict[str, float]]:
        """For each window, the probability of each language; nothing from an English-only model."""
        if not self.decoder.is_multilingual:
            return [{} for _ in encoded]
        found = self.decoder.detect_language(self._view(encoded))
        return [{token.strip("<|>"): probability for token, probability in window} for window in found]

    def _view(self, encoded: Any) -> Any:
        import ctranslate2
        import torch

        if self.on_gpu:
            # CTranslate2 reads on a stream of its own.
            torch.cuda.synchronize()
        return ctranslate2.StorageView.from_array(encoded if self.on_gpu else encoded.numpy())


def _load_cublas() -> bool:
    """CTranslate2 opens cuBLAS 12 by name, which finds pip's copy only if that is loaded already."""
    try:
        files = metadata.files("nvidia-cublas-cu12") or []
    except metadata.PackageNotFoundError:
        files = []
    try:
        for name in ("libcublasLt.so.12", "libcublas.so.12"):
            ctypes.CDLL(next((str(file.locate()) for file in files if file.name == name), name))
    except OSError:
        message = "cuBLAS 12 is missing, so Whisper's decoder runs on the CPU: install speechmarkers[cuda]"
        warnings.warn(message, stacklevel=1)
        return False
    return True
