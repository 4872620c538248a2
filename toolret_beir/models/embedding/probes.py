"""Fixed texts that show whether an embedder works, and whether it is the one that filled a cache."""

import numpy as np

from toolret_beir.core.errors import ToolretError
from toolret_beir.models.embedding.vectors import Shard, Vectors

# Each has five words, so a model that knows none of them cannot tell them apart by length.
PROBES = Shard(
    [
        "find cheap flights to paris",
        "will it rain this weekend",
        "show the latest stock price",
        "send my sister a message",
        "play some quiet piano music",
        "translate this page into german",
        "book a table for two",
        "delete the old backup files",
    ],
    prompt="",
    role="document",
)

_SAME_VECTOR = 0.99999
SAME_MODEL = 0.998
"""A server's arithmetic varies a little with its load, and training a model moves its vectors by more."""


def check_answers(vectors: Vectors, model: str) -> None:
    if (vectors @ vectors.T).min() > _SAME_VECTOR:
        raise ToolretError(
            f"{model} gives unrelated texts the same vector, so any score would be false. "
            "Check its weights and its tokenizer's files, or the server."
        )


def agree(one: Vectors, other: Vectors, least_cosine: float = SAME_MODEL) -> bool:
    """Whether two answers to the same texts are those of one model."""
    if one.shape != other.shape:
        return False
    lengths = np.linalg.norm(one, axis=-1) * np.linalg.norm(other, axis=-1)
    return bool(((one * other).sum(-1) >= least_cosine * lengths).all())
