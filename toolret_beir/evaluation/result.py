"""What an evaluation measured, and on what."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class PerQuery:
    """Parallel lists, which `compare` pairs."""

    ids: list[str]
    tasks: list[str]
    categories: list[str]
    scores: dict[str, list[float]]


@dataclass(frozen=True)
class EvaluateResult:
    dataset: str
    fingerprint: str
    split: str
    queries: int
    without_positive: int
    """Queries left out because no tool is right for them."""
    view: str | None
    instruction: bool | None
    """None, like `view`, for a run from elsewhere."""
    instruction_fingerprint: str | None
    retriever: str
    reranker: str | None
    settings: dict[str, Any]
    metrics: dict[str, float]
    """The mean over queries."""
    task_mean: dict[str, float]
    category_mean: dict[str, float]
    tasks: dict[str, dict[str, float]]
    first_stage_recall: float
    """Recall at `top_k` before reranking: the reranker's ceiling."""
    first_stage: dict[str, float]
    """The mean over queries before reranking."""
    per_query: PerQuery
