"""The options that decide which negatives are chosen."""

import math
from dataclasses import dataclass
from typing import Annotated

from toolret_beir.core.errors import UsageError
from toolret_beir.core.options import Flag, Options


@dataclass(frozen=True, kw_only=True)
class MiningRules(Options):
    TITLE = "Choosing negatives"

    num_negatives: Annotated[int, Flag("How many negatives a query gets.", least=1)] = 10
    candidates: Annotated[str, Flag("How tools are ranked.", choices=("dense", "bm25", "hybrid"))] = "dense"
    min_rank: Annotated[int, Flag("The first rank to take from, counting from 1.", least=1)] = 1
    max_rank: Annotated[int | None, Flag("The last rank to take from. Default: as deep as needed.")] = None
    margin: Annotated[float | None, Flag("Stay this far below the lowest positive's score.", least=0)] = None
    relative_margin: Annotated[float | None, Flag("The margin as a fraction of that score, such as 0.05.")] = None
    min_score: Annotated[float | None, Flag("Take nothing that scores lower.")] = None
    max_score: Annotated[float | None, Flag("Take nothing that scores higher.")] = None
    sampling: Annotated[str, Flag("Take the best candidates, or draw among them.", choices=("top", "random"))] = "top"
    seed: Annotated[int, Flag("The seed of random sampling.")] = 0
    twins: Annotated[bool, Flag("Filter out rewordings, and tools that may serve the query too.")] = True
    max_risk: Annotated[
        float, Flag("Reject what is likelier than this to serve the query. Lower is purer, and higher is harder.", "P")
    ] = 0.1
    max_teacher_score: Annotated[
        float | None, Flag("Reject above this cross-encoder logit. Default: above the best positive's.")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("margin", "min_score", "max_score", "max_teacher_score"):
            if not math.isfinite(getattr(self, name) or 0):
                raise UsageError(f"--{name.replace('_', '-')} must be a finite number.")
        if not 0 < self.max_risk <= 1:
            raise UsageError(f"--max-risk is a probability above 0, such as 0.05, not {self.max_risk}.")
        if not self.twins and self.max_risk != MiningRules.max_risk:
            raise UsageError("--max-risk tunes the filter, which --no-twins turns off. Leave one of them out.")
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
        wanted = self.pool + 10 if self.sampling == "random" else 3 * self.num_negatives + 10
        return min(self.min_rank - 1 + wanted, (self.max_rank or 2**62) + 8)

    @property
    def floor(self) -> float:
        return -math.inf if self.min_score is None else self.min_score

    @property
    def has_ceiling(self) -> bool:
        return (self.max_score, self.margin, self.relative_margin) != (None, None, None)

    def ceiling(self, lowest_positive: float) -> tuple[float, str]:
        """The highest score that a negative may have, and the rule that sets it."""
        ceilings = [(math.inf if self.max_score is None else self.max_score, "score_bounds")]
        if self.margin is not None:
            ceilings.append((lowest_positive - self.margin, "margin"))
        if self.relative_margin is not None:
            # Multiplying by 0.95 would raise a negative score.
            ceilings.append((lowest_positive - self.relative_margin * abs(lowest_positive), "margin"))
        return min(ceilings)
