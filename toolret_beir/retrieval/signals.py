"""What the hybrid knows of each tool for a request. The request is scored whole, and so is each of its parts."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from toolret_beir.core.records import Query
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.models.embedding.vectors import Vectors
from toolret_beir.retrieval.first_stage import Examples, ToolTexts, query_vectors
from toolret_beir.retrieval.lexical import LexicalIndex, LexicalRanker
from toolret_beir.retrieval.logistic import Features
from toolret_beir.retrieval.ranking import Scores
from toolret_beir.retrieval.tokenizers import Tokenizer
from toolret_beir.retrieval.wording import name_words, parts_of, summary, with_split_identifiers

_QUERIES_PER_BATCH = 2048
_SCORES_PER_BLOCK = 2**22
_WORDS_IN_A_CONTEST, _SHARPNESS = 0.3, 0.07
"""Tools compete for each part, by their cosine and this much of their BM25 share, in a softmax of this temperature."""
_OVERLAP = 0.95
"""How much of its text's score a tool's examples would get anyway. Less helps it, and costs the tools without any."""
_IMAGINED_TOOLS = 1
"""They keep the mean lift of a few tools with examples from cancelling their own."""


class Signals:
    def __init__(self, tools: ToolTexts, embedder: Embedder, tokenizer: Tokenizer, examples: Examples) -> None:
        self._embedder, self._unrelated = embedder, embedder.unrelated_cosine
        requests = [examples.get(tool_id, ()) for tool_id in tools.ids]
        self._has_examples = np.flatnonzero(list(map(len, requests)))
        requests = list(filter(None, requests))
        self.example_count = len(set(chain.from_iterable(requests)))

        vectors = embedder.embed_tools([*tools.texts, *map(summary, tools.tools, tools.outlines, tools.texts)])
        self._vectors = np.concatenate([vectors, _centroids(requests, embedder)]) if requests else vectors
        """Of each tool's text, then of each one's name and description, then of the examples of those that have any."""
        self._size = len(tools.ids)
        fields = tools.for_bm25(), list(map(name_words, tools.tools, tools.outlines)), list(map(" ".join, requests))
        self._indexes = [LexicalIndex(texts, tokenizer, may_be_wordless=True) for texts in fields]

    def of(self, queries: Sequence[Query], instruction: bool, *, cached: bool) -> Iterator[Features]:
        for start in range(0, len(queries), _QUERIES_PER_BATCH):
            batch = queries[start : start + _QUERIES_PER_BATCH]
            groups = [[query, *(Query(id="", text=part) for part in parts_of(query.text))] for query in batch]
            pieces = list(chain.from_iterable(groups))
            cosines = self._cosines(query_vectors(self._embedder, pieces, instruction, cached=cached))
            texts = [with_split_identifiers(piece.model_input(instruction)) for piece in pieces]
            rankers = [LexicalRanker(index, texts) for index in self._indexes]
            numbers = iter(range(len(pieces)))
            for group in groups:
                own = [next(numbers) for _ in group]
                words = (np.array([ranker.all_scores(number) for number in own]) for ranker in rankers)
                yield self._features(np.array([next(cosines) for _ in group]), *words)

    def _cosines(self, vectors: Vectors) -> Iterator[Vectors]:
        """Each vector's, on a scale from 0, for unrelated texts, to 1."""
        step = max(1, _SCORES_PER_BLOCK // len(self._vectors))
        for start in range(0, len(vectors), step):
            yield from (vectors[start : start + step] @ self._vectors.T - self._unrelated) / (1 - self._unrelated)

    def _features(self, cosines: Scores, words: Scores, names: Scores, example_words: Scores) -> Features:
        """Each argument has a row for the whole request, and then one for each part, if it has several."""
        texts, summaries, examples = np.split(cosines, [self._size, 2 * self._size], axis=1)
        parts = slice(1 if len(cosines) > 1 else 0, None)
        best_part = texts[parts].max(0)
        contest = texts[parts] + _WORDS_IN_A_CONTEST * _shares(words[parts])
        odds = np.exp((contest - contest.max(1, keepdims=True)) / _SHARPNESS)
        return {
            "cosine": texts[0],
            "summary_cosine": summaries[0],
            "part_cosine": best_part,
            "below_best_of_a_part": (texts[parts] - texts[parts].max(1, keepdims=True)).max(0),
            "chance_of_a_part": (odds / odds.sum(1, keepdims=True)).max(0),
            # Halfway between the score itself and its share of the best, so that a weak best match counts for less.
            "words": words[0] / np.sqrt(max(words[0].max(), 1e-6)),
            "name_words": _shares(names[parts]).max(0),
            "example_cosine": self._lift(examples[0], texts[0]),
            "example_part_cosine": self._lift(examples[parts].max(0), best_part),
            "example_words": self._lift(_shares(example_words)[0], _shares(words)[0]),
        }

    def _lift(self, by_examples: Scores, by_text: Scores) -> Scores:
        """What its examples add to a tool's score, less what they add on average.

        Any request is more like other requests than like documentation, which would sink the tools that have none.
        """
        lift, gains = np.zeros(self._size), by_examples - _OVERLAP * by_text[self._has_examples]
        lift[self._has_examples] = gains - gains.sum() / (len(gains) + _IMAGINED_TOOLS)
        return lift


def _centroids(requests: list[Sequence[str]], embedder: Embedder) -> Vectors:
    vectors = embedder.embed_queries([Query(id="", text=text) for own in requests for text in own])
    sums = np.add.reduceat(vectors, np.cumsum([0, *map(len, requests[:-1])]))
    centroids: Vectors = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), np.float32(1e-12))
    return centroids


def _shares(scores: Scores) -> Scores:
    """Of the best in each row."""
    shares: Scores = scores / scores.max(1, keepdims=True, initial=1e-6)
    return shares
