"""The language models that write: one behind an OpenAI-compatible endpoint, or a local one."""

import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.files import StrPath
from toolret_beir.core.ids import normal_text
from toolret_beir.core.literals import encodable
from toolret_beir.models.endpoint import Endpoint, Refused, served_name
from toolret_beir.models.files import ModelFiles, find_model
from toolret_beir.models.language_model import LanguageModel, Messages
from toolret_beir.models.options import EndpointOptions

_REASONING = re.compile(r"\A.*</think>", re.DOTALL)


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False

    @property
    def answer(self) -> str:
        """The text that follows any reasoning, on one line."""
        return normal_text(encodable(_REASONING.sub("", self.text)))

    @property
    def lines(self) -> list[str]:
        """Those that follow any reasoning, and that were written to their end."""
        text = encodable(_REASONING.sub("", self.text))
        lines = [] if "<think>" in text else text.split("\n")[: -1 if self.cut_off else None]
        return list(filter(None, map(normal_text, lines)))

    @property
    def is_empty(self) -> bool:
        """Whether it holds nothing, or only reasoning."""
        return not self.answer or "<think>" in self.answer


@dataclass(frozen=True)
class Decoding:
    max_tokens: int
    temperature: float


class Writer(Protocol):
    name: str
    """How the model is credited."""
    identity: str
    """What its replies are cached under."""
    concurrency: int
    is_paid: bool

    def write(self, messages: Messages, seed: int) -> Reply: ...


def open_writer(model: StrPath, options: EndpointOptions, decoding: Decoding, trust_remote_code: bool) -> Writer:
    if options.endpoint is None:
        return LocalWriter(find_model(model, trust_remote_code), decoding)
    return EndpointWriter(os.fspath(model), options, decoding)


class EndpointWriter:
    is_paid = True

    def __init__(self, model: str, options: EndpointOptions, decoding: Decoding) -> None:
        self.name, self.identity, self.concurrency = served_name(model), model, options.concurrency
        self.endpoint = Endpoint(options, "chat/completions")
        self.request = {"model": model, "max_tokens": decoding.max_tokens, "temperature": decoding.temperature}

    def write(self, messages: Messages, seed: int) -> Reply:
        request = self.request
        try:
            body = self.endpoint.post(request | {"messages": messages})
        except Refused as refusal:
            if (changed := _as_the_server_wants(request, refusal)) == request:
                raise
            self.request = changed
            return self.write(messages, seed)
        try:
            choice = json.loads(body)["choices"][0]
            text, ending = _text_of(choice["message"].get("content")), choice.get("finish_reason")
            return Reply("" if ending == "content_filter" else text, ending == "length")
        except (ValueError, LookupError, TypeError, AttributeError):
            url = self.endpoint.shown_url
            raise ToolretError(f"{url} did not answer with a chat completion. Check --endpoint.") from None


def _as_the_server_wants(request: dict[str, Any], refusal: Refused) -> dict[str, Any]:
    """Reasoning models take no temperature, and OpenAI's have another name for the limit."""
    changed = dict(request)
    if "max_tokens" in changed and refusal.mentions("max_completion_tokens"):
        changed["max_completion_tokens"] = changed.pop("max_tokens")
    if refusal.mentions("temperature"):
        changed.pop("temperature", None)
    return changed


def _text_of(content: Any) -> str:
    """Some servers give a list of parts, with the reasoning in parts of its own."""
    return content if isinstance(content, str) else "".join(p["text"] for p in content or () if p["type"] == "text")


class LocalWriter:
    is_paid = False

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
