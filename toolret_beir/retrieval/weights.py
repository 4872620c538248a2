"""Choosing a fusion's weight on held-out queries."""

from collections.abc import Callable

import numpy as np

from toolret_beir.core.records import Qrels
from toolret_beir.retrieval.metrics import score_queries
from toolret_beir.retrieval.runs import Found

# Short of 1, where a request that shares no word with any tool would get them in no order.
_WEIGHTS = [step / 20 for step in range(20)]


def choose_weight(orders_at: Callable[[float], dict[str, Found]], qrels: Qrels, usual: float) -> float:
    """The weight with the best nDCG@10, if it beats the usual one by more than a standard error."""

    def scores_at(weight: float) -> list[float]:
        return score_queries(qrels, orders_at(weight), [10])["ndcg@10"]

    if len(qrels) < 2:
        return usual
    to_beat = np.array(scores_at(usual))
    gains = {weight: scores_at(weight) - to_beat for weight in _WEIGHTS}
    best = max(gains, key=lambda weight: (gains[weight].mean().round(9), -abs(weight - usual)))
    error = gains[best].std(ddof=1) / np.sqrt(len(qrels))
    # A gain on a single query equals its own error, but for rounding.
    return best if gains[best].mean() > error + 1e-9 else usual
