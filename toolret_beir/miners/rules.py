"""The options that decide which negatives are chosen."""

import math
from dataclasses import dataclass

from toolret_beir.core.errors import UsageError, check_at_least, check_choice

CANDIDATES = ("dense", "bm25", "hybrid")
SAMPLINGS = ("top", "random")


@dataclass(frozen=True, kw_only=True)
class MiningRules:
    num_negatives: int = 10
    candidates: str = "dense"
    min_rank: int = 1
    max_rank: int | None = None
    margin: float | None = None
    relative_margin: float | None = None
    min_score: float | None = None
    max_score: float | None = None
    sampling: str = "top"
    seed: int = 0
    twins: bool = True
    max_teacher_score: float | None = None

    def __post_init__(self) -> None:
        check_choice("--candidates", self.candidates, CANDIDATES)
        check_choice("--sampling", self.sampling, SAMPLINGS)
        check_at_least("--num-negatives", self.num_negatives, 1)
        check_at_least("--min-rank", self.min_rank, 1)
        check_at_least("--margin", self.margin, 0)
        for name in ("margin", "min_score", "max_score", "max_teacher_score"):
            if not math.isfinite(getattr(self, name) or 0):
                raise UsageError(f"--{name.replace('_', '-')} must be a finite number.")
        if self.relative_margin is not None and not 0 <= self.relative_margin < 1:
            raise UsageError(f"--relative-margin is a fraction below 1, such as 0.05, not {self.relative_margin}.")
        if self.max_rank is not None and self.max_rank - self.min_rank + 1 < self.num_negatives:
            raise UsageError(
                f"Ranks {self.min_rank} to {self.max_rank} cannot hold {self.num_negatives} negatives. "
                "Widen the window, or lower --num-negatives."
            )
        if self.min_score is not None and self.max_score is not None and self.min_score > self.max_score:
            raise UsageError("--min-score is above --max-score, so nothing could be chosen. Swap them.")

    @property
    def pool(self) -> int:
        """How many eligible candidates a random choice draws from."""
        return 5 * self.num_negatives if self.max_rank is None else self.max_rank

    def first_depth(self) -> int:
        """Deep enough for most queries. The rest are searched again."""
        wanted = self.pool + 10 if self.sampling == "random" else 2 * self.num_negatives + 12
        return min(self.min_rank - 1 + wanted, (self.max_rank or 2**62) + 8)

    def margin_ceiling(self, lowest_positive: float) -> float:
        ceiling = math.inf
        if self.margin is not None:
            ceiling = lowest_positive - self.margin
        if self.relative_margin is not None:
            # Multiplying by 0.95 would raise a negative score.
            ceiling = min(ceiling, lowest_positive - self.relative_margin * abs(lowest_positive))
        return ceiling
