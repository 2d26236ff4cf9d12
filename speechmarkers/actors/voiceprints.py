"""A vector for each phrase that tells its speaker: Resemblyzer's encoder, with the weights that it ships."""

from dataclasses import replace
from functools import cached_property
from importlib import metadata, resources

import numpy as np

from speechmarkers.actors.voice import Voice
from speechmarkers.annotate.diarization import MIX
from speechmarkers.annotate.phrases import phrases
from speechmarkers.annotate.sound import Sound, spectral_change
from speechmarkers.records import FRAME, FRAMES_PER_SECOND, RATE, Activity, Span, Voiceprints

_WINDOW, _BANDS, _SIZE = 400, 40, 256
_FRAMES = 160
"""The length that it was trained on. A shorter phrase is said over until it fills that."""
_POWER = 10**-2.5
ROOM_DIRECTIONS = resources.files("speechmarkers") / "data" / "room-directions.npy"
"""The directions in which echo, noise and distance move a print. `tools.fit_room_directions` finds them."""


class Printer:
    """Small enough for any CPU, and the same numbers there as beside a GPU."""

    def __init__(self) -> None:
        import torch
        from transformers.audio_utils import mel_filter_bank

        # Importing the package itself would load librosa and webrtcvad, of which we need nothing.
        file = metadata.distribution("resemblyzer").locate_file("resemblyzer/pretrained.pt")
        weights = torch.load(str(file), map_location="cpu", weights_only=True)["model_state"]
        layers = {
            "lstm": torch.nn.LSTM(_BANDS, _SIZE, 3, batch_first=True),
            "linear": torch.nn.Linear(_SIZE, _SIZE),
        }
        self.network = torch.nn.ModuleDict(layers).requires_grad_(False)
        self.network.load_state_dict({name: weights[name] for name in self.network.state_dict()})
        filters = mel_filter_bank(_WINDOW // 2 + 1, _BANDS, 0, RATE / 2, RATE, "slaney", "slaney")
        self.filters = torch.tensor(filters, dtype=torch.float32)
        self.room = np.load(str(ROOM_DIRECTIONS))

    def __call__(self, span: Span, activity: Activity) -> Voiceprints:
        """The phrases of the mix. Where people may have a microphone each, those of each microphone too."""
        parts = [self._of_channel(span.samples, activity)]
        if not span.microphones:
            return parts[0]
        for feed, own in zip(span.feeds, self.voice.by_microphone(span), strict=True):
            # After a long silence the detector is unsure of a lone word, which it hears well in the mix.
            voice = np.where(own.voice > 0.5, np.maximum(own.voice, activity.voice), own.voice)
            parts.append(self._of_channel(feed, replace(own, voice=voice)))
        channels = [MIX, *(one.channel for one in span.microphones)]
        return Voiceprints(
            np.concatenate([part.times for part in parts]),
            np.concatenate([part.prints for part in parts]),
            np.concatenate([part.variety for part in parts]),
            np.repeat(channels, [len(part.times) for part in parts]),
        )

    @cached_property
    def voice(self) -> Voice:
        return Voice()

    def _of_channel(self, samples: np.ndarray, activity: Activity) -> Voiceprints:
        found = phrases(Sound(activity))
        return Voiceprints(
            activity.start + np.reshape(found, (-1, 2)) / FRAMES_PER_SECOND,
            self._without_the_room(self.embed(samples, found)) if found else np.empty((0, _SIZE), np.float16),
            np.array([spectral_change(activity.bands[start:end]) for start, end in found]),
        )

    def _without_the_room(self, prints: np.ndarray) -> np.ndarray:
        """Nuisance attribute projection, so that someone who leans back is still one voice."""
        rest = prints - prints @ self.room @ self.room.T
        return (rest / np.linalg.norm(rest, axis=1, keepdims=True)).astype(np.float16)

    def embed(self, samples: np.ndarray, found: list[tuple[int, int]]) -> np.ndarray:
        """The encoder's own vector for each phrase."""
        import torch

        sound = torch.as_tensor(samples, dtype=torch.float32)
        spectrum = torch.stft(sound, _WINDOW, FRAME, window=torch.hann_window(_WINDOW), return_complex=True)
        mels = spectrum.abs().square().T @ self.filters
        filled = [
            mels[start:end][torch.arange(-_FRAMES, 0) % (end - start)]
            * (_POWER / sound[start * FRAME : end * FRAME].square().mean().clamp(min=1e-12))
            for start, end in found
        ]
        states = torch.cat([self.network["lstm"](batch)[1][0][-1] for batch in torch.stack(filled).split(64)])
        return torch.nn.functional.normalize(self.network["linear"](states).relu()).numpy()
