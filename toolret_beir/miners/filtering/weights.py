"""The filter's two logistic models. `benchmarks/fit_filter.py` writes their weights."""

from pathlib import Path

import msgspec

from toolret_beir.retrieval.logistic import Logistic

WEIGHTS = Path(__file__).with_name("weights.json")


class Weights(msgspec.Struct):
    serves: Logistic
    """Whether a candidate would serve a query, given the positive nearest to it."""
    twins: Logistic
    """Whether two tools do the same job."""


def shipped_weights() -> Weights:
    return msgspec.json.decode(WEIGHTS.read_bytes(), type=Weights)
