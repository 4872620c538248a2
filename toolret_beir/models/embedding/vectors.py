"""What every embedding runtime takes and returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Shard:
    """A unit of work: as much as a crash can lose."""

    texts: list[str]
    prompt: str
    role: Literal["query", "document"]


class Runtime(Protocol):
    precision: str

    def embed(self, shards: Sequence[Shard]) -> Iterator[tuple[int, Vectors]]:
        """Yield each shard's position and vectors, in any order. The model is loaded no sooner than this."""
        ...
