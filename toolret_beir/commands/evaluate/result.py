"""What `evaluate` returns, and how that reads in a terminal."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from toolret_beir.core.terminal import say, table
from toolret_beir.core.wording import counted, percent
from toolret_beir.retrieval.significance import caution

AVERAGES = ("queries", "tasks", "categories")


@dataclass(frozen=True)
class PerQuery:
    """Parallel lists, which `compare` pairs."""

    ids: list[str]
    tasks: list[str]
    categories: list[str]
    scores: dict[str, list[float]]


class _Fusion(msgspec.Struct):
    fuse: bool = False
    weight: float | None = None


class _Settings(msgspec.Struct):
    """Those of a result's `settings` that are shown."""

    top_k: int = 100
    bm25_weight: float | None = None
    examples: int | None = None
    reranker: _Fusion = msgspec.field(default_factory=_Fusion)


@dataclass(frozen=True)
class EvaluateResult:
    dataset: str
    """The dataset's name."""
    fingerprint: str
    """A hash of the corpus, queries and labels."""
    split: str
    """The split that was scored."""
    queries: int
    """How many queries were scored."""
    without_positive: int
    """Queries left out because no tool is right for them."""
    view: str | None
    """How tools were written for the models. None for a run from elsewhere."""
    instruction: bool | None
    """Whether each query had its instruction before it. None for a run from elsewhere."""
    instruction_fingerprint: str | None
    """A hash of the instructions, if they were used."""
    retriever: str
    """The name of the first stage."""
    reranker: str | None
    """The name of the reranker, if there was one."""
    settings: dict[str, Any]
    """The models' revisions, weights and other settings that decide the scores."""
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
    """Each query's scores, as the parallel lists `ids`, `tasks`, `categories` and, by metric, `scores`."""
    categories: dict[str, dict[str, float]] = field(default_factory=dict)
    """Each category's mean of task means."""
    protocol: str | None = None
    """The published protocol that was followed, if any."""
    departures: list[str] = field(default_factory=list)
    """The flags that overrode the protocol."""
    average: str = "queries"
    """What the protocol takes its mean over."""
    protocol_mean: dict[str, float] = field(default_factory=dict)
    """The protocol's own mean, to set beside its published figures."""
    html: str | None = None
    """The page that was written, if one was asked for."""
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    """A 95% interval for each of `metrics`."""
    model_written: int = 0
    """How many of the scored queries a model wrote."""

    @property
    def fused(self) -> bool:
        """Whether the reranker's scores were fused with the first stage's."""
        return msgspec.convert(self.settings, _Settings).reranker.fuse

    @property
    def system(self) -> str:
        reranking = f", reranked by {self.reranker}" if self.reranker else ""
        return self.retriever + reranking + (" (fused)" if self.fused else "")


def report(result: EvaluateResult) -> None:
    instruction = {True: ", with instructions", False: ", no instructions", None: ""}[result.instruction]
    view = f", {result.view} view" if result.view else ""
    queries = counted(result.queries, "query")
    say(f"{result.system} on {result.dataset} ({result.split}, {queries}{view}{instruction})")
    columns = {"Over queries": result.metrics, "Over tasks": result.task_mean, "Over categories": result.category_mean}
    if result.reranker:
        columns["First stage, over queries"] = result.first_stage
    rows = [[metric, *(percent(means[metric]) for means in columns.values())] for metric in result.metrics]
    table(["Metric", *columns], rows)
    deepest = [metric for metric in result.metrics if metric.startswith(("ndcg", "recall", "completeness"))][-3:]
    if len(result.tasks) > 1:
        rows = [[task, *(percent(means[metric]) for metric in deepest)] for task, means in result.tasks.items()]
        table(["Task", *deepest], rows)
    if len(result.categories) > 1:
        rows = [[name, *(percent(means[metric]) for metric in deepest)] for name, means in result.categories.items()]
        table(["Category", *deepest], rows)
    if result.protocol:
        but_for = f", but for {', '.join(result.departures)}" if result.departures else ""
        score = f"{deepest[0]} {percent(result.protocol_mean[deepest[0]])}"
        say(f"By the {result.protocol} protocol{but_for}: {score}, the mean over {result.average}.")
    settings = msgspec.convert(result.settings, _Settings)
    if settings.examples is not None:
        examples = counted(settings.examples, "example request") if settings.examples else "no example requests"
        say(f"The hybrid scored each request and its parts, by meaning and by words, with {examples} from train.")
    if (weight := settings.bm25_weight) is not None:
        say(f"BM25's share of the hybrid score, --bm25-weight: {weight:g}")
    if (weight := settings.reranker.weight) is not None:
        say(f"The reranker's share of the fused score, --reranker-weight: {weight:g}")
    say(f"First-stage recall@{settings.top_k}, a reranker's ceiling: {percent(result.first_stage_recall)}")
    if note := caution(deepest[0], result.metrics[deepest[0]], result.queries):
        say(note)
    if result.model_written:
        say(f"{counted(result.model_written, 'query is|queries are')} model-written, and easier than real ones.")
    if result.without_positive:
        say(f"{counted(result.without_positive, 'query has|queries have')} no positive, and cannot be scored.")
    if result.html:
        say(f"Wrote {result.html}.")
