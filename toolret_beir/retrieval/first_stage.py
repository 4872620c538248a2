"""BM25, a dense model, or their fusion, over one corpus."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from msgspec import structs

from toolret_beir.core.progress import counting, track
from toolret_beir.core.records import Qrels, Query
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.views import render_tool
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.models.embedding.vectors import Vectors
from toolret_beir.models.files import choose_view
from toolret_beir.retrieval.dense import DenseRanker
from toolret_beir.retrieval.fusion import FUSION_DEPTH, Scored, fuse_heads
from toolret_beir.retrieval.lexical import LexicalIndex, LexicalRanker
from toolret_beir.retrieval.ranking import Ranker, top_tools
from toolret_beir.retrieval.runs import Found, Run, RunSettings
from toolret_beir.retrieval.tokenizers import Tokenizer, tokenizer_name
from toolret_beir.retrieval.weights import choose_weight

USUAL_BM25_WEIGHT = 0.3

_QUERIES_PER_BATCH = 1024


class FirstStage:
    def __init__(
        self, dataset: Dataset, embedder: Embedder | None, tokenizer: Tokenizer | None, view: str | None
    ) -> None:
        """It searches with the embedder, with BM25 over the tokenizer's words, or with both."""
        self.view = choose_view(view, embedder.model if embedder else None, "raw")
        self._tool_ids = sorted(dataset.tools, reverse=True)  # The order in which `Run` breaks ties.
        texts = [render_tool(dataset.tools[tool_id], self.view) for tool_id in self._tool_ids]
        self._embedder, self._vectors = embedder, embedder.embed_tools(texts) if embedder else None
        self._index = LexicalIndex(texts, tokenizer) if tokenizer else None
        self.is_hybrid = bool(embedder and tokenizer)
        self.weight = USUAL_BM25_WEIGHT
        """BM25's share of a hybrid score."""

    def settings(self) -> RunSettings:
        names = [self._embedder.model.name] if self._embedder else []
        settings = RunSettings(" + ".join(names + ["bm25"] * bool(self._index)), self.view)
        if embedder := self._embedder:
            settings.model = structs.asdict(embedder.record()) | {"max_length": embedder.max_length}
        if self._index:
            settings.tokenizer = tokenizer_name(self._index.tokenizer)
        if self.is_hybrid:
            settings.fusion, settings.bm25_weight = "score", self.weight
        return settings

    def run(self, queries: Sequence[Query], depth: int, instruction: bool) -> Run:
        lists = self._lists(self._rankers(queries, instruction), len(queries), depth)
        run = Run({}, structs.replace(self.settings(), instruction=instruction, depth=depth))
        with track("Searching", len(queries)) as advance:
            for query, by_ranker in zip(queries, counting(lists, advance), strict=True):
                run.scores[query.id] = self._best(by_ranker, depth, self.weight)
        return run

    def search(self, query: Query, depth: int, instruction: bool) -> Found:
        """What `run` finds for one query, with no cache and no progress bar."""
        vectors = self._embedder.embed_request(query, instruction) if self._embedder else None
        [by_ranker] = self._lists(self._rankers([query], instruction, vectors), 1, depth)
        return self._best(by_ranker, depth, self.weight)

    def best_weight(self, queries: Sequence[Query], qrels: Qrels, instruction: bool) -> float:
        lists = list(self._lists(self._rankers(queries, instruction), len(queries), FUSION_DEPTH))

        def orders_at(weight: float) -> dict[str, Found]:
            return {query.id: self._best(both, 10, weight) for query, both in zip(queries, lists, strict=True)}

        return choose_weight(orders_at, qrels, USUAL_BM25_WEIGHT)

    def _rankers(self, queries: Sequence[Query], instruction: bool, vectors: Vectors | None = None) -> list[Ranker]:
        rankers: list[Ranker] = []
        if self._embedder and self._vectors is not None:
            vectors = self._embedder.embed_queries(queries, instruction) if vectors is None else vectors
            rankers.append(DenseRanker(self._vectors, vectors))
        if self._index:
            rankers.append(LexicalRanker(self._index, [query.model_input(instruction) for query in queries]))
        return rankers

    def _lists(self, rankers: list[Ranker], queries: int, depth: int) -> Iterator[list[Scored]]:
        """For each query, what each ranker finds."""
        reach = max(depth, FUSION_DEPTH) if self.is_hybrid else depth
        for start in range(0, queries, _QUERIES_PER_BATCH):
            numbers = np.arange(start, min(start + _QUERIES_PER_BATCH, queries))
            for rankings in zip(*(top_tools(ranker, numbers, reach) for ranker in rankers), strict=True):
                yield [dict(zip(found.tools.tolist(), found.scores.tolist(), strict=True)) for found in rankings]

    def _best(self, by_ranker: list[Scored], depth: int, weight: float) -> Found:
        scored = fuse_heads(by_ranker[0], by_ranker[1], weight) if self.is_hybrid else by_ranker[0]
        return {self._tool_ids[tool]: score for tool, score in islice(scored.items(), depth)}
