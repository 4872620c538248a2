"""A dataset's training queries, as example requests of their tools."""

from toolret_beir.core.records import positives, seeded_sample
from toolret_beir.dataset.contents import Dataset
from toolret_beir.splits.training_split import TrainingSplit

EXAMPLE_SPLIT = "train"

_MOST_FOR_A_TOOL = 16


def examples_in(dataset: Dataset) -> dict[str, list[str]]:
    """By tool id. None of them is a copy or near copy of a query in another split."""
    if EXAMPLE_SPLIT not in dataset.qrels:
        return {}
    leaking = TrainingSplit(dataset, EXAMPLE_SPLIT).leaking
    queries_of: dict[str, list[str]] = {}
    for query_id, grades in dataset.qrels[EXAMPLE_SPLIT].items():
        if query_id not in leaking and query_id in dataset.queries and dataset.queries[query_id].text.strip():
            for tool_id in positives(grades):
                queries_of.setdefault(tool_id, []).append(query_id)
    return {
        tool_id: [dataset.queries[query_id].text for query_id in seeded_sample(query_ids, _MOST_FOR_A_TOOL, seed=0)]
        for tool_id, query_ids in queries_of.items()
        if tool_id in dataset.tools
    }
