"""BM25 search with bm25s, and the tokenizers that it can use."""

from collections.abc import Callable, Sequence

import numpy as np

from toolret_beir.core.errors import ToolretError, check_choice, require_extra
from toolret_beir.retrieval import Numbers, Ranking, Scores
from toolret_beir.support.progress import track

TOKENIZERS = ("default", "stem", "mecab", "kiwi")

Tokenizer = str | Callable[[str], Sequence[str]]


def check_tokenizer(tokenizer: Tokenizer) -> None:
    if not callable(tokenizer):
        check_choice("--tokenizer", tokenizer, TOKENIZERS)
        if module := {"mecab": "mecab", "kiwi": "kiwipiepy"}.get(tokenizer):
            require_extra(module, "korean")


def _tokenize(texts: list[str], tokenizer: Tokenizer) -> list[list[str]]:
    import bm25s

    if tokenizer in ("default", "stem"):
        import Stemmer

        stemmer = Stemmer.Stemmer("english") if tokenizer == "stem" else None
        return list(bm25s.tokenize(texts, stopwords="en", stemmer=stemmer, return_ids=False, show_progress=False))
    split = tokenizer if callable(tokenizer) else _korean_splitter(tokenizer)
    tokens = []
    with track("Tokenizing", len(texts)) as advance:
        for text in texts:
            tokens.append(list(split(text)))
            advance(1)
    return tokens


def _korean_splitter(name: str) -> Callable[[str], Sequence[str]]:
    if name == "mecab":
        from mecab import MeCab

        morphemes: Callable[[str], Sequence[str]] = MeCab().morphs
        return morphemes
    from kiwipiepy import Kiwi

    kiwi = Kiwi()
    return lambda text: [token.form for token in kiwi.tokenize(text)]


class LexicalRanker:
    """A tool that shares no word with the query is not ranked: it would be there by chance."""

    def __init__(self, tools: Sequence[str], queries: Sequence[str], tokenizer: Tokenizer = "default") -> None:
        import bm25s

        tokens = _tokenize([*tools, *queries], tokenizer)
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

    def score(self, query: int, tools: Numbers) -> Scores:
        return self._scores(query)[tools]

    def _scores(self, query: int) -> Scores:
        words = self.queries[query]
        return np.asarray(self.index.get_scores(words) if words else np.zeros(self.size), dtype=np.float64).round(6)


def tokenizer_name(tokenizer: Tokenizer) -> str:
    return tokenizer if isinstance(tokenizer, str) else getattr(tokenizer, "__qualname__", type(tokenizer).__name__)
