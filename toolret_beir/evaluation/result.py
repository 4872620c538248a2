"""What an evaluation measured, and on what."""

from dataclasses import dataclass, field
from typing import Any

AVERAGES = ("queries", "tasks", "categories")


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
    """A hash of the corpus, queries and labels."""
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
    """The mean over tasks."""
    category_mean: dict[str, float]
    """The mean over categories of task means."""
    tasks: dict[str, dict[str, float]]
    """Each task's mean."""
    first_stage_recall: float
    """Recall at `top_k` before reranking: the reranker's ceiling."""
    first_stage: dict[str, float]
    """The mean over queries before reranking."""
    per_query: PerQuery
    categories: dict[str, dict[str, float]] = field(default_factory=dict)
    """Each category's mean of task means."""
    protocol: str | None = None
    departures: list[str] = field(default_factory=list)
    """The flags that overrode the protocol."""
    average: str = "queries"
    """What the protocol takes its mean over."""
    protocol_mean: dict[str, float] = field(default_factory=dict)
    """That mean: the figures to set beside the source's."""
    html: str | None = None
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    """A 95% interval for each of `metrics`."""
    model_written: int = 0
    """How many of the scored queries a model wrote."""

    @property
    def fused(self) -> bool:
        """Whether the reranker's scores were fused with the first stage's."""
        return bool(self.settings.get("reranker", {}).get("fuse"))

    @property
    def system(self) -> str:
        reranking = f", reranked by {self.reranker}" if self.reranker else ""
        return self.retriever + reranking + (" (fused)" if self.fused else "")
