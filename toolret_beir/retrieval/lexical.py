"""BM25 search with bm25s."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.progress import log
from toolret_beir.retrieval.ceilings import ranking_below
from toolret_beir.retrieval.ranking import Ceiling, Numbers, Ranking, Scores, highest
from toolret_beir.retrieval.tokenizers import Tokenizer, needs_other_rules, tokenize


class LexicalIndex:
    """Each kind of query has its own index, so that an English one scores exactly as with bm25s."""

    def __init__(
        self, tools: Sequence[str], tokenizer: Tokenizer = "default", *, may_be_wordless: bool = False
    ) -> None:
        self.tools, self.tokenizer, self._may_be_wordless = list(tools), tokenizer, may_be_wordless
        self._tools_need_other_rules = 2 * sum(needs_other_rules(tool, tokenizer) for tool in tools) > len(tools)
        self._indexes: dict[bool, Any] = {}

    def look_up(self, queries: Sequence[str]) -> dict[int, tuple[Any, list[str]]]:
        """Each query's index and words, by its number."""
        kinds = [self._tools_need_other_rules or needs_other_rules(query, self.tokenizer) for query in queries]
        found: dict[int, tuple[Any, list[str]]] = {}
        for any_script in set(kinds):
            if any_script not in self._indexes:
                tools = tokenize(self.tools, self.tokenizer, any_script=any_script) if self.tools else []
                self._indexes[any_script] = None if self._may_be_wordless and not any(tools) else _index(tools)
            numbers = [number for number, kind in enumerate(kinds) if kind == any_script]
            tokens = tokenize([queries[number] for number in numbers], self.tokenizer, any_script=any_script)
            found |= {n: (self._indexes[any_script], words) for n, words in zip(numbers, tokens, strict=True)}
        return found


class LexicalRanker:
    """A tool that shares no word with the query is not ranked: it would be there by chance."""

    def __init__(self, index: LexicalIndex, queries: Sequence[str]) -> None:
        self.size, self._queries = len(index.tools), index.look_up(queries)

    def warn_if_few_match(self) -> None:
        unmatched = sum(known.vocab_dict.keys().isdisjoint(words) for known, words in self._queries.values())
        if len(self._queries) > 1 and 2 * unmatched > len(self._queries):
            share = f"{unmatched:,} of {len(self._queries):,} queries"
            log.warning("%s share no word with any tool. Try another --tokenizer, or a multilingual model.", share)

    def search(self, queries: Numbers, depth: int) -> list[Ranking]:
        rankings = []
        for query in queries.tolist():
            scores = self.all_scores(query)
            matching = np.flatnonzero(scores > 0)
            tools = matching[highest(scores[matching], depth)]
            rankings.append(Ranking(tools, scores[tools], len(matching) <= depth))
        return rankings

    def search_below(self, queries: Numbers, ceilings: Sequence[Ceiling], depth: int) -> list[Ranking]:
        return [
            ranking_below(np.where(scores > 0, scores, -np.inf), scores.take, ceiling, depth)
            for scores, ceiling in zip(map(self.all_scores, queries.tolist()), ceilings, strict=True)
        ]

    def score(self, query: int, tools: Numbers) -> Scores:
        return self.all_scores(query)[tools]

    def all_scores(self, query: int) -> Scores:
        index, words = self._queries[query]
        scores = index.get_scores(words) if words and index else np.zeros(self.size)
        return np.asarray(scores, dtype=np.float64).round(6)


def _index(tools: list[list[str]]) -> Any:
    import bm25s

    if not any(tools):
        raise ToolretError("The tokenizer found no word in any tool. Choose another --tokenizer or --view.")
    index = bm25s.BM25()
    index.index(tools, show_progress=False)
    return index
