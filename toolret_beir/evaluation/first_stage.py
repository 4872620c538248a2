"""Running BM25, a dense model, or their fusion."""

from itertools import islice
from typing import Any

import numpy as np

from toolret_beir.core.records import Query
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.views import render_tool
from toolret_beir.evaluation.runs import Run
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.models.files import choose_view
from toolret_beir.retrieval.dense import DenseRanker
from toolret_beir.retrieval.fusion import FUSION_DEPTH, fuse
from toolret_beir.retrieval.lexical import LexicalRanker
from toolret_beir.retrieval.ranking import Ranker, Ranking, top_tools
from toolret_beir.retrieval.tokenizers import Tokenizer, tokenizer_name
from toolret_beir.support.progress import track

_QUERIES_PER_BATCH = 1024


def retrieve(
    dataset: Dataset,
    queries: list[Query],
    depth: int,
    *,
    embedder: Embedder | None = None,
    tokenizer: Tokenizer | None = None,
    view: str | None = None,
    instruction: bool = False,
) -> Run:
    """Search with the embedder, with BM25 over the tokenizer's words, or with both."""
    view = choose_view(view, embedder.model if embedder else None, "raw")
    tool_ids = sorted(dataset.tools, reverse=True)  # The order in which `Run` breaks ties.
    texts = [render_tool(dataset.tools[tool_id], view) for tool_id in tool_ids]
    rankers: dict[str, Ranker] = {}
    settings: dict[str, Any] = {"view": view, "instruction": instruction, "depth": depth}
    if embedder is not None:
        tool_vectors, query_vectors = embedder.embed_tools(texts), embedder.embed_queries(queries, instruction)
        rankers[embedder.model.name] = DenseRanker(tool_vectors, query_vectors)
        settings["model"] = embedder.record() | {"max_length": embedder.max_length}
    if tokenizer is not None:
        rankers["bm25"] = LexicalRanker(texts, [query.model_input(instruction) for query in queries], tokenizer)
        settings["tokenizer"] = tokenizer_name(tokenizer)

    run = Run({}, {"retriever": " + ".join(rankers)} | settings)
    reach = depth if len(rankers) == 1 else max(depth, FUSION_DEPTH)
    with track("Searching", len(queries)) as advance:
        for start in range(0, len(queries), _QUERIES_PER_BATCH):
            numbers = np.arange(start, min(start + _QUERIES_PER_BATCH, len(queries)))
            by_ranker = [top_tools(ranker, numbers, reach) for ranker in rankers.values()]
            for number, *rankings in zip(numbers, *by_ranker, strict=True):
                best = islice(_combined(rankings).items(), depth)
                run.scores[queries[number].id] = {tool_ids[tool]: score for tool, score in best}
            advance(len(numbers))
    return run


def _combined(rankings: list[Ranking]) -> dict[int, float]:
    if len(rankings) > 1:
        return fuse(*(ranking.tools.tolist() for ranking in rankings))
    return dict(zip(rankings[0].tools.tolist(), rankings[0].scores.tolist(), strict=True))
