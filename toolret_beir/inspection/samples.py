"""Queries to show, each with its tools and negatives."""

from dataclasses import dataclass

from toolret_beir.core.records import Hit, NegativeRow, positives, seeded_sample
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.views import render_tool

_SHOWN_CHARS = 300


@dataclass(frozen=True)
class ShownTool:
    id: str
    text: str
    """The start of its compact view."""
    score: float | None


@dataclass(frozen=True)
class Sample:
    id: str
    split: str
    text: str
    positives: list[ShownTool]
    negatives: list[ShownTool]


def sample_queries(dataset: Dataset, mined: dict[str, NegativeRow], size: int) -> list[Sample]:
    def shown(hits: list[Hit]) -> list[ShownTool]:
        known = (hit for hit in hits if hit.tool_id in dataset.tools)
        return [
            ShownTool(h.tool_id, render_tool(dataset.tools[h.tool_id], "compact")[:_SHOWN_CHARS], h.score)
            for h in known
        ]

    split_of = {q: split for split, qrels in dataset.qrels.items() for q in qrels if q in dataset.queries}
    samples = []
    for query_id in seeded_sample(list(split_of), size, seed=0):
        split = split_of[query_id]
        row = mined.get(query_id) or NegativeRow(
            query_id, list(map(Hit, positives(dataset.qrels[split][query_id]))), []
        )
        samples.append(
            Sample(query_id, split, dataset.queries[query_id].text, shown(row.positives), shown(row.negatives))
        )
    return samples
