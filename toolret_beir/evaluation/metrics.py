"""Scores for each query, and the three ways to average them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from toolret_beir.core.records import Qrels, Query, positives, source_names

Scores = dict[str, list[float]]
"""Each query's value, by metric."""

_TREC_MEASURES = {"ndcg": "ndcg_cut", "recall": "recall", "precision": "P", "map": "map_cut"}


def score_queries(qrels: Qrels, orders: dict[str, list[str]], cutoffs: Sequence[int]) -> Scores:
    """Each metric's value for each query of `orders`, in its order. Every query must have a positive."""
    import pytrec_eval

    judged = {query_id: qrels[query_id] for query_id in orders}
    columns: Scores = {}
    for cutoff in cutoffs:
        # Scores made from ranks leave pytrec_eval no tie to break its own way.
        run = {q: {tool: float(-at) for at, tool in enumerate(order[:cutoff])} for q, order in orders.items() if order}
        measures = {f"{measure}.{cutoff}" for measure in _TREC_MEASURES.values()} | {"recip_rank"}
        found = pytrec_eval.RelevanceEvaluator(judged, measures).evaluate(run)
        keys = {name: f"{measure}_{cutoff}" for name, measure in _TREC_MEASURES.items()} | {"mrr": "recip_rank"}
        for name, key in keys.items():
            columns[f"{name}@{cutoff}"] = [found[query_id][key] if query_id in run else 0.0 for query_id in orders]
        columns[f"completeness@{cutoff}"] = [
            float(set(positives(judged[query_id])) <= set(order[:cutoff])) for query_id, order in orders.items()
        ]
    return columns


@dataclass(frozen=True)
class QueryGroups:
    """The task and the category of each query, which decide its weight in an average."""

    tasks: list[str]
    categories: list[str]

    @classmethod
    def of(cls, queries: Sequence[Query]) -> Self:
        """A query with no task counts under its source."""
        tasks = [query.metadata.get("task") or next(iter(source_names(query.metadata)), "all") for query in queries]
        return cls(list(map(str, tasks)), [str(query.metadata.get("category") or "all") for query in queries])

    def weights(self, average: str) -> list[float]:
        """Each query's share in the mean over queries, over tasks, or over categories of task means."""
        if average == "queries":
            return [1 / len(self.tasks)] * len(self.tasks)
        categories = self.categories if average == "categories" else [""] * len(self.tasks)
        cells = list(zip(categories, self.tasks, strict=True))
        queries_in = Counter(cells)
        tasks_in = Counter(category for category, _ in queries_in)
        return [1 / (queries_in[category, task] * tasks_in[category] * len(tasks_in)) for category, task in cells]

    def mean(self, scores: Scores, average: str) -> dict[str, float]:
        return _weighted(scores, self.weights(average))

    def mean_by_task(self, scores: Scores) -> dict[str, dict[str, float]]:
        sizes = sorted(Counter(self.tasks).items())
        return {task: _weighted(scores, [(other == task) / size for other in self.tasks]) for task, size in sizes}


def _weighted(scores: Scores, weights: Sequence[float]) -> dict[str, float]:
    return {metric: round(float(np.dot(values, weights)), 10) for metric, values in scores.items()}
