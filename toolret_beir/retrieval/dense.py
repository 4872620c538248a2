"""Exact cosine search."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from toolret_beir.models.embedding.vectors import Vectors
from toolret_beir.retrieval.ceilings import ranking_below
from toolret_beir.retrieval.neighbours import SCORES_PER_BLOCK, nearest
from toolret_beir.retrieval.ranking import TOLERANCE, Ceiling, Numbers, Ranking, Scores

_VECTORS_PER_GATHER = 512


class DenseRanker:
    def __init__(self, tool_vectors: Vectors, query_vectors: Vectors) -> None:
        self.tools, self.queries = tool_vectors, query_vectors

    def search(self, queries: Numbers, depth: int) -> list[Ranking]:
        # Asking for more than there are would make FAISS pad with -1.
        depth = min(depth, len(self.tools))
        vectors = self.queries[queries]
        rough, tools = nearest(vectors, self.tools, depth)

        # BLAS rounds differently with the shape of a batch. Scoring each pair alone gives the same bytes every time.
        step = max(1, _VECTORS_PER_GATHER // depth)
        parts = range(0, len(queries), step)
        scores = np.concatenate([self._cosines(vectors[at : at + step], tools[at : at + step]) for at in parts])
        order = np.lexsort((tools, -scores))
        tools, scores = np.take_along_axis(tools, order, 1), np.take_along_axis(scores, order, 1)

        complete = depth == len(self.tools)
        sure = (scores > (-np.inf if complete else rough[:, -1:] + TOLERANCE)).sum(1).tolist()
        return [Ranking(tools[row, :count], scores[row, :count], complete) for row, count in enumerate(sure)]

    def search_below(self, queries: Numbers, ceilings: Sequence[Ceiling], depth: int) -> list[Ranking]:
        # FAISS can only search from the top, and a ceiling may lie half way down the corpus.
        rankings, step = [], max(1, SCORES_PER_BLOCK // len(self.tools))
        for start in range(0, len(queries), step):
            block = queries[start : start + step]
            for query, rough, ceiling in zip(block, self.queries[block] @ self.tools.T, ceilings[start:], strict=False):
                rankings.append(ranking_below(rough, partial(self.score, query), ceiling, depth))
        return rankings

    def score(self, query: int, tools: Numbers) -> Scores:
        scores: Scores = self._cosines(self.queries[query : query + 1], tools[None])[0]
        return scores

    def _cosines(self, vectors: Vectors, tools: Numbers) -> Scores:
        scores: Scores = np.einsum("qkd,qd->qk", self.tools[tools], vectors).astype(np.float64).round(6)
        return scores
