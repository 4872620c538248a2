"""Making one ranking of two, by reciprocal rank or by standard score."""

from collections.abc import Iterable, Sequence

import numpy as np

from toolret_beir.retrieval.ranking import Ceiling, Numbers, Ranker, Ranking, Scores, top_tools

FUSION_DEPTH = 100

_DAMPING = 60
_LONGEST_HEAD = 2 * FUSION_DEPTH

Scored = dict[int, float]
"""The score of each item, best first. Ties go to the lower number."""


def fuse(first: Scored, second: Scored, weight: float) -> Scored:
    """By standard score, of which `second` has the share `weight`."""
    items = list(first | second)
    mixed = (1 - weight) * _standard(first, items, len(first)) + weight * _standard(second, items, len(first))
    return best_first(dict(zip(items, mixed.round(6).tolist(), strict=True)))


def followed_by(head: Scored, tail: Iterable[int]) -> Scored:
    """The tail's own scores are on another scale, so it gets ones just below the head's."""
    lowest = min(head.values(), default=0.0)
    return head | {item: lowest - place / 1e6 for place, item in enumerate(tail, 1)}


def best_first(scores: dict[int, float]) -> Scored:
    return dict(sorted(scores.items(), key=lambda pair: (-pair[1], pair[0])))


def fuse_ranks(*orders: Iterable[int]) -> Scored:
    scores: dict[int, float] = {}
    for order in orders:
        for rank, item in enumerate(order, 1):
            scores[item] = scores.get(item, 0.0) + 1 / (_DAMPING + rank)
    return best_first(scores)


def _standard(scored: Scored, items: list[int], length: int) -> Scores:
    """Each item's z-score in a list. One that the list lacks scores as its last does."""
    # BM25 lists no tool that scores 0, so its list may be short.
    listed = np.array([*scored.values(), *[0.0] * (length - len(scored))])
    last = listed.min()
    scores = np.array([scored.get(item, last) for item in items])
    return (scores - listed.mean()) / listed.std() if listed.max() > last else np.zeros(len(items))


class HybridRanker:
    """The fused first hundred of both rankers, then the rest in dense order. Scores stay cosines, for the margins."""

    def __init__(self, dense: Ranker, lexical: Ranker) -> None:
        self.dense, self.lexical = dense, lexical

    def search(self, queries: Numbers, depth: int) -> list[Ranking]:
        dense = top_tools(self.dense, queries, max(depth, FUSION_DEPTH))
        lexical = top_tools(self.lexical, queries, FUSION_DEPTH)
        rankings = []
        for query, by_meaning, by_words in zip(queries.tolist(), dense, lexical, strict=True):
            head = fuse_ranks(by_meaning.tools[:FUSION_DEPTH].tolist(), by_words.tools.tolist())
            order = [*head, *(tool for tool in by_meaning.tools[FUSION_DEPTH:].tolist() if tool not in head)]
            tools = np.array(order[:depth], dtype=np.int64)
            rankings.append(Ranking(tools, self.score(query, tools), by_meaning.complete and len(order) <= depth))
        return rankings

    def search_below(self, queries: Numbers, ceilings: Sequence[Ceiling], depth: int) -> list[Ranking]:
        heads = self.search(queries, _LONGEST_HEAD)
        tails = self.dense.search_below(queries, ceilings, depth + _LONGEST_HEAD)
        return [head if head.complete else _joined(head, tail) for head, tail in zip(heads, tails, strict=True)]

    def score(self, query: int, tools: Numbers) -> Scores:
        return self.dense.score(query, tools)


def _joined(head: Ranking, tail: Ranking) -> Ranking:
    """`head`, and then the other tools of `tail`, each moved down by the tools of `head` that overtook it."""
    new = ~np.isin(tail.tools, head.tools)
    tools, scores = tail.tools[new, None], tail.scores[new, None]
    overtaken = ((head.scores < scores) | ((head.scores == scores) & (head.tools > tools))).sum(1)
    ranks = np.concatenate([head.listed_ranks(), np.array(tail.listed_ranks(), dtype=np.int64)[new] + overtaken])
    end = max(ranks[-1], len(tail.tools) + tail.left_out)
    return Ranking(
        np.append(head.tools, tools), np.append(head.scores, scores), tail.complete, ranks, int(end) - len(ranks)
    )
