"""The device, the threads and the precision that a model is loaded with."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from speechmarkers.actors.hub import Model
from speechmarkers.actors.memory import keep_freed
from speechmarkers.config import Config
from speechmarkers.errors import UsageError
from speechmarkers.languages import Language

if TYPE_CHECKING:
    import torch

_NOT_LEARNT = re.compile(r"masked_spec_embed|embed_positions|final_logits_bias")


@dataclass(frozen=True)
class Hardware:
    device: str
    threads: int
    exact: bool
    """Everything in float32."""
    bfloat16: bool
    """It is allowed, and fast here: without the instructions for it, it is slower than float32."""

    def load(self, model: Model, auto_class: str, half: bool = False, **settings: Any) -> Any:
        """A transformers model for inference, in bfloat16 if `half` allows and that is fast."""
        import torch
        import transformers

        dtype = torch.bfloat16 if half and self.bfloat16 else torch.float32
        network, report = getattr(transformers, auto_class).from_pretrained(
            model.path(), dtype=dtype, output_loading_info=True, **settings
        )
        # transformers would fill the gaps with random numbers, and every score would still look right.
        if missing := sorted(key for key in report["missing_keys"] if not _NOT_LEARNT.search(key)):
            raise UsageError(f"model {model.name} was not trained for this job: it has no {missing[0]}")
        return network.to(self.device).eval().requires_grad_(False)

    def load_speech_model(self, model: Model, auto_class: str, adapter: str | None = None) -> Any:
        """For a model whose encoder attends over a window of sound with no mask."""
        from speechmarkers.actors.cpu_kernels import ATTENTION, speed_up

        ours = self.bfloat16 and self.device == "cpu"
        network = self.load(
            model, auto_class, half=True, **{"attn_implementation": ATTENTION} if ours else {}
        )
        if adapter:
            network.load_adapter(adapter, use_safetensors=True)
            network.requires_grad_(False)
        if ours and network.config.model_type in ("wav2vec2", "whisper"):
            speed_up(network)
        return network

    def tensor(self, values: Any, dtype: "torch.dtype | None" = None) -> "torch.Tensor":
        import torch

        return torch.as_tensor(values).to(self.device, dtype)


def set_up(config: Config, threads: int | None = None) -> Hardware:
    import torch

    quieten()
    if threads := config.threads or threads:
        torch.set_num_threads(threads)
    if config.device == "cuda" and not torch.cuda.is_available():
        raise UsageError("the device is set to cuda, but torch finds no CUDA device")
    exact = config.precision == "float32"
    if config.device != "cpu" and torch.cuda.is_available():
        device, fast = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        device = "cpu"
        keep_freed()
        fast = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu._is_avx512_bf16_supported()
    return Hardware(device, torch.get_num_threads(), exact, fast and not exact)


def quieten() -> None:
    """Keeps transformers' notes and bars out of ours. What matters in them is checked in `Hardware.load`."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.set_tqdm_hook(lambda bar, args, settings: bar(*args, **settings | {"disable": True}))


def load_tokenizer(model: Model) -> Any:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(model.path())


def load_letters(model: Model, language: Language) -> tuple[Any, str | None]:
    """A CTC model's tokenizer. For MMS, which has an adapter for each language, also that one's name."""
    tokenizer = load_tokenizer(model)
    by_language = getattr(tokenizer, "vocab", {})
    if not isinstance(next(iter(by_language.values()), None), dict):
        return tokenizer, None
    if language.iso not in by_language:
        raise UsageError(f"model {model.name} has no adapter for {language.name}")
    model.fetch(f"adapter.{language.iso}.safetensors")
    tokenizer.set_target_lang(language.iso)
    return tokenizer, language.iso
