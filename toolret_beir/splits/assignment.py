"""Giving each query a split: its source's, or else the one that it had, or else the one that the rule picks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from msgspec import structs

from toolret_beir.splits.by_group import split_by_group
from toolret_beir.splits.by_time import split_by_time
from toolret_beir.splits.by_wording import split_by_wording
from toolret_beir.splits.dialogues import Dialogues
from toolret_beir.splits.partition import Partition
from toolret_beir.splits.rule import LabelledQuery, SplitRule, brings_new_groups, identity


class Earlier(Protocol):
    """The splits that a folder has given out before."""

    def split_of(self, query: LabelledQuery) -> str | None: ...

    def bound_queries(self, is_wanted: Callable[[str], bool]) -> list[LabelledQuery]: ...


@dataclass(frozen=True)
class Assignment:
    """Queries are known by their ids."""

    splits: dict[str, str] = field(default_factory=dict)
    dropped: dict[str, str] = field(default_factory=dict)
    """The queries that would tie two splits together, each with the reason."""
    held_back: dict[str, LabelledQuery] = field(default_factory=dict)
    """Queries whose new tools or users belong in another split. Each is to stay as it was, which is given here."""
    kept: int = 0
    """How many have their earlier split, and none from their source."""


def assign(
    queries: Sequence[LabelledQuery],
    rule: SplitRule,
    earlier: Earlier | None = None,
    dialogues: Dialogues | None = None,
) -> Assignment:
    """Related queries stay together. Nothing that is passed in is changed.

    A query's `split` is the one from its source, if it has one. `dialogues` knows the queries by their positions.
    """
    starting = [_starting_split(query, earlier) for query in queries]
    kept = sum(bool(split and not query.split) for query, split in zip(queries, starting, strict=True))
    past = _bearing_on(queries, rule, earlier) if earlier else []
    regrouped = {old.id: old for old in past if not old.has_left}
    starting = [None if query.id in regrouped else split for query, split in zip(queries, starting, strict=True)]
    partition = Partition([*queries, *past], [*starting, *(old.split for old in past)], rule, dialogues or Dialogues())
    _divide(partition)

    assignment = Assignment(kept=kept)
    for position, query in enumerate(queries):
        split = partition.splits[position]
        if (old := regrouped.get(query.id)) and split != old.split:
            assignment.held_back[query.id], split = old, old.split
        if split is None:
            assignment.dropped[query.id] = partition.straddlers[position]
        else:
            assignment.splits[query.id] = split
    return assignment


def _starting_split(query: LabelledQuery, earlier: Earlier | None) -> str | None:
    """Not even its source may move a held-out query to train."""
    before = earlier.split_of(query) if earlier else None
    return before if before and query.split in (None, "train") else query.split


def _bearing_on(queries: Sequence[LabelledQuery], rule: SplitRule, earlier: Earlier) -> list[LabelledQuery]:
    """Earlier queries that have left, and those that have come again with another tool or user."""
    present = {identity(query): query for query in queries}
    by_groups = rule.by not in (None, "time")
    found = earlier.bound_queries(lambda key: key not in present or (by_groups and present[key].split is None))
    return [
        structs.replace(old, has_left=now is None)
        for old in found
        if (now := present.get(identity(old))) is None or brings_new_groups(now, old, rule)
    ]


def _divide(partition: Partition) -> None:
    rule = partition.rule
    if not len(partition.new):
        return
    if len({*rule.shares, *partition.settled}) == 1:
        partition.splits = [rule.largest] * len(partition.splits)
    elif rule.by is None:
        split_by_wording(partition)
    elif rule.by == "time":
        split_by_time(partition)
    else:
        split_by_group(partition)
