"""The device, the threads and the precision that a model is loaded with."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from speechmarkers.actors.hub import Model
from speechmarkers.actors.memory import keep_freed, uncollected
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
    int8: bool = False
    """The same of products in 8-bit integers."""

    @property
    def half(self) -> str:
        return "bfloat16" if self.bfloat16 else "float32"

    @property
    def for_speech(self) -> str:
        """What a speech model is loaded in. On a GPU float16 is as fast as bfloat16, and rounds less."""
        return "float16" if self.device == "cuda" and not self.exact else "float32"

    def load(self, model: Model, auto_class: str, dtype: str = "float32", **settings: Any) -> Any:
        """A transformers model, for inference."""
        import transformers

        network, report = getattr(transformers, auto_class).from_pretrained(
            model.path(), dtype=dtype, output_loading_info=True, **settings
        )
        # transformers would fill the gaps with random numbers, and every score would still look right.
        if missing := sorted(key for key in report["missing_keys"] if not _NOT_LEARNT.search(key)):
            raise UsageError(f"model {model.name} was not trained for this job: it has no {missing[0]}")
        return network.to(self.device).eval().requires_grad_(False)

    def tensor(self, values: Any, dtype: "torch.dtype | None" = None) -> "torch.Tensor":
        import torch

        return torch.as_tensor(values).to(self.device, dtype)


@uncollected()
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
    int8 = device == "cpu" and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return Hardware(device, torch.get_num_threads(), exact, fast and not exact, int8 and not exact)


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
