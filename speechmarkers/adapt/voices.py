"""Augmentations that speak: kNN-VC and XTTSv2 through coqui-tts, and Piper."""

import os
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import resample_poly

from speechmarkers.adapt.clips import Clip
from speechmarkers.errors import BadRecording, UsageError
from speechmarkers.records import RATE

PIPER_VOICES = {"en": "en_US-ljspeech-medium", "nl": "nl_NL-pim-medium"}
NEIGHBOURS, TRIGGER_LEVEL = 8, 2
_RENAMED = {"cache": "past_key_values"}
_KNN_VC = "voice_conversion_models/multilingual/multi-dataset/knnvc"
_XTTS = "tts_models/multilingual/multi-dataset/xtts_v2"


def check_installed(method: str) -> None:
    if method in ("knn-vc", "xtts") and not find_spec("TTS"):
        raise UsageError(f"{method} needs coqui-tts: install speechmarkers[coqui]")
    if method == "xtts" and os.environ.get("COQUI_TOS_AGREED") != "1":
        raise UsageError(
            "XTTSv2 is for non-commercial use, under the licence at https://tts-hub.github.io/cpml; "
            "if you accept it, set COQUI_TOS_AGREED=1"
        )


def _coqui(name: str, device: str) -> Any:
    from TTS.api import TTS

    try:
        return TTS(name, progress_bar=False).to(device)
    except OSError as error:
        raise UsageError(f"model {name} can't be downloaded: {error}") from None


class KnnVc:
    def __init__(self, device: str) -> None:
        converter = _coqui(_KNN_VC, device).voice_converter
        self.model, self.vocoder = converter.vc_model, converter.vocoder_model
        self.frames = lru_cache(maxsize=2)(self._frames)

    def __call__(self, samples: np.ndarray, references: tuple[Clip, ...]) -> np.ndarray:
        import torch

        source = self.model.get_features(torch.as_tensor(samples, dtype=torch.float32))
        matched = self.model.match(source, self.frames(references), topk=NEIGHBOURS)
        return self.vocoder.inference(matched).squeeze().cpu().numpy()

    def _frames(self, references: tuple[Clip, ...]) -> Any:
        import torch

        found = []
        for clip in references:
            # The detector leaves nothing of a clip in which it hears no onset, and WavLM refuses that.
            with suppress(RuntimeError):
                found.append(self.model.get_features(torch.as_tensor(clip.samples()), TRIGGER_LEVEL))
        if sum(map(len, found)) < NEIGHBOURS:
            raise BadRecording(f"no speech was found in the clips of {references[0].speaker}")
        return torch.cat(found)


class Xtts:
    def __init__(self, device: str) -> None:
        self.model = _coqui(_XTTS, device).synthesizer.tts_model
        # transformers now calls `cache` what coqui-tts 0.28 knows as `past_key_values`.
        self.model.gpt.gpt_inference.register_forward_pre_hook(
            lambda _, given, named: (given, {_RENAMED.get(name, name): named[name] for name in named}),
            with_kwargs=True,
        )
        self.voice = lru_cache(maxsize=2)(self._voice)

    def __call__(self, text: str, language: str, references: tuple[Clip, ...], seed: int) -> np.ndarray:
        import torch

        voice = self.voice(references)
        torch.manual_seed(seed)
        spoken = self.model.inference(text, language, *voice)["wav"]
        return resample_poly(spoken, RATE, self.model.config.audio.output_sample_rate)

    def _voice(self, references: tuple[Clip, ...]) -> Any:
        """From memory, so that no copy of a patient's voice is left in coqui's cache."""
        import torch

        sound = torch.as_tensor(np.concatenate([clip.samples() for clip in references]))[None].clamp(-1, 1)
        return self.model.get_gpt_cond_latents(sound, RATE), self.model.get_speaker_embedding(sound, RATE)


class Piper:
    def __init__(self, voice: str) -> None:
        from piper import PiperVoice

        self.voice = PiperVoice.load(*piper_files(voice))

    def __call__(self, text: str, slowness: float) -> np.ndarray:
        from piper import SynthesisConfig

        # Its own noise can't be seeded for each sentence.
        steady = SynthesisConfig(length_scale=slowness, noise_scale=0, noise_w_scale=0)
        parts = [chunk.audio_float_array for chunk in self.voice.synthesize(text, steady)]
        return resample_poly(np.concatenate(parts), RATE, self.voice.config.sample_rate)


def piper_files(voice: str) -> tuple[str, str]:
    """Of an .onnx file, or of a voice of rhasspy/piper-voices."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if Path(voice).is_file():
        return voice, f"{voice}.json"
    try:
        locale, speaker, quality = voice.split("-")
        file = f"{locale[:2]}/{locale}/{speaker}/{quality}/{voice}.onnx"
        places = [("rhasspy/piper-voices", name) for name in (file, f"{file}.json")]
        model, config = (str(try_to_load_from_cache(*place) or hf_hub_download(*place)) for place in places)
    except Exception as error:
        cause = str(error).strip().splitlines()[0]
        raise UsageError(f"Piper's voice {voice} is not a file and can't be downloaded: {cause}") from None
    return model, config
