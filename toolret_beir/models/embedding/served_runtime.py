"""Embedding through an OpenAI-compatible server."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.files import StrPath, digest
from toolret_beir.core.progress import log
from toolret_beir.core.wording import counted
from toolret_beir.models.embedding.probes import PROBES, agree
from toolret_beir.models.embedding.vectors import Runtime, Shard, Vectors
from toolret_beir.models.endpoint import Endpoint, Refused, served_name, shown_url
from toolret_beir.models.files import ModelFiles
from toolret_beir.models.options import EndpointOptions

_SAME_MODEL = 0.98
"""Looser than for a cache, since a false alarm stops the run."""

_ROUTE = "embeddings"
_SHORTENING, _SHORTEST = 0.85, 16


@dataclass(frozen=True)
class ServedModel(ModelFiles):
    """Known by its name. If that is also a folder here, the prompts and the view in it are used."""

    name_on_server: str = ""
    address: str = ""
    is_fixed = False

    @classmethod
    def named(cls, model: StrPath, server: EndpointOptions) -> "ServedModel":
        name = os.fspath(model)
        return cls(served_name(name), Path(model), name_on_server=name, address=shown_url(server, _ROUTE))

    @property
    def cache_key(self) -> str:
        return digest("served", self.name_on_server, self.address)

    def network_config(self, name: str) -> Any:
        """The server cuts texts in its own way, whatever a folder here says."""
        return {}

    @cached_property
    def fingerprint(self) -> str:
        return digest("served", self.name)


class _Embedding(msgspec.Struct):
    embedding: list[float]
    index: int = 0  # Gemini leaves out a 0.


class _Reply(msgspec.Struct):
    data: list[_Embedding]


class ServedRuntime(Runtime):
    precision = "served"
    shard_texts = 31  # With the probe text that goes along, the most that TEI takes as it comes.

    def __init__(self, model: ServedModel, options: EndpointOptions) -> None:
        self.model, self.endpoint = model.name_on_server, Endpoint(options, _ROUTE)
        self._concurrency = options.concurrency
        self._stopping = threading.Event()
        self._shortened: list[int] = []
        self._first_answer: Vectors | None = None

    def embed(self, shards: Sequence[Shard]) -> Iterator[tuple[int, Vectors]]:
        """After a failure no request starts, and those under way are still yielded, since they are paid for."""
        failures = []
        self._stopping.clear()
        with ThreadPoolExecutor(self._concurrency) as pool:
            pending = {pool.submit(self._unless_stopping, shard): position for position, shard in enumerate(shards)}
            try:
                for future in as_completed(pending):
                    position = pending.pop(future)
                    if failure := future.exception():
                        failures.append(failure)
                    elif (vectors := future.result()) is not None:
                        yield position, vectors
            finally:
                self._stopping.set()
        if shortened := self._shortened:
            texts = counted(len(shortened), "text")
            log.warning(
                "The server refused %s as too long. They were cut, to %d characters or more.", texts, min(shortened)
            )
            self._shortened = []
        if failures:
            raise failures[0]

    def close(self) -> None:
        self.endpoint.close()

    def _unless_stopping(self, shard: Shard) -> Vectors | None:
        try:
            return None if self._stopping.is_set() else self._embed_with_probe(shard)
        except BaseException:
            self._stopping.set()
            raise

    def _embed_with_probe(self, shard: Shard) -> Vectors:
        """A server's model can change at any time, so every request holds one text whose vector is known."""
        texts = [shard.prompt + text or " " for text in shard.texts]  # Servers refuse an empty text.
        vectors = self._embed([*texts, PROBES.texts[0]])
        if self._first_answer is None:
            self._first_answer = vectors[-1]
        if not agree(self._first_answer, vectors[-1], _SAME_MODEL):
            raise ToolretError(
                f"{self.endpoint.shown_url} now gives another vector for the same text, so its model {self.model} has "
                "changed. Run again, or make a new Retriever."
            )
        return vectors[:-1]

    def _embed(self, texts: list[str]) -> Vectors:
        """A refusal does not say which text is at fault, so the batch is halved until it does."""
        try:
            return self._request(texts)
        except Refused as refusal:
            if len(texts) == 1:
                return self._embed_shortened(texts[0], refusal)
        return np.concatenate([self._embed(texts[: len(texts) // 2]), self._embed(texts[len(texts) // 2 :])])

    def _embed_shortened(self, text: str, refusal: Refused) -> Vectors:
        while len(text := text[: int(len(text) * _SHORTENING)]) >= _SHORTEST:
            try:
                vectors = self._request([text])
            except Refused:
                continue
            self._shortened.append(len(text))
            return vectors
        raise ToolretError(
            f"{self.endpoint.shown_url} refuses even a short text ({refusal}). Check that it embeds with {self.model}."
        )

    def _request(self, texts: list[str]) -> Vectors:
        body = self.endpoint.post({"model": self.model, "input": texts, "encoding_format": "float"})
        try:
            return _vectors_of(msgspec.json.decode(body, type=_Reply).data, len(texts))
        except ValueError as problem:
            raise ToolretError(
                f"{self.endpoint.shown_url} did not give one vector for each text ({problem}). Check --endpoint."
            ) from None


def _vectors_of(items: list[_Embedding], count: int) -> Vectors:
    items = sorted(items, key=lambda item: item.index)
    widths = {len(item.embedding) for item in items}
    if len(items) != count or len(widths) != 1 or 0 in widths:
        raise ValueError(f"{counted(len(items), 'vector')} for {counted(count, 'text')}, of lengths {sorted(widths)}")
    if [item.index for item in items] != list(range(count)):
        raise ValueError(f"their `index` does not run from 0 to {count - 1}")
    return np.array([item.embedding for item in items], dtype=np.float32)
