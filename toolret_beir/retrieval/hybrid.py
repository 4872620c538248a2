"""The default first stage: a weighted sum of signals, with the tools that a request names put first."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from toolret_beir.core.records import Qrels, Query, Tool
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.retrieval.first_stage import Examples, FirstStage, Retrieved, ToolTexts, dense_settings
from toolret_beir.retrieval.logistic import Features, Logistic
from toolret_beir.retrieval.names import NameIndex
from toolret_beir.retrieval.ranking import Numbers, Scores, highest
from toolret_beir.retrieval.runs import Found, RunSettings
from toolret_beir.retrieval.signals import Signals
from toolret_beir.retrieval.tokenizers import Tokenizer, tokenizer_name
from toolret_beir.retrieval.weights import choose_weight

WEIGHTS = Path(__file__).with_name("hybrid.json")
FUSION = "signals-1"
"""Recorded with each result. Other signals or weights need a new name."""

USUAL_BM25_WEIGHT = 0.3

_TUNING_DEPTH = 10
_RELEVANCE_OF_A_NAME = 0.5
_STEP_ABOVE_THE_REST = 0.1


class HybridWeights(msgspec.Struct):
    """`benchmarks/fit_ranking.py` writes them."""

    meaning: dict[str, float]
    words: dict[str, float]
    relevance: Logistic

    def sums(self, signals: Features) -> tuple[Scores, Scores]:
        meaning, words = (Logistic(0, part).logits(signals) for part in (self.meaning, self.words))
        return meaning, words


class HybridStage(FirstStage):
    def __init__(self, tools: ToolTexts, embedder: Embedder, tokenizer: Tokenizer, examples: Examples) -> None:
        self.tools, self._embedder, self._tokenizer = tools, embedder, tokenizer
        self.signals, self.names = Signals(tools, embedder, tokenizer, examples), NameIndex(tools.tools, tools.outlines)
        self.weights = msgspec.json.decode(WEIGHTS.read_bytes(), type=HybridWeights)
        self.bm25_weight = USUAL_BM25_WEIGHT
        """The share of the signals of words in a score."""

    def settings(self) -> RunSettings:
        settings = dense_settings(self._embedder, self.tools.view)
        settings.retriever += " + bm25"
        settings.tokenizer, settings.examples = tokenizer_name(self._tokenizer), self.signals.example_count
        settings.fusion, settings.bm25_weight = FUSION, self.bm25_weight
        return settings

    def over(self, tools: Mapping[str, Tool], examples: Examples) -> Self:
        stage = type(self)(ToolTexts(tools, self.tools.view), self._embedder, self._tokenizer, examples)
        stage.bm25_weight = self.bm25_weight
        return stage

    def retrieve(self, queries: Sequence[Query], depth: int, instruction: bool, *, cached: bool) -> Iterator[Retrieved]:
        for query, signals in zip(queries, self.signals.of(queries, instruction, cached=cached), strict=True):
            named = self.names.find(query.text)
            best, scores = ranked(self.weights.sums(signals), self.bm25_weight, named, depth)
            relevance = self.weights.relevance.probability(relevance_features(signals, best))
            relevance = np.maximum(relevance, _RELEVANCE_OF_A_NAME * np.isin(best, list(named)))
            yield Retrieved(self.tools.named(best, scores), self.tools.named(best, relevance))

    def best_weight(self, queries: Sequence[Query], qrels: Qrels, instruction: bool) -> float:
        sums = list(map(self.weights.sums, self.signals.of(queries, instruction, cached=True)))
        named = [self.names.find(query.text) for query in queries]

        def orders_at(weight: float) -> dict[str, Found]:
            return {
                query.id: self.tools.named(*ranked(own_sums, weight, own_named, _TUNING_DEPTH))
                for query, own_sums, own_named in zip(queries, sums, named, strict=True)
            }

        return choose_weight(orders_at, qrels, USUAL_BM25_WEIGHT)


def ranked(
    sums: tuple[Scores, Scores], bm25_weight: float, named: dict[int, int], depth: int
) -> tuple[Numbers, Scores]:
    """The best tools and their scores. Ties go to the lower number."""
    scores = (1 - bm25_weight) * sums[0].astype(np.float64) + bm25_weight * sums[1]
    for strength in sorted(set(named.values())):
        group = [tool for tool in named if named[tool] == strength]
        if (others := np.delete(scores, group)).size:
            scores[group] += max(0, others.max() + _STEP_ABOVE_THE_REST - scores[group].min())
    scores = scores.round(6)
    best = highest(scores, depth)
    return best, scores[best]


def relevance_features(signals: Features, tools: Numbers) -> Features:
    own = {name: values[tools] for name, values in signals.items()}
    # A request in the very words of a tool's text is no less relevant for being unlike its examples.
    own["example_part_cosine"] = np.maximum(own["example_part_cosine"], 0.0)
    return own
