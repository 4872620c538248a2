"""Reordering the top of a first stage's lists."""

import math
from collections.abc import Callable

from toolret_beir.core.errors import ToolretError
from toolret_beir.retrieval.fusion import fuse
from toolret_beir.retrieval.rerankers import Reranker
from toolret_beir.support.progress import track


def rerank(
    orders: dict[str, list[str]],
    reranker: Reranker,
    queries: dict[str, str],
    tool_text: Callable[[str], str],
    top_k: int,
    fused: bool = False,
) -> dict[str, list[str]]:
    """Ties keep the first stage's order, and what lies below `top_k` stays where it was."""
    reranked = {}
    with track("Reranking", len(orders)) as advance:
        for query_id, order in orders.items():
            head = order[:top_k]
            documents = [tool_text(tool_id) for tool_id in head]
            scores = list(map(float, reranker.score(queries[query_id], documents))) if head else []
            if len(scores) != len(head) or any(map(math.isnan, scores)):
                raise ToolretError(
                    f"For {query_id} the reranker gave {len(scores)} scores for {len(head)} candidates, or a NaN. "
                    "Its `score` must return one number for each."
                )
            places = sorted(range(len(head)), key=lambda place: -scores[place])
            if fused:
                places = list(fuse(range(len(head)), places))
            reranked[query_id] = [head[place] for place in places] + order[top_k:]
            advance(1)
    return reranked
