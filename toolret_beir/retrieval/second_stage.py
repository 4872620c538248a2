"""Reordering the top of a first stage's lists."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from msgspec import UNSET, Struct, UnsetType, structs

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.progress import counting, track
from toolret_beir.core.records import Qrels
from toolret_beir.core.wording import clipped
from toolret_beir.dataset.manifest import ModelRecord
from toolret_beir.retrieval.fusion import best_first, followed_by, fuse
from toolret_beir.retrieval.rerankers import Reranker
from toolret_beir.retrieval.runs import Found, Run
from toolret_beir.retrieval.weights import choose_weight

USUAL_RERANKER_WEIGHT = 0.5


class RerankerSettings(Struct, omit_defaults=True):
    view: str
    instruction: bool
    fuse: bool
    kind: str | None = None
    model: ModelRecord | None = None
    max_length: int | UnsetType | None = UNSET
    fusion: str | None = None
    weight: float | None = None


@dataclass
class SecondStage:
    reranker: Reranker
    tool_text: Callable[[str], str]
    top_k: int
    described: RerankerSettings
    weight: float = USUAL_RERANKER_WEIGHT
    """The reranker's share of a fused score."""

    def settings(self) -> RerankerSettings:
        return (
            structs.replace(self.described, fusion="score", weight=self.weight)
            if self.described.fuse
            else self.described
        )

    def run(self, first: Run, queries: dict[str, str]) -> dict[str, Found]:
        """`queries` gives the text of each id."""
        with track("Reranking", len(queries)) as advance:
            return {i: self.rerank(queries[i], first.found(i)) for i in counting(queries, advance)}

    def rerank(self, query: str, found: Found) -> Found:
        return self._reordered(found, self._scores(query, found), self.weight)

    def best_weight(self, first: Run, queries: dict[str, str], qrels: Qrels) -> float:
        found = {i: first.found(i) for i in queries}
        with track("Reranking dev queries, to choose --reranker-weight", len(queries)) as advance:
            scores = {i: self._scores(queries[i], found[i]) for i in counting(queries, advance)}

        def orders_at(weight: float) -> dict[str, Found]:
            return {i: self._reordered(found[i], scores[i], weight) for i in queries}

        return choose_weight(orders_at, qrels, USUAL_RERANKER_WEIGHT)

    def _scores(self, query: str, found: Found) -> list[float]:
        documents = list(map(self.tool_text, islice(found, self.top_k)))
        scores = np.array(list(map(float, self.reranker.score(query, documents))) if documents else [])
        if len(scores) != len(documents) or np.isnan(scores).any():
            raise ToolretError(
                f"For {clipped(query, 50)!r} the reranker gave {len(scores)} scores for {len(documents)} candidates, "
                "or a NaN. Its `score` must return one number for each."
            )
        # An infinite score would swamp a mean, so it comes just beyond the others.
        finite = scores[np.isfinite(scores)]
        return list(np.clip(scores, finite.min(initial=0) - 1, finite.max(initial=0) + 1).tolist())

    def _reordered(self, found: Found, scores: list[float], weight: float) -> Found:
        """Ties keep the first stage's order, and what lies below `top_k` keeps its place."""
        head, tools = best_first(dict(enumerate(scores))), list(found)
        if self.described.fuse and head:
            head = fuse(dict(enumerate(islice(found.values(), self.top_k))), head, weight)
        return {tools[place]: score for place, score in followed_by(head, range(len(head), len(tools))).items()}
