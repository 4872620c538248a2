"""Assigning queries to splits, so that related ones stay together and those that have a split keep it."""

from collections.abc import Sequence

from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.splitting.by_group import split_by_group
from toolret_beir.dataset.splitting.by_time import split_by_time
from toolret_beir.dataset.splitting.by_wording import split_by_wording
from toolret_beir.dataset.splitting.dialogues import Dialogues
from toolret_beir.dataset.splitting.division import Division, Member, SplitRule
from toolret_beir.dataset.splitting.leaks import find_leaks

__all__ = ["Dialogues", "Member", "SplitRule", "assign_splits", "find_leaks", "members_of"]


def members_of(dataset: Dataset) -> list[Member]:
    """The labelled queries of a dataset, once for each split that they are in."""
    return [
        Member(query.text, dataset.tools_of(grades), id=query.id, split=split, groups=query.groups, time=query.time)
        for split, qrels in dataset.qrels.items()
        for query_id, grades in qrels.items()
        if (query := dataset.queries.get(query_id))
    ]


def assign_splits(members: Sequence[Member], rule: SplitRule, dialogues: Dialogues | None = None) -> dict[Member, str]:
    """Give a split to each member that has none. Returns those that would tie two splits together, with the reason."""
    if all(member.split for member in members):
        return {}
    if len({*rule.shares, *(member.split for member in members if member.split)}) == 1:
        for member in members:
            member.split = rule.largest
        return {}
    division = Division(members, rule, dialogues or Dialogues())
    if rule.by is None:
        split_by_wording(division)
    elif rule.by == "time":
        split_by_time(division)
    else:
        split_by_group(division)
    return division.straddlers
