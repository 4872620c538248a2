"""The queries, positives and negatives that a model is trained on."""

from collections.abc import Callable
from dataclasses import dataclass

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.records import Query, positives, seeded_sample
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.storage import choose_set, read_negatives


@dataclass(frozen=True)
class Example:
    query: Query
    grades: dict[str, int]
    """The positives to learn."""
    negatives: list[str]
    right: list[str]
    """Every tool that must not be used against the query."""


@dataclass(frozen=True)
class TrainingSet:
    examples: list[Example]
    tool_text: Callable[[str], str]
    instruction: bool
    negatives_per_step: int
    epochs: int
    seed: int


def read_examples(
    dataset: Dataset, split: str, set: str | None, negatives: bool, limit: int | None, seed: int
) -> list[Example]:
    qrels = dataset.split(split)
    rows = read_negatives(dataset, choose_set(dataset, set), split) if negatives else ()
    wrong = {row.query_id: [hit.tool_id for hit in row.negatives] for row in rows}
    right = dataset.positives_by_text()
    examples = [
        Example(
            dataset.queries[query_id],
            {tool: qrels[query_id][tool] for tool in positives(qrels[query_id])},
            wrong.get(query_id, []),
            right[query_id],
        )
        for query_id in seeded_sample(
            [query_id for query_id, grades in qrels.items() if positives(grades)], limit, seed
        )
    ]
    if not examples:
        raise ToolretError(f"No query of the split {split} has a positive. Choose another --split.")
    return examples
