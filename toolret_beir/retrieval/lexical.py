"""BM25 search with bm25s."""

from collections.abc import Sequence

import numpy as np

from toolret_beir.core.errors import ToolretError
from toolret_beir.retrieval.ceilings import ranking_below
from toolret_beir.retrieval.ranking import Ceiling, Numbers, Ranking, Scores
from toolret_beir.retrieval.tokenizers import Tokenizer, tokenize


class LexicalRanker:
    """A tool that shares no word with the query is not ranked: it would be there by chance."""

    def __init__(self, tools: Sequence[str], queries: Sequence[str], tokenizer: Tokenizer = "default") -> None:
        import bm25s

        tokens = tokenize([*tools, *queries], tokenizer)
        if not any(tokens[: len(tools)]):
            raise ToolretError("The tokenizer found no word in any tool. Choose another --tokenizer or --view.")
        self.size, self.queries = len(tools), tokens[len(tools) :]
        self.index = bm25s.BM25()
        self.index.index(tokens[: len(tools)], show_progress=False)

    def search(self, queries: Numbers, depth: int) -> list[Ranking]:
        rankings = []
        for query in queries.tolist():
            scores = self._scores(query)
            matching = np.flatnonzero(scores > 0)
            tools = matching
            if len(matching) > depth:
                tools = matching[scores[matching] >= np.partition(scores[matching], -depth)[-depth]]
            tools = tools[np.argsort(-scores[tools], kind="stable")][:depth]
            rankings.append(Ranking(tools, scores[tools], len(matching) <= depth))
        return rankings

    def search_below(self, queries: Numbers, ceilings: Sequence[Ceiling], depth: int) -> list[Ranking]:
        return [
            ranking_below(np.where(scores > 0, scores, -np.inf), scores.take, ceiling, depth)
            for scores, ceiling in zip(map(self._scores, queries.tolist()), ceilings, strict=True)
        ]

    def score(self, query: int, tools: Numbers) -> Scores:
        return self._scores(query)[tools]

    def _scores(self, query: int) -> Scores:
        words = self.queries[query]
        return np.asarray(self.index.get_scores(words) if words else np.zeros(self.size), dtype=np.float64).round(6)
