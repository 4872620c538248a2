"""`--split-by` a tool, a server or a column: each group of queries lies in one split."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from toolret_beir.core.ids import hash_fraction
from toolret_beir.core.records import split_precedence
from toolret_beir.splits.near_copies import Indices, join
from toolret_beir.splits.partition import Partition
from toolret_beir.splits.rule import LabelledQuery, group_of_tool

Groups = tuple[str, ...]


@dataclass(slots=True)
class _Bundle:
    """Groups that go to one split."""

    groups: list[str]
    size: float
    """Its new queries. One that is in several groups counts for a part of each."""
    claims: set[str]


def split_by_group(partition: Partition) -> None:
    groups = _groups_of_queries(partition)
    taken: dict[str, str] = {}
    for split in sorted(partition.settled, key=split_precedence):
        taken |= {group: split for position in partition.settled[split] for group in groups[position]}
    planned = _plan(partition, list(_bundles(partition, groups, taken)), taken)

    # Those whose groups agree go first, so that the fewest are left between two splits.
    for position in sorted(partition.new.tolist(), key=lambda at: len({planned[group] for group in groups[at]})):
        splits = {taken[group] for group in groups[position] if group in taken} or {planned[groups[position][0]]}
        if len(splits) > 1:
            both = " and ".join(sorted(splits, key=split_precedence))
            partition.straddlers[position] = f"by {partition.rule.by}, it belongs in {both}"
        elif partition.place(position, split := splits.pop()):
            taken |= dict.fromkeys(groups[position], split)


def _groups_of_queries(partition: Partition) -> list[Groups]:
    tools = {tool for query in partition.queries for tool in query.tools}
    group_of = {tool: group_of_tool(tool, partition.rule) for tool in tools}

    def groups_of(query: LabelledQuery) -> Groups:
        found = query.groups if partition.rule.column else tuple(sorted({group_of[tool] for tool in query.tools}))
        return found or (query.id,)

    return list(map(groups_of, partition.queries))


def _bundles(partition: Partition, groups: list[Groups], taken: dict[str, str]) -> Iterator[_Bundle]:
    """Groups that share a query or a near copy stay together, unless that leaves too little to hold out."""
    sizes: dict[str, float] = {}
    claims: dict[str, set[str]] = {}
    for position in partition.new.tolist():
        for group in groups[position]:
            sizes[group] = sizes.get(group, 0) + 1 / len(groups[position])
            if position in partition.claims:
                claims.setdefault(group, set()).update(partition.claims[position])
    names, left = list(sizes), set(sizes)
    most = partition.rule.shares[partition.rule.largest] * len(partition.new)
    for labels in _from_wide_to_narrow(partition, groups, {name: number for number, name in enumerate(names)}):
        joined: dict[int, list[str]] = {}
        for name, label in zip(names, labels.tolist(), strict=True):
            if name in left:
                joined.setdefault(label, []).append(name)
        for bundle in joined.values():
            size, splits = sum(map(sizes.__getitem__, bundle)), {taken[name] for name in bundle if name in taken}
            if len(bundle) == 1 or (len(splits) < 2 and size <= most):
                left.difference_update(bundle)
                yield _Bundle(bundle, size, splits or {split for name in bundle for split in claims.get(name, ())})


def _from_wide_to_narrow(partition: Partition, groups: list[Groups], numbers: dict[str, int]) -> list[Indices]:
    """Labels for the groups: joined by queries and near copies, joined by queries, and each alone."""

    def joined(labels: Indices, pairs: Iterator[tuple[str, str]]) -> Indices:
        numbered = [(numbers[one], numbers[other]) for one, other in set(pairs)]
        return join(labels, *np.array(numbered, dtype=np.int64).reshape(-1, 2).T)

    alone = np.arange(len(numbers))
    by_query = joined(alone, (pair for position in partition.new for pair in pairwise(groups[position])))
    copies = partition.new_by_label(partition.copies.groups(partition.new))
    by_wording = joined(by_query, (pair for found in copies for pair in pairwise(groups[at][0] for at in found)))
    return [by_wording, by_query, alone]


def _plan(partition: Partition, bundles: list[_Bundle], taken: dict[str, str]) -> dict[str, str]:
    """A split for each group. They are dealt out by size, since with few of them a hash could leave a split empty."""
    rule, planned = partition.rule, dict(taken)
    present = [split for query, split in zip(partition.queries, partition.splits, strict=True) if not query.has_left]
    sizes = Counter(present)
    free = {min(bundle.groups): bundle for bundle in bundles if not bundle.claims}

    def give(bundle: _Bundle, split: str) -> None:
        planned.update(dict.fromkeys(bundle.groups, split))
        sizes[split] += round(bundle.size) or 1

    for bundle in bundles:
        if bundle.claims:
            give(bundle, min(bundle.claims, key=split_precedence))
    for split in (name for name in reversed(rule.shares) if name != rule.largest):
        spare = sorted(free, key=hash_fraction)
        if spare and not sizes[rule.largest]:
            spare.remove(max(spare, key=lambda name: free[name].size))
        for name in spare:
            if sizes[split] + free[name].size / 2 <= rule.shares[split] * len(present):
                give(free.pop(name), split)
        if spare and not sizes[split]:
            give(free.pop(min(spare, key=lambda name: free[name].size)), split)
    for bundle in free.values():
        give(bundle, rule.largest)
    return planned
