"""Mining the queries of a split, searching deeper for those that fall short."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from toolret_beir.core.records import Hit, NegativeRow, positives
from toolret_beir.dataset.contents import Dataset
from toolret_beir.miners.rules import MiningRules
from toolret_beir.miners.selection import MiningQuery, Selection, Teacher, choose
from toolret_beir.miners.twins import TwinFinder
from toolret_beir.retrieval.ranking import Ranker, Ranking

PairScorer = Callable[[int, Sequence[int]], list[float]]
"""Scores tools for a query, both by number."""

_QUERIES_PER_BATCH = 4096
_HITS_PER_SEARCH = 2**20


@dataclass
class MiningStats:
    examined: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    short: dict[str, int] = field(default_factory=dict)
    positive_scores: "array[float]" = field(default_factory=lambda: array("f"))
    negative_scores: "array[float]" = field(default_factory=lambda: array("f"))


class Miner:
    def __init__(
        self,
        dataset: Dataset,
        tool_ids: list[str],
        query_ids: list[str],
        ranker: Ranker,
        rules: MiningRules,
        twins: TwinFinder | None = None,
        teacher: PairScorer | None = None,
    ) -> None:
        """`ranker` numbers the tools and the queries as `tool_ids` and `query_ids` list them."""
        self.dataset, self.tool_ids, self.query_ids = dataset, tool_ids, query_ids
        self.ranker, self.rules, self.twins, self.teacher = ranker, rules, twins, teacher
        self.stats = MiningStats()
        self._tool_number = {tool_id: number for number, tool_id in enumerate(tool_ids)}
        self._query_number = {query_id: number for number, query_id in enumerate(query_ids)}
        self._known_positives = dataset.positives_by_text()

    def mine(self, split: str, advance: Callable[[int], None]) -> Iterator[NegativeRow]:
        labelled = self.dataset.answerable(split)
        size = _QUERIES_PER_BATCH if self.teacher is None else 16
        for start in range(0, len(labelled), size):
            batch = labelled[start : start + size]
            rows = dict(self._mine_batch(batch, split))
            yield from (rows[query_id] for query_id in batch)
            advance(len(batch))

    def _mine_batch(self, batch: list[str], split: str) -> Iterator[tuple[str, NegativeRow]]:
        pending = [self._request(query_id, split) for query_id in batch]
        depth = self.rules.first_depth()
        while pending:
            waiting, pending = pending, []
            step = max(1, _HITS_PER_SEARCH // min(depth, len(self.tool_ids)))
            for start in range(0, len(waiting), step):
                part = waiting[start : start + step]
                numbers = np.array([self._query_number[request.query_id] for request, _ in part])
                for (request, scores), ranking in zip(part, self.ranker.search(numbers, depth), strict=True):
                    choice = choose(request, ranking, self.rules, self.twins)
                    if choice is None:
                        pending.append((request, scores))
                    else:
                        yield request.query_id, self._row(request, scores, ranking, choice)
            depth *= 4

    def _request(self, query_id: str, split: str) -> tuple[MiningQuery, list[float]]:
        number = self._query_number[query_id]
        tools = [self._tool_number[tool_id] for tool_id in positives(self.dataset.qrels[split][query_id])]
        scores: list[float] = self.ranker.score(number, np.array(tools)).tolist()
        known_positives = {self._tool_number[tool_id] for tool_id in self._known_positives[query_id]}
        return MiningQuery(query_id, tools, min(scores), known_positives, self._teacher_for(number)), scores

    def _teacher_for(self, query: int) -> Teacher | None:
        if (score_pairs := self.teacher) is None:
            return None
        known: dict[int, float] = {}

        def teacher(tools: Sequence[int]) -> list[float]:
            if new := [tool for tool in tools if tool not in known]:
                known.update(zip(new, (round(score, 6) for score in score_pairs(query, new)), strict=True))
            return [known[tool] for tool in tools]

        return teacher

    def _row(
        self, request: MiningQuery, positive_scores: list[float], ranking: Ranking, choice: Selection
    ) -> NegativeRow:
        listed: list[int] = ranking.tools.tolist()
        scores: list[float] = ranking.scores.tolist()
        positive_hits = [
            Hit(self.tool_ids[tool], listed.index(tool) + 1 if tool in listed else None, score)
            for tool, score in zip(request.positives, positive_scores, strict=True)
        ]
        negative_hits = [Hit(self.tool_ids[listed[place]], place + 1, scores[place]) for place in choice.places]
        if request.teacher:
            tools = [*request.positives, *(listed[place] for place in choice.places)]
            for hit, score in zip([*positive_hits, *negative_hits], request.teacher(tools), strict=True):
                hit.teacher_score = score

        stats = self.stats
        stats.examined += choice.examined
        for reason, count in choice.rejected.items():
            stats.rejected[reason] += count
        stats.positive_scores.extend(positive_scores)
        stats.negative_scores.extend([scores[place] for place in choice.places])
        if len(negative_hits) < self.rules.num_negatives:
            stats.short[request.query_id] = len(negative_hits)
        return NegativeRow(request.query_id, positive_hits, negative_hits)
