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
    split_of = {
        query_id: split for split, qrels in dataset.qrels.items() for query_id in qrels if query_id in dataset.queries
    }
    samples = []
    for query_id in seeded_sample(list(split_of), size, seed=0):
        split, text = split_of[query_id], dataset.queries[query_id].text
        labelled = [Hit(tool_id) for tool_id in positives(dataset.qrels[split][query_id])]
        row = mined.get(query_id) or NegativeRow(query_id, labelled, [])
        samples.append(Sample(query_id, split, text, _shown(dataset, row.positives), _shown(dataset, row.negatives)))
    return samples


def _shown(dataset: Dataset, hits: list[Hit]) -> list[ShownTool]:
    return [
        ShownTool(hit.tool_id, render_tool(dataset.tools[hit.tool_id], "compact")[:_SHOWN_CHARS], hit.score)
        for hit in hits
        if hit.tool_id in dataset.tools
    ]
