"""The embedding path that mining, sampling and evaluation share."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np

from toolret_beir.core.files import StrPath, digest
from toolret_beir.core.private_text import hidden
from toolret_beir.core.progress import track
from toolret_beir.core.records import Query
from toolret_beir.core.wording import counted
from toolret_beir.dataset.manifest import EmbedderRecord
from toolret_beir.models.cache_entries import mark_used, vectors_home
from toolret_beir.models.embedding.choosing import find_embedder, open_runtime
from toolret_beir.models.embedding.local import RuntimeRequest
from toolret_beir.models.embedding.probes import PROBES, BrokenModel, agree, check_answers, unrelated_cosine
from toolret_beir.models.embedding.prompts import model_prompts, queries_as_read, require_known_prompts
from toolret_beir.models.embedding.vector_cache import VectorCache, text_keys
from toolret_beir.models.embedding.vectors import Role, Runtime, Shard, Vectors
from toolret_beir.models.files import ModelFiles
from toolret_beir.models.lengths import length_to_set, own_length
from toolret_beir.models.options import ModelOptions

_FEW_TEXTS = 500


class Embedder:
    """Gives unit vectors, from the cache where it can. Use it as a context manager."""

    def __init__(
        self,
        model: StrPath | ModelFiles,
        options: ModelOptions | None = None,
        *,
        texts: int | None = None,
        may_quantise: bool = False,
    ) -> None:
        """`texts` is the size of the job, if that is known."""
        self.options = options = options or ModelOptions()
        is_small = texts is not None and texts < _FEW_TEXTS
        self.model = model if isinstance(model, ModelFiles) else find_embedder(model, options)
        if options.query_prompt is None:
            require_known_prompts(self.model)
        length = length_to_set(self.model, options.max_length)
        self._request = RuntimeRequest(length, options.backend, options.precision, may_quantise, is_small)
        self._cleanup = ExitStack()
        own_query, own_document = model_prompts(self.model)
        self.query_prompt = own_query if options.query_prompt is None else options.query_prompt
        self.document_prompt = own_document if options.document_prompt is None else options.document_prompt
        self.embedded = self.cached = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def runtime(self) -> Runtime:
        return self._cleanup.enter_context(closing(open_runtime(self.model, self.options, self._request)))

    @cached_property
    def answers(self) -> Vectors:
        """The model's vectors for the probe texts. Asking for them loads it, and refuses one that is broken."""
        [(_, vectors)] = self.runtime.embed([PROBES])
        check_answers(unit := self._unit(vectors, PROBES), self.model.name)
        return unit

    @cached_property
    def cache(self) -> VectorCache:
        """The one that a model with the same answers filled. Files that passed once need not be asked again."""
        key = digest(self.model.cache_key, self._request.max_length, self.runtime.precision)
        must_ask = not self.model.is_fixed or "answers" in vars(self)
        for generation in count():
            cache = VectorCache(vectors_home(self.options.cache_dir) / (digest(key, generation) if generation else key))
            if (stored := cache.answers()) is None:
                cache.keep_answers(self.answers)
                break
            if not must_ask or agree(stored, self.answers):
                break
        mark_used(cache.folder, self.model)
        return cache

    @cached_property
    def unrelated_cosine(self) -> float:
        """What the model gives a request and a tool that have nothing in common: about 0 for MiniLM, 0.75 for e5."""
        stored = self.cache.answers()
        return unrelated_cosine(self.answers if stored is None else stored)

    def load(self) -> None:
        """Load the model now, and not at the first text that is missing from the cache."""
        self.answers  # noqa: B018

    @property
    def max_length(self) -> int | None:
        return self._request.max_length or own_length(self.model)

    def record(self) -> EmbedderRecord:
        prompts = self.query_prompt, self.document_prompt
        return EmbedderRecord(
            self.model.name, self.model.revision, self.model.fingerprint, *prompts, self.runtime.precision
        )

    def embed_tools(self, texts: Sequence[str]) -> Vectors:
        return self._embed(texts, self.document_prompt, "document")

    def embed_queries(self, queries: Sequence[Query], instruction: bool = False) -> Vectors:
        prompt, texts = queries_as_read(queries, self.query_prompt, instruction)
        return self._embed(texts, prompt, "query")

    def embed_requests(self, queries: Sequence[Query], instruction: bool = False) -> Vectors:
        """A few queries, past the cache: looking there takes longer than embedding them, and it would leave a file."""
        prompt, texts = queries_as_read(queries, self.query_prompt, instruction)
        shard = Shard(texts, prompt, "query")
        [(_, vectors)] = self.runtime.embed([shard])
        return self._unit(vectors, shard)

    def _embed(self, texts: Sequence[str], prompt: str, role: Role) -> Vectors:
        keys = text_keys(texts, prompt, role)
        first_row: dict[bytes, int] = {}
        source_rows = np.array([first_row.setdefault(key, row) for row, key in enumerate(keys)], dtype=np.int64)

        result = np.empty((0, 0), dtype=np.float32)
        for rows, vectors in self._cached_then_new(texts, first_row, prompt, role):
            if not len(result):
                result = np.empty((len(texts), vectors.shape[1]), dtype=np.float32)
            result[rows] = vectors
        repeats = np.flatnonzero(source_rows != np.arange(len(texts)))
        result[repeats] = result[source_rows[repeats]]
        return result

    def _cached_then_new(
        self, texts: Sequence[str], wanted: dict[bytes, int], prompt: str, role: Role
    ) -> Iterator[tuple[list[int], Vectors]]:
        """Batches of rows and their vectors. `wanted` gives the row of each distinct key."""
        missing = dict(wanted)
        yield from self.cache.read(missing)
        self.cached += len(wanted) - len(missing)
        if not missing:
            return
        # Texts of like length share a shard, which leaves little padding in its batches.
        keys = sorted(missing, key=lambda key: -len(texts[missing[key]]))
        size = self.runtime.shard_texts
        groups = [keys[start : start + size] for start in range(0, len(keys), size)]
        shards = [Shard([texts[missing[key]] for key in group], prompt, role) for group in groups]
        effort = [sum(min(len(text), 1500) for text in shard.texts) + 1 for shard in shards]
        with track(f"Embedding {counted(len(keys), 'query' if role == 'query' else 'tool')}", sum(effort)) as advance:
            for position, raw in self.runtime.embed(shards):
                vectors = self._unit(raw, shards[position])
                self.cache.write(groups[position], vectors)
                self.embedded += len(vectors)
                yield [missing[key] for key in groups[position]], vectors
                advance(effort[position])

    def _unit(self, vectors: Vectors, shard: Shard) -> Vectors:
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not np.isfinite(lengths).all():
            text = shard.texts[int(np.argmin(np.isfinite(lengths)))]
            raise BrokenModel(
                f"{self.model.name} gave a vector that is not finite for {text[:80]!r}. "
                "Check its weights, or try --backend torch."
            )
        # A model with no token of its own for the start of a text has nothing to say of a blank one.
        if texts := [shard.texts[at] for at in np.flatnonzero(lengths == 0) if any(map(str.isalnum, shard.texts[at]))]:
            raise BrokenModel(
                f"{self.model.name} gave a vector of zeros for {hidden(texts[0])[:80]!r}, so any score would be false. "
                "Check the model or the server."
            )
        unit: Vectors = vectors / np.maximum(lengths, np.float32(1e-12))
        return unit
