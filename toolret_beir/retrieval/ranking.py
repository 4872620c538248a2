"""What every first stage returns. Tools are numbered in id order, so ties fall to the id."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
Scores = NDArray[np.float64]

TOLERANCE = 5e-6
"""Above the rounding error of a float32 dot product of unit vectors, and of our six decimals."""


@dataclass(slots=True)
class Ranking:
    """The exact start of a query's full ranking."""

    tools: Numbers
    scores: Scores
    complete: bool
    """Whether a deeper search would find nothing more."""
    ranks: Numbers | None = None
    """Each tool's rank, from 1, where tools above a ceiling are left out."""
    left_out: int = 0

    def listed_ranks(self) -> Sequence[int]:
        return range(1, len(self.tools) + 1) if self.ranks is None else self.ranks.tolist()


@dataclass(frozen=True, slots=True)
class Ceiling:
    score: float
    exempt: Sequence[int]
    """Tools to list whatever they score."""


class Ranker(Protocol):
    def search(self, queries: Numbers, depth: int) -> list[Ranking]:
        """About `depth` tools for each query: fewer where a tie at the end leaves the order unsure."""
        ...

    def search_below(self, queries: Numbers, ceilings: Sequence[Ceiling], depth: int) -> list[Ranking]:
        """As `search`, but tools above a query's ceiling may be left out, and do not count towards the depth."""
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


def highest(scores: Scores, count: int) -> Numbers:
    """The places of the `count` highest scores, best first. Ties go to the lower place."""
    places = np.arange(len(scores))
    if len(scores) > count:
        places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return places[np.argsort(-scores[places], kind="stable")][:count]
