"""The corrector's LLM: on transformers, on vLLM, or behind an OpenAI-style server."""

import json
import os
import time
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from importlib.util import find_spec
from typing import Any, Protocol
from urllib.error import HTTPError

from speechmarkers import storage
from speechmarkers.actors import trees
from speechmarkers.actors.batching import Batches
from speechmarkers.actors.hardware import Hardware, load_tokenizer
from speechmarkers.actors.hub import Model
from speechmarkers.config import Corrector
from speechmarkers.errors import StorageDown, UsageError

Chat = list[dict[str, str]]


class Llm(Protocol):
    def replies(self, chats: list[Chat], most_tokens: int) -> list[str | None]:
        """At temperature 0. None for a request that failed."""

    def log_probs(self, texts: list[str]) -> list[float] | None:
        """None from a back end that can't tell them."""


def load_llm(model: Model, settings: Corrector, hardware: Callable[[], Hardware]) -> Llm:
    if settings.server:
        return Server(settings.server, model.name)
    if settings.backend == "vllm" or (
        settings.backend == "auto" and hardware().device == "cuda" and find_spec("vllm")
    ):
        return Vllm(model)
    return Transformers(model, hardware())


def _opened(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    """Each as the start of a document. What looks like a special token in it stays text."""
    first = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
    first = tokenizer.get_added_vocab().get("<|endoftext|>", tokenizer.bos_token_id or first)
    found = tokenizer(texts, add_special_tokens=False, split_special_tokens=True).input_ids
    return [[first, *tokens] for tokens in found]


class Transformers:
    def __init__(self, model: Model, hardware: Hardware) -> None:
        self.hardware, self.tokenizer = hardware, load_tokenizer(model)
        if not self.tokenizer.chat_template:
            raise UsageError(f"model {model.name} can't be the corrector: it has no chat template")
        self.tokenizer.padding_side = "left"
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.network = hardware.load(model, "AutoModelForCausalLM", hardware.half)
        self.batches = Batches(32 if hardware.device == "cuda" else 1)

    def replies(self, chats: list[Chat], most_tokens: int) -> list[str | None]:
        return self.batches.map(lambda batch: self._generate(batch, most_tokens), chats)

    def _generate(self, chats: list[Chat], most_tokens: int) -> list[str | None]:
        inputs = self.tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_dict=True, return_tensors="pt"
        ).to(self.hardware.device)
        # A reply mostly copies its request, so the request serves as a draft. That changes no token.
        drafts = {"prompt_lookup_num_tokens": 8} if len(chats) == 1 else {}
        written = self.network.generate(
            **inputs,
            **drafts,
            do_sample=False,
            repetition_penalty=1.0,
            max_new_tokens=most_tokens,
            pad_token_id=self.tokenizer.pad_token_id,
        )
        return self.tokenizer.batch_decode(written[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)

    def log_probs(self, texts: list[str]) -> list[float]:
        head = self.network.get_output_embeddings()
        return trees.log_probs(_opened(self.tokenizer, texts), self._read, head)

    def _read(self, tokens: list[list[int]], sees: Any) -> Any:
        import torch

        dtype = self.network.dtype
        return self.network.base_model(
            input_ids=self.hardware.tensor(tokens),
            position_ids=self.hardware.tensor(sees.sum(dim=-1) - 1),
            attention_mask=self.hardware.tensor(torch.where(sees, 0, torch.finfo(dtype).min)[None], dtype),
            use_cache=False,
        ).last_hidden_state


class Vllm:
    def __init__(self, model: Model) -> None:
        os.environ["VLLM_NO_USAGE_STATS"] = "1"
        if not find_spec("vllm"):
            raise UsageError("the corrector's back end is vllm: install speechmarkers[vllm]")
        from vllm import LLM

        # Whisper shares the GPU with it.
        self.engine = LLM(model.path(), max_model_len=4096, gpu_memory_utilization=0.6)
        self.tokenizer = load_tokenizer(model)

    def replies(self, chats: list[Chat], most_tokens: int) -> list[str | None]:
        from vllm import SamplingParams

        found = self.engine.chat(chats, SamplingParams(temperature=0, max_tokens=most_tokens), use_tqdm=False)
        return [one.outputs[0].text for one in found]

    def log_probs(self, texts: list[str]) -> list[float]:
        from vllm import SamplingParams

        sequences = _opened(self.tokenizer, texts)
        found = self.engine.generate(
            [{"prompt_token_ids": tokens} for tokens in sequences],
            SamplingParams(temperature=0, max_tokens=1, prompt_logprobs=0),
            use_tqdm=False,
        )
        return [
            sum(one.prompt_logprobs[at][tokens[at]].logprob for at in range(1, len(tokens)))
            for one, tokens in zip(found, sequences, strict=True)
        ]


class Server:
    def __init__(self, address: str, model: str) -> None:
        self.address, self.model = address.rstrip("/"), model
        # With no handler for proxies or redirects, the words go to the named host and nowhere else.
        self.opener = urllib.request.OpenerDirector()
        for handler in ("HTTPHandler", "HTTPSHandler", "HTTPDefaultErrorHandler", "HTTPErrorProcessor"):
            self.opener.add_handler(getattr(urllib.request, handler)())
        try:
            self._ask([{"role": "user", "content": "Hello."}], 1)
        except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
            raise UsageError(
                f"{address}: the corrector's server doesn't answer for {model}: {error}"
            ) from None

    def replies(self, chats: list[Chat], most_tokens: int) -> list[str | None]:
        return list(storage.at_once(lambda chat: self._reply(chat, most_tokens), chats, ahead=8))

    def log_probs(self, texts: list[str]) -> None:
        return None

    def _reply(self, chat: Chat, most_tokens: int) -> str | None:
        for wait in (0, 1, 4):
            time.sleep(wait)
            try:
                return self._ask(chat, most_tokens)
            except HTTPError as error:
                if error.code not in (429, 502, 503, 504):
                    return None
            except (ValueError, LookupError, TypeError):
                return None
            except (OSError, HTTPException):
                continue
        # Kept as finished work, an outage would pass for "nothing to correct" ever after.
        raise StorageDown(
            f"{self.address}: the corrector's server has stopped answering; "
            "finished work is kept, so run again to resume"
        )

    def _ask(self, chat: Chat, most_tokens: int) -> str | None:
        body = {"model": self.model, "messages": chat, "temperature": 0, "max_tokens": most_tokens}
        headers = {"Content-Type": "application/json"}
        if key := os.environ.get("SPEECHMARKERS_CORRECTOR_KEY"):
            headers["Authorization"] = f"Bearer {key}"
        request = urllib.request.Request(
            f"{self.address}/chat/completions", json.dumps(body).encode(), headers
        )
        with self.opener.open(request, timeout=600) as response:
            return json.load(response)["choices"][0]["message"].get("content")
