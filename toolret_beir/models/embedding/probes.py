"""Fixed texts that show whether an embedder works, and whether it is the one that filled a cache."""

import numpy as np

from toolret_beir.core.errors import ToolretError
from toolret_beir.models.embedding.vectors import Shard, Vectors

# The requests have five words each, so a model that knows none of them cannot tell them apart by length.
_REQUESTS = [
    "find cheap flights to paris",
    "will it rain this weekend",
    "show the latest stock price",
    "send my sister a message",
    "play some quiet piano music",
    "book a table for two",
]
_TOOLS = [
    "Find flights between two airports. origin: Where the trip starts. date: The day of departure, as in 2026-03-31.",
    "Rain forecast for a city, hour by hour, with the chance of storms and snow. units: Metric or imperial.",
    "Stock quotes from the largest exchanges, delayed by fifteen minutes. ticker: The symbol of a company.",
]
PROBES = Shard(_REQUESTS + _TOOLS, prompt="", role="document")

_SAME_VECTOR = 0.999
SAME_MODEL = 0.998
"""A server's arithmetic varies a little with its load, and training a model moves its vectors by more."""


class BrokenModel(ToolretError):
    """An embedder whose vectors cannot rank anything."""


def check_answers(vectors: Vectors, model: str) -> None:
    if any((kind @ kind.T).min() > _SAME_VECTOR for kind in np.split(vectors, [len(_REQUESTS)])):
        raise BrokenModel(
            f"{model} gives unrelated texts the same vector, so any score would be false. "
            "Check its weights and its tokenizer's files, or the server."
        )


def unrelated_cosine(answers: Vectors) -> float:
    """Few of the requests suit any of the tools, so the median pair is unrelated."""
    requests, tools = np.split(answers, [len(_REQUESTS)])
    return min(round(float(np.median(requests @ tools.T)), 3), 0.99)


def agree(one: Vectors, other: Vectors, least_cosine: float = SAME_MODEL) -> bool:
    """Whether two answers to the same texts are those of one model."""
    if one.shape != other.shape:
        return False
    lengths = np.linalg.norm(one, axis=-1) * np.linalg.norm(other, axis=-1)
    return bool(((one * other).sum(-1) >= least_cosine * lengths).all())
