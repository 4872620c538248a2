"""Second-stage rankers."""

from collections.abc import Sequence
from typing import Protocol


class Reranker(Protocol):
    """Anything with this one method can be passed to `evaluate` as `reranker`."""

    def score(self, query: str, documents: Sequence[str]) -> Sequence[float]:
        """One number for each document, in the order given. Higher is better. Only `fuse` reads the gaps."""
        ...
