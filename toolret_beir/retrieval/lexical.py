"""BM25 search with bm25s."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from toolret_beir.core.errors import ToolretError
from toolret_beir.retrieval.ceilings import ranking_below
from toolret_beir.retrieval.ranking import Ceiling, Numbers, Ranking, Scores
from toolret_beir.retrieval.tokenizers import Tokenizer, needs_other_rules, tokenize
from toolret_beir.support.progress import log


class LexicalRanker:
    """A tool that shares no word with the query is not ranked: it would be there by chance."""

    def __init__(self, tools: Sequence[str], queries: Sequence[str], tokenizer: Tokenizer = "default") -> None:
        # Each kind of query has its own index, so that an English one scores exactly as with bm25s.
        tools_need_them = 2 * sum(needs_other_rules(tool, tokenizer) for tool in tools) > len(tools)
        kinds = [tools_need_them or needs_other_rules(query, tokenizer) for query in queries]
        self.size = len(tools)
        self._queries: dict[int, tuple[Any, list[str]]] = {}
        for any_script in set(kinds):
            numbers = [number for number, kind in enumerate(kinds) if kind == any_script]
            tokens = tokenize([*tools, *(queries[number] for number in numbers)], tokenizer, any_script=any_script)
            index = _index(tokens[: len(tools)])
            self._queries |= {n: (index, words) for n, words in zip(numbers, tokens[len(tools) :], strict=True)}
        unmatched = sum(index.vocab_dict.keys().isdisjoint(words) for index, words in self._queries.values())
        if 2 * unmatched > len(queries):
            share = f"{unmatched:,} of {len(queries):,} queries"
            log.warning("%s share no word with any tool. Try another --tokenizer, or a multilingual model.", share)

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
        index, words = self._queries[query]
        return np.asarray(index.get_scores(words) if words else np.zeros(self.size), dtype=np.float64).round(6)


def _index(tools: list[list[str]]) -> Any:
    import bm25s

    if not any(tools):
        raise ToolretError("The tokenizer found no word in any tool. Choose another --tokenizer or --view.")
    index = bm25s.BM25()
    index.index(tools, show_progress=False)
    return index
