"""Assessing the candidates of many queries at once."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from toolret_beir.miners.filtering.features import ToolComparer
from toolret_beir.miners.filtering.minimal_pairs import asks_for, is_minimal_pair
from toolret_beir.miners.filtering.weights import Weights
from toolret_beir.miners.filtering.words import words_of
from toolret_beir.miners.selection import Assessment, Candidates
from toolret_beir.models.embedding.vectors import Vectors
from toolret_beir.retrieval.ranking import Numbers, Scores

Mask = NDArray[np.bool_]

FILTER_VERSION = 1
"""Recorded with each set of negatives. Other weights or features need a new version."""

LEAST_TWIN_SIMILARITY = 0.65
MINIMAL_PAIR_RISK = 0.08
"""The share of minimal pairs in the fitting labels that serve their query."""


class FalseNegativeFilter:
    def __init__(self, tools: ToolComparer, queries: Sequence[str], query_vectors: Vectors, weights: Weights) -> None:
        self.tools, self.queries, self.query_vectors, self.weights = tools, queries, query_vectors, weights

    def __call__(self, groups: list[Candidates]) -> list[Assessment]:
        nearest, similar = zip(*map(self._neighbours, groups), strict=True)
        risks = iter(self._risks(groups, np.concatenate(nearest)).tolist())
        assessments = [Assessment(list(islice(risks, len(group.tools)))) for group in groups]

        owners = np.repeat(np.arange(len(groups)), [pairs.shape[1] for pairs in similar])
        tools, others = np.concatenate(similar, axis=1)
        twins = self.are_twins(tools, others)
        for owner, tool, other in zip(*(column[twins].tolist() for column in (owners, tools, others)), strict=True):
            assessments[owner].twins.setdefault(tool, set()).add(other)
        return assessments

    def are_twins(self, tools: Numbers, others: Numbers) -> Mask:
        twins = self.weights.twins.probability(self.tools.twin_features(tools, others)) >= 0.5
        twins[twins] = ~self._are_minimal_pairs(tools[twins], others[twins])
        return twins

    def _neighbours(self, group: Candidates) -> tuple[Numbers, Numbers]:
        """Each candidate's nearest positive, and its pairs with earlier tools that are near enough to be twins."""
        listed = np.array([*group.positives, *group.chosen, *group.tools])
        vectors, first = self.tools.vectors[listed], len(listed) - len(group.tools)
        cosines = vectors[first:] @ vectors.T
        rows, columns = (self.tools.similarity(cosines) >= LEAST_TWIN_SIMILARITY).nonzero()
        pairs = np.array([rows + first, columns])
        return listed[cosines[:, : len(group.positives)].argmax(1)], listed[pairs[:, pairs[1] < pairs[0]]]

    def _risks(self, groups: list[Candidates], positives: Numbers) -> Scores:
        numbers = [group.query for group in groups]
        queries = np.repeat(np.arange(len(groups)), [len(group.tools) for group in groups])
        tools = np.array([tool for group in groups for tool in group.tools])
        texts, vectors = [self.queries[number] for number in numbers], self.query_vectors[numbers]
        risks = self.weights.serves.probability(self.tools.serving_features(texts, vectors, queries, tools, positives))
        risky = np.flatnonzero(risks > MINIMAL_PAIR_RISK)
        words = self.tools.words
        for at in risky[self._are_minimal_pairs(tools[risky], positives[risky])].tolist():
            if not asks_for(words_of(texts[queries[at]]), words[tools[at]], words[positives[at]]):
                risks[at] = MINIMAL_PAIR_RISK
        return risks

    def _are_minimal_pairs(self, tools: Numbers, others: Numbers) -> Mask:
        words = self.tools.words
        pairs = zip(tools.tolist(), others.tolist(), strict=True)
        return np.array([is_minimal_pair(words[tool], words[other]) for tool, other in pairs], dtype=bool)
