"""Queries to show, each with its tools, negatives and suspects."""

from collections.abc import Iterable
from dataclasses import dataclass

from toolret_beir.core.records import Hit, NegativeRow, positives, seeded_sample
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.views import render_tool

_SHOWN_CHARS = 300
_NOTES = {"twin_of_positive": "twin", "judge": "judged"}


@dataclass(frozen=True)
class ShownTool:
    id: str
    text: str
    """The start of its compact view."""
    score: float | None


@dataclass(frozen=True)
class ShownSuspect(ShownTool):
    probability: float
    reason: str

    @property
    def note(self) -> str:
        return _NOTES.get(self.reason, f"{self.probability:.0%}")


@dataclass(frozen=True)
class Sample:
    id: str
    split: str
    text: str
    positives: list[ShownTool]
    negatives: list[ShownTool]
    suspects: list[ShownSuspect]


def sample_queries(dataset: Dataset, mined: dict[str, NegativeRow], size: int) -> list[Sample]:
    split_of = {
        query_id: split for split, qrels in dataset.qrels.items() for query_id in qrels if query_id in dataset.queries
    }
    samples = []
    for query_id in seeded_sample(list(split_of), size, seed=0):
        split = split_of[query_id]
        labelled = [Hit(tool_id) for tool_id in positives(dataset.qrels[split][query_id])]
        samples.append(_sample(dataset, split, mined.get(query_id) or NegativeRow(query_id, labelled, [])))
    return samples


def telling_sample(dataset: Dataset, rows: Iterable[tuple[str, NegativeRow]]) -> Sample:
    """Of the rows, each with its split, the one that shows mining best: a likely suspect, and a hard negative."""

    def interest(entry: tuple[str, NegativeRow]) -> tuple[bool, float]:
        _, row = entry
        hardest = max((hit.score or 0 for hit in row.negatives), default=0)
        return any(suspect.is_likely for suspect in row.suspects), hardest

    return _sample(dataset, *max(rows, key=interest))


def _sample(dataset: Dataset, split: str, row: NegativeRow) -> Sample:
    def text(tool_id: str) -> str:
        return render_tool(dataset.tools[tool_id], "compact")[:_SHOWN_CHARS]

    def shown(hits: list[Hit]) -> list[ShownTool]:
        return [ShownTool(hit.tool_id, text(hit.tool_id), hit.score) for hit in hits if hit.tool_id in dataset.tools]

    suspects = [ShownSuspect(s.tool_id, text(s.tool_id), s.score, s.probability, s.reason) for s in row.suspects]
    query = dataset.queries[row.query_id]
    return Sample(query.id, split, query.text, shown(row.positives), shown(row.negatives), suspects)
