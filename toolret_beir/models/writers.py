"""The language models that write: one behind an OpenAI-compatible endpoint, or a local one."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from toolret_beir.core.errors import ToolretError, first_line
from toolret_beir.core.ids import normal_text
from toolret_beir.core.literals import encodable
from toolret_beir.models.files import ModelFiles, find_model
from toolret_beir.models.language_model import LanguageModel, Messages
from toolret_beir.models.options import EndpointOptions
from toolret_beir.support.files import StrPath

_SECONDS_FOR_A_REPLY = 120.0
_REASONING = re.compile(r"\A.*</think>", re.DOTALL)


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False

    @property
    def answer(self) -> str:
        """The text that follows any reasoning, on one line."""
        return normal_text(encodable(_REASONING.sub("", self.text)))


@dataclass(frozen=True)
class Decoding:
    max_tokens: int
    temperature: float


class Refused(Exception):
    """This one prompt was refused; others may succeed."""


class Writer(Protocol):
    name: str
    """How the model is credited."""
    identity: str
    """What its replies are cached under."""
    concurrency: int

    def write(self, messages: Messages, seed: int) -> Reply: ...


def open_writer(model: StrPath, options: EndpointOptions, decoding: Decoding, trust_remote_code: bool) -> Writer:
    if options.endpoint is None:
        return LocalWriter(find_model(model, trust_remote_code), decoding)
    return EndpointWriter(os.fspath(model), options, decoding)


class EndpointWriter:
    def __init__(self, model: str, options: EndpointOptions, decoding: Decoding) -> None:
        import httpx2

        # Some servers know a model by its path, which has no place in a published manifest.
        self.name = Path(model).name if Path(model).is_absolute() else model
        self.identity, self.concurrency = model, options.concurrency
        self.url = str(options.endpoint).rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self.shown_url = str(httpx2.URL(self.url).copy_with(userinfo=b""))
        self.key_variable, self.key = options.api_key_env, os.environ.get(options.api_key_env, "").strip()
        self.request = {"model": model, "max_tokens": decoding.max_tokens, "temperature": decoding.temperature}
        self.client = httpx2.Client(
            headers={"Authorization": f"Bearer {self.key}"} if self.key else {},
            timeout=_SECONDS_FOR_A_REPLY,
            limits=httpx2.Limits(max_connections=options.concurrency),
        )

    def write(self, messages: Messages, seed: int) -> Reply:
        import httpx2

        from toolret_beir.support.retrying import retried

        try:
            response = retried(lambda: self._post(messages))
        except httpx2.HTTPStatusError as error:
            status, said = error.response.status_code, self._without_key(" ".join(error.response.text.split()))[:200]
            if status in (400, 413, 422):
                raise Refused(f"HTTP {status}: {said}") from None
            advice = (
                f"Check the key in {self.key_variable}"
                if status in (401, 403)
                else "Check --endpoint and the model's name"
            )
            raise ToolretError(f"{self.shown_url} answered HTTP {status} ({said}). {advice}, then run again.") from None
        except httpx2.HTTPError as error:
            raise ToolretError(
                f"{self.shown_url} did not answer ({self._without_key(first_line(error))}). Check --endpoint."
            ) from None
        try:
            choice = response.json()["choices"][0]
            return Reply(choice["message"].get("content") or "", choice.get("finish_reason") == "length")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ToolretError(f"{self.shown_url} did not answer with a chat completion. Check --endpoint.") from None

    def _post(self, messages: Messages) -> Any:
        request = self.request
        response = self.client.post(self.url, json=request | {"messages": messages})
        if response.status_code == 400 and "max_tokens" in request and "max_completion_tokens" in response.text:
            # OpenAI's reasoning models renamed the limit, and take no temperature.
            self.request = {"model": request["model"], "max_completion_tokens": request["max_tokens"]}
            return self._post(messages)
        return response.raise_for_status()

    def _without_key(self, text: str) -> str:
        return text.replace(self.key, "...") if self.key else text


class LocalWriter:
    def __init__(self, files: ModelFiles, decoding: Decoding) -> None:
        self.files, self.max_tokens, self.temperature = files, decoding.max_tokens, decoding.temperature
        self.name, self.identity, self.concurrency = files.name, files.fingerprint, 1

    @cached_property
    def model(self) -> LanguageModel:
        return LanguageModel(self.files)

    def write(self, messages: Messages, seed: int) -> Reply:
        import torch

        network, prompt = self.model.network, self.model.tokens(self.model.chat_text(messages))
        if len(prompt) + self.max_tokens > self.model.context_length:
            raise Refused(f"the prompt has {len(prompt)} tokens, too many for the model")
        tokens = torch.tensor([prompt], device=network.device)
        torch.manual_seed(seed)
        written = network.generate(
            tokens,
            attention_mask=torch.ones_like(tokens),
            max_new_tokens=self.max_tokens,
            do_sample=self.temperature > 0,
            temperature=self.temperature or None,
            pad_token_id=self.model.tokenizer.eos_token_id,
        )[0, len(prompt) :].tolist()
        return Reply(self.model.text(written), len(written) >= self.max_tokens)
