"""The part of a ranking that lies below a score, found without sorting what lies above it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toolret_beir.retrieval.ranking import TOLERANCE, Ceiling, Numbers, Ranking, Scores

RoughScores = NDArray[np.floating[Any]]
"""Every tool's score to within `TOLERANCE`, or minus infinity for a tool that is not ranked."""


def ranking_below(rough: RoughScores, exact: Callable[[Numbers], Scores], ceiling: Ceiling, depth: int) -> Ranking:
    above = rough > ceiling.score + TOLERANCE
    tools = np.flatnonzero(~above & (rough > -np.inf))
    complete, floor = len(tools) <= depth, -np.inf
    if not complete:
        remaining = rough[tools]
        floor = np.partition(remaining, -depth)[-depth]
        tools = tools[remaining >= floor]

    scores = exact(tools)
    order = np.lexsort((tools, -scores))
    order = order[scores[order] > floor + TOLERANCE]
    higher = int(np.count_nonzero(above))
    ranks = higher + np.arange(1, len(order) + 1)

    exempt = sorted((_rank_of(tool, rough, exact), tool) for tool in ceiling.exempt if above[tool])
    exempt_ranks, exempt_tools = np.array(exempt, dtype=np.int64).reshape(-1, 2).T
    return Ranking(
        np.concatenate([exempt_tools, tools[order]]),
        np.concatenate([exact(exempt_tools), scores[order]]),
        complete,
        np.concatenate([exempt_ranks, ranks]),
        left_out=higher - len(exempt),
    )


def _rank_of(tool: int, rough: RoughScores, exact: Callable[[Numbers], Scores]) -> int:
    ahead = rough > rough[tool] + 2 * TOLERANCE
    close = np.flatnonzero(~ahead & (rough >= rough[tool] - 2 * TOLERANCE))
    in_order: list[int] = close[np.lexsort((close, -exact(close)))].tolist()
    return int(np.count_nonzero(ahead)) + in_order.index(tool) + 1
