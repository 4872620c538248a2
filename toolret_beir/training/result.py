"""What a training run did."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainResult:
    out: str
    kind: str
    model: str
    view: str
    queries: int
    steps: int
    resumed_at: int
    """The step that the run resumed from, or 0."""
    dev_before: float | None
    """nDCG@10 on the dev split, or None if there is none."""
    dev_after: float | None
    """That of the saved model."""
    dev_trained: float | None = None
    """That of the trained weights, whether or not they were saved."""
    dev_queries: int = 0
    """How many queries those scores are over."""
    kept_base: bool = False
    """Whether training lowered the dev score, and the starting weights were saved instead."""
    kept_previous: bool = False
    """Whether `out` held a model that this run did not improve on. It stays, and `dev_after` is its score."""
    leaking: int = 0
    """Queries left out because they would give away what is held out."""
