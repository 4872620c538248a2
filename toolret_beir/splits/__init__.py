"""Assigning queries to splits, so that related ones stay together and those that have a split keep it."""

from collections.abc import Sequence

from toolret_beir.dataset.contents import Dataset
from toolret_beir.splits.by_group import split_by_group
from toolret_beir.splits.by_time import split_by_time
from toolret_beir.splits.by_wording import split_by_wording
from toolret_beir.splits.dialogues import Dialogues
from toolret_beir.splits.leaks import find_leaks
from toolret_beir.splits.partition import LabelledQuery, Partition, SplitRule

__all__ = ["Dialogues", "LabelledQuery", "SplitRule", "assign_splits", "find_leaks", "labelled_queries"]


def labelled_queries(dataset: Dataset) -> list[LabelledQuery]:
    """The labelled queries of a dataset, once for each split that they are in."""
    return [
        LabelledQuery(
            query.text, dataset.tools_of(grades), id=query.id, split=split, groups=query.groups, time=query.time
        )
        for split, qrels in dataset.qrels.items()
        for query_id, grades in qrels.items()
        if (query := dataset.queries.get(query_id))
    ]


def assign_splits(
    members: Sequence[LabelledQuery], rule: SplitRule, dialogues: Dialogues | None = None
) -> dict[LabelledQuery, str]:
    """Give a split to each member that has none. Returns those that would tie two splits together, with the reason."""
    if all(member.split for member in members):
        return {}
    if len({*rule.shares, *(member.split for member in members if member.split)}) == 1:
        for member in members:
            member.split = rule.largest
        return {}
    partition = Partition(members, rule, dialogues or Dialogues())
    if rule.by is None:
        split_by_wording(partition)
    elif rule.by == "time":
        split_by_time(partition)
    else:
        split_by_group(partition)
    return partition.straddlers
