"""A logistic model over named features, as the package ships several."""

import msgspec
import numpy as np

from toolret_beir.retrieval.ranking import Scores

Features = dict[str, Scores]


class Logistic(msgspec.Struct):
    bias: float
    weights: dict[str, float]

    def logits(self, features: Features) -> Scores:
        return np.asarray(self.bias + sum(weight * features[name] for name, weight in self.weights.items()))

    def probability(self, features: Features) -> Scores:
        return np.asarray(1 / (1 + np.exp(-self.logits(features)))).round(3)
