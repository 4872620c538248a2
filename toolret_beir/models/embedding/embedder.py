"""The embedding path that mining, sampling and evaluation share."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np

from toolret_beir.core.errors import ToolretError, check_at_least, check_choice, require_extra
from toolret_beir.core.records import Query
from toolret_beir.models.embedding.cache import VectorCache, text_keys
from toolret_beir.models.embedding.local import BACKENDS, local_runtime
from toolret_beir.models.embedding.prompts import model_prompts
from toolret_beir.models.embedding.vectors import Runtime, Shard, Vectors
from toolret_beir.models.files import find_model
from toolret_beir.support.files import StrPath, cache_home, digest
from toolret_beir.support.progress import track

SHARD_TEXTS = 512

_SLOT = "{instruction}"


def check_embedding_options(max_length: int | None, backend: str) -> None:
    check_at_least("--max-length", max_length, 8)
    check_choice("--backend", backend, BACKENDS)


class Embedder:
    """Gives unit vectors, from the cache where it can. Use it as a context manager."""

    def __init__(
        self,
        model: StrPath,
        *,
        cache_dir: StrPath | None = None,
        max_length: int | None = None,
        query_prompt: str | None = None,
        document_prompt: str | None = None,
        trust_remote_code: bool = False,
        backend: str = "auto",
        scheduler: str | None = None,
    ) -> None:
        check_embedding_options(max_length, backend)
        if scheduler is not None:
            require_extra("distributed", "dask")
        self.model = find_model(model, trust_remote_code)
        own_query, own_document = model_prompts(self.model)
        self.query_prompt = own_query if query_prompt is None else query_prompt
        self.document_prompt = own_document if document_prompt is None else document_prompt
        self.embedded = self.cached = 0
        self._max_length, self._backend, self._scheduler = max_length, backend, scheduler
        self._cache_dir = cache_home() / "vectors" if cache_dir is None else Path(cache_dir).expanduser()
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def runtime(self) -> Runtime:
        if self._scheduler is None:
            return local_runtime(self.model, self._max_length, self._backend)
        from toolret_beir.models.embedding.cluster import ClusterRuntime

        cluster = ClusterRuntime(self._scheduler, self.model, self._max_length, self._backend)
        self._cleanup.callback(cluster.close)
        return cluster

    @cached_property
    def cache(self) -> VectorCache:
        return VectorCache(self._cache_dir / digest(self.model.fingerprint, self._max_length, self.runtime.precision))

    def record(self) -> dict[str, object]:
        prompts = {"query_prompt": self.query_prompt, "document_prompt": self.document_prompt}
        return self.model.record() | prompts | {"precision": self.runtime.precision}

    def embed_tools(self, texts: Sequence[str]) -> Vectors:
        return self._embed(texts, self.document_prompt, "document")

    def embed_queries(self, queries: Sequence[Query], instruction: bool = False) -> Vectors:
        if _SLOT in self.query_prompt:
            texts = [self.query_prompt.replace(_SLOT, q.instruction if instruction else "") + q.text for q in queries]
            return self._embed(texts, "", "query")
        return self._embed([query.model_input(instruction) for query in queries], self.query_prompt, "query")

    def _embed(self, texts: Sequence[str], prompt: str, role: Literal["query", "document"]) -> Vectors:
        keys = text_keys(texts, prompt, role)
        first_place: dict[bytes, int] = {}
        origins = np.array([first_place.setdefault(key, place) for place, key in enumerate(keys)], dtype=np.int64)
        missing = dict(first_place)
        result = np.empty((0, 0), dtype=np.float32)

        def fill(places: list[int], vectors: Vectors) -> None:
            nonlocal result
            if not len(result):
                result = np.empty((len(texts), vectors.shape[1]), dtype=np.float32)
            result[places] = vectors

        for places, vectors in self.cache.read(missing):
            fill(places, vectors)
        self.cached += len(first_place) - len(missing)

        if missing:
            # Texts of like length share a shard, which leaves little padding in its batches.
            order = sorted(missing.values(), key=lambda place: -len(texts[place]))
            groups = [order[start : start + SHARD_TEXTS] for start in range(0, len(order), SHARD_TEXTS)]
            shards = [Shard([texts[place] for place in group], prompt, role) for group in groups]
            effort = [sum(min(len(text), 1500) for text in shard.texts) + 1 for shard in shards]
            with track(f"Embedding {len(order):,} {'queries' if role == 'query' else 'tools'}", sum(effort)) as advance:
                for position, raw in self.runtime.embed(shards):
                    vectors = self._unit(raw, shards[position])
                    self.cache.write([keys[place] for place in groups[position]], vectors)
                    fill(groups[position], vectors)
                    self.embedded += len(vectors)
                    advance(effort[position])

        repeats = np.flatnonzero(origins != np.arange(len(origins)))
        result[repeats] = result[origins[repeats]]
        return result

    def _unit(self, vectors: Vectors, shard: Shard) -> Vectors:
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not np.isfinite(lengths).all():
            text = shard.texts[int(np.argmin(np.isfinite(lengths)))]
            raise ToolretError(
                f"{self.model.name} gave a vector that is not finite for {text[:80]!r}. "
                "Check its weights, or try --backend torch."
            )
        unit: Vectors = vectors / np.maximum(lengths, np.float32(1e-12))
        return unit
