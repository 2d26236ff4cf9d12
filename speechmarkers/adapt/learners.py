"""What differs between training a Whisper and training a CTC model: the weights that learn, and the loss."""

from pathlib import Path
from typing import Any

import numpy as np

from speechmarkers.actors.hardware import Hardware, load_letters, load_tokenizer
from speechmarkers.actors.hub import Model
from speechmarkers.actors.whisper import MOST_TOKENS, MULTILINGUAL, Whisper
from speechmarkers.adapt.clips import Clip
from speechmarkers.adapt.tuned import Settings
from speechmarkers.annotate.edits import is_bare, restyled
from speechmarkers.annotate.normalise import normalise
from speechmarkers.errors import UsageError
from speechmarkers.languages import Language
from speechmarkers.records import RATE

LONGEST_SECONDS = 30
_PROJECTIONS = ["q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2"]

Example = tuple[np.ndarray, list[int]]


class WhisperLearner:
    def __init__(self, model: Model, hardware: Hardware, language: Language, settings: Settings) -> None:
        from peft import LoraConfig, get_peft_model
        from transformers import WhisperFeatureExtractor

        self.model, self.hardware, self.language, self.settings = model, hardware, language, settings
        self.features = WhisperFeatureExtractor.from_pretrained(model.path())
        self.tokenizer = load_tokenizer(model)
        self.network = hardware.load(model, "WhisperForConditionalGeneration").requires_grad_(True)
        self.network.model.encoder.embed_positions.requires_grad_(False)
        task = [language.code, "transcribe"] * (self.network.config.vocab_size >= MULTILINGUAL)
        marks = [f"<|{name}|>" for name in ["startoftranscript", *task, "notimestamps", "endoftext"]]
        *self.opening, self.end = self.tokenizer.convert_tokens_to_ids(marks)
        self.room = self.network.config.max_target_positions - len(self.opening)
        self.lora = None
        if settings.method == "lora":
            wanted = LoraConfig(r=settings.rank, lora_alpha=settings.alpha, target_modules=_PROJECTIONS)
            self.lora = get_peft_model(self.network, wanted)
        self.at_once = 8 if hardware.device == "cuda" else 1

    def targets(self, clips: list[Clip]) -> list[list[int]]:
        """Taught bare text, Whisper would stop punctuating, and every score of sentences would move."""
        texts = [clip.text for clip in clips]
        if bare := [at for at, text in enumerate(texts) if is_bare(text)]:
            whisper = Whisper(self.model, self.hardware)
        for some in (bare[at : at + 32] for at in range(0, len(bare), 32)):
            for samples, members in self.arranged([(clips[at].samples(), [at]) for at in some]):
                words = [word for at in members for word in texts[at].split()]
                [[reading]] = whisper.decode(
                    whisper.encode([samples]),
                    self.language.code,
                    1,
                    drafts=[f" {' '.join(words).lower()}"],
                    most=min(4 * len(words) + 10, MOST_TOKENS),
                )
                styled = iter(restyled(words, reading.text.split()))
                for at in members:
                    texts[at] = " ".join(next(styled) for _ in texts[at].split())
        found = [
            self.tokenizer(f" {text}", add_special_tokens=False, split_special_tokens=True).input_ids
            for text in texts
        ]
        for clip in (clip for clip, tokens in zip(clips, found, strict=True) if len(tokens) > self.room):
            raise UsageError(f"{clip.path}: its text is too long to be that of {LONGEST_SECONDS} s of speech")
        return found

    def arranged(self, examples: list[Example]) -> list[Example]:
        """The encoder costs the same for any window, so short clips may share one."""
        if not self.settings.pack:
            return examples
        windows: list[Example] = []
        for samples, tokens in sorted(examples, key=lambda example: -len(example[0])):
            for at, (held, said) in enumerate(windows):
                joined = np.concatenate([held, np.zeros(RATE // 4, np.float32), samples])
                if len(joined) <= LONGEST_SECONDS * RATE and len(said + tokens) <= self.room:
                    windows[at] = joined, said + tokens
                    break
            else:
                windows.append((samples, tokens))
        return windows

    def loss(self, examples: list[Example]) -> Any:
        """Summed over the tokens."""
        import torch

        longest = max(len(tokens) for _, tokens in examples)
        given = [self.opening + tokens + [self.end] * (longest - len(tokens)) for _, tokens in examples]
        wanted = [[*tokens, self.end] + [-100] * (longest - len(tokens)) for _, tokens in examples]
        mels = self.features([samples for samples, _ in examples], sampling_rate=RATE, return_tensors="pt")
        logits = self.network(
            self.hardware.tensor(mels.input_features),
            decoder_input_ids=self.hardware.tensor(given),
            use_cache=False,
        ).logits[:, len(self.opening) - 1 :]
        return torch.nn.functional.cross_entropy(
            logits.flatten(0, 1).float(), self.hardware.tensor(wanted).flatten(), reduction="sum"
        )

    def save(self, folder: Path) -> None:
        """LoRA's weights are merged in, so that the result is a plain Whisper."""
        for part in (
            self.lora.merge_and_unload() if self.lora else self.network,
            self.features,
            self.tokenizer,
        ):
            part.save_pretrained(folder)


class CtcLearner:
    def __init__(self, model: Model, hardware: Hardware, language: Language, settings: Settings) -> None:
        from transformers import AutoFeatureExtractor

        self.hardware, self.language = hardware, language
        self.features = AutoFeatureExtractor.from_pretrained(model.path())
        self.tokenizer, self.adapter = load_letters(model, language)
        # Most checkpoints lack the vector that masking needs.
        self.network = hardware.load(
            model, "AutoModelForCTC", mask_time_prob=0, mask_feature_prob=0, layerdrop=0
        )
        if self.adapter:
            self.network.load_adapter(self.adapter, use_safetensors=True)
        self.network.requires_grad_(settings.method == "full").freeze_feature_encoder()
        for weight in self._adapter_weights().values():
            weight.requires_grad_(True)
        # Padding changes what a model hears if it takes no mask.
        self.at_once = 8 if hardware.device == "cuda" and self.features.return_attention_mask else 1

    def _adapter_weights(self) -> dict[str, Any]:
        return {
            name: weight
            for name, weight in self.network.named_parameters()
            if ".adapter_layer." in name or name.startswith("lm_head.")
        }

    def targets(self, clips: list[Clip]) -> list[list[int]]:
        tokens = self.tokenizer.convert_ids_to_tokens(list(range(self.network.config.vocab_size)))
        letters = {token.lower(): at for at, token in enumerate(tokens) if token and len(token) == 1}
        letters[" "] = self.tokenizer.word_delimiter_token_id
        texts = [normalise(clip.text, self.language) + " " for clip in clips]
        return [[letters[letter] for letter in text if letter in letters] for text in texts]

    def arranged(self, examples: list[Example]) -> list[Example]:
        return sorted(examples, key=lambda example: -len(example[0]))

    def loss(self, examples: list[Example]) -> Any:
        import torch

        sounds, targets = zip(*examples, strict=True)
        inputs = self.features(list(sounds), sampling_rate=RATE, padding=True, return_tensors="pt")
        logits = self.network(**inputs.to(self.hardware.device)).logits
        return torch.nn.functional.ctc_loss(
            logits.float().log_softmax(-1).transpose(0, 1),
            self.hardware.tensor([token for tokens in targets for token in tokens]),
            self.network._get_feat_extract_output_lengths(torch.tensor(list(map(len, sounds)))),
            torch.tensor(list(map(len, targets))),
            blank=self.tokenizer.pad_token_id,
            reduction="sum",
            zero_infinity=True,
        )

    def save(self, folder: Path) -> None:
        from safetensors.torch import save_file

        for part in (self.network, self.features, self.tokenizer):
            part.save_pretrained(folder)
        if self.adapter:
            weights = {name: weight.detach().cpu() for name, weight in self._adapter_weights().items()}
            save_file(weights, folder / f"adapter.{self.adapter}.safetensors", {"format": "pt"})
