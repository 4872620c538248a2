"""What every embedding runtime takes and returns, and how texts are batched."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Role = Literal["query", "document"]


@dataclass(frozen=True)
class Shard:
    """A unit of work: as much as a crash can lose."""

    texts: list[str]
    prompt: str
    role: Role


class Runtime(ABC):
    precision: str
    shard_texts = 512
    """How many texts it wants in a shard."""

    @abstractmethod
    def embed(self, shards: Sequence[Shard]) -> Iterator[tuple[int, Vectors]]:
        """Yield each shard's position and vectors, in any order. The model is loaded no sooner than this."""

    def close(self) -> None:  # noqa: B027
        """End its connection, if it has one."""


def batches_by_length(lengths: Sequence[int], budget: int, *, may_pad: bool = True) -> Iterator[list[int]]:
    """Positions, longest first, in batches that hold at most `budget` tokens once padded."""
    order = sorted(range(len(lengths)), key=lambda row: -lengths[row])
    start = 0
    while start < len(order):
        longest = lengths[order[start]]
        rows = order[start : start + max(1, budget // max(1, longest))]
        rows = [row for row in rows if may_pad or lengths[row] == longest]
        yield rows
        start += len(rows)
