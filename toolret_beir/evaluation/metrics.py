"""Scores for each query, and the three ways to average them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from toolret_beir.core.records import Qrels, Query, positives, source_names

AVERAGES = ("queries", "tasks", "categories")

_TREC_MEASURES = {"ndcg": "ndcg_cut", "recall": "recall", "precision": "P", "map": "map_cut"}


def score_queries(qrels: Qrels, orders: dict[str, list[str]], cutoffs: Sequence[int]) -> dict[str, list[float]]:
    """Each metric's value for each query of `orders`, in its order. Every query must have a positive."""
    import pytrec_eval

    judged = {query_id: qrels[query_id] for query_id in orders}
    columns: dict[str, list[float]] = {}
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


def task_and_category(query: Query) -> tuple[str, str]:
    """A query with no task counts under its source."""
    task = query.metadata.get("task") or next(iter(source_names(query.metadata)), None)
    return str(task or "all"), str(query.metadata.get("category") or "all")


def weights(tasks: Sequence[str], categories: Sequence[str], average: str) -> list[float]:
    """Each query's share in an average: over queries, over tasks, or over categories of task means."""
    if average == "queries":
        return [1 / len(tasks)] * len(tasks)
    cells = list(zip(categories if average == "categories" else [""] * len(tasks), tasks, strict=True))
    queries_in = Counter(cells)
    tasks_in = Counter(category for category, _ in queries_in)
    return [1 / (queries_in[cell] * tasks_in[cell[0]] * len(tasks_in)) for cell in cells]


def weighted(columns: dict[str, list[float]], shares: Sequence[float]) -> dict[str, float]:
    return {name: round(float(np.dot(values, shares)), 10) for name, values in columns.items()}
