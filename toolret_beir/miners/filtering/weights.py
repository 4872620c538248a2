"""The filter's two logistic models. `benchmarks/fit_filter.py` writes their weights."""

from pathlib import Path

import msgspec
import numpy as np

from toolret_beir.miners.filtering.features import Features
from toolret_beir.retrieval.ranking import Scores

WEIGHTS = Path(__file__).with_name("weights.json")


class Logistic(msgspec.Struct):
    bias: float
    weights: dict[str, float]

    def logits(self, features: Features) -> Scores:
        return np.asarray(self.bias + sum(weight * features[name] for name, weight in self.weights.items()))

    def probability(self, features: Features) -> Scores:
        return np.asarray(1 / (1 + np.exp(-self.logits(features)))).round(3)


class Weights(msgspec.Struct):
    serves: Logistic
    """Whether a candidate would serve a query, given the positive nearest to it."""
    twins: Logistic
    """Whether two tools do the same job."""


def shipped_weights() -> Weights:
    return msgspec.json.decode(WEIGHTS.read_bytes(), type=Weights)
