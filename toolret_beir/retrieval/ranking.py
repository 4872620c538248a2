"""What every first stage returns. Tools are numbered in id order, so ties fall to the id."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
Scores = NDArray[np.float64]


@dataclass(slots=True)
class Ranking:
    """The exact start of a query's full ranking."""

    tools: Numbers
    scores: Scores
    complete: bool
    """Whether a deeper search would find nothing more."""


class Ranker(Protocol):
    def search(self, queries: Numbers, depth: int) -> list[Ranking]:
        """About `depth` tools for each query: fewer where a tie at the end leaves the order unsure."""
        ...

    def score(self, query: int, tools: Numbers) -> Scores: ...


def top_tools(ranker: Ranker, queries: Numbers, count: int) -> list[Ranking]:
    """Exactly the first `count` tools of each query, or all that it has."""
    found: dict[int, Ranking] = {}
    pending, depth = queries, count + 8
    while len(pending):
        for query, ranking in zip(pending.tolist(), ranker.search(pending, depth), strict=True):
            if ranking.complete or len(ranking.tools) >= count:
                complete = ranking.complete and len(ranking.tools) <= count
                found[query] = Ranking(ranking.tools[:count].copy(), ranking.scores[:count].copy(), complete)
        pending = np.array([query for query in pending.tolist() if query not in found], dtype=np.int64)
        depth *= 4
    return [found[query] for query in queries.tolist()]
