"""The usual split: near copies and a dialogue's turns form a group, and a hash of the group picks its split."""

from bisect import bisect
from itertools import accumulate

import numpy as np

from toolret_beir.core.ids import hash_fraction
from toolret_beir.core.records import split_precedence
from toolret_beir.splits.near_copies import Indices, join
from toolret_beir.splits.partition import Partition

_SMALL_GROUP = 20


def split_by_wording(partition: Partition) -> None:
    queries, shares = partition.queries, partition.rule.shares
    names, bounds = list(shares), list(accumulate(shares.values()))[:-1]
    labels = _with_dialogues(partition) if partition.dialogues else partition.copies.groups(partition.new)
    for group in partition.new_by_label(labels):
        if claims := partition.claims_on(group):
            split = min(claims, key=split_precedence)
        else:
            split = names[bisect(bounds, hash_fraction(min(queries[position].id for position in group)))]
            # One template with thousands of copies would swamp a small split.
            if len(group) > max(_SMALL_GROUP, shares[split] * len(queries) / 4):
                split = partition.rule.largest
        for position in group:
            partition.place(position, split)


def _with_dialogues(partition: Partition) -> Indices:
    """Join new turns to each other. An older turn claims the new one beside it for its split."""
    queries, labels = partition.queries, partition.copies.groups(partition.new)
    wordings = partition.copies.groups(np.arange(len(queries))) if partition.settled else labels
    before, after = partition.dialogues.links(queries, wordings)
    is_new = np.isin([before, after], partition.new)
    mixed, both = is_new[0] != is_new[1], is_new.all(axis=0)
    for pair in zip(before[mixed].tolist(), after[mixed].tolist(), strict=True):
        for new, old in (pair, pair[::-1]):
            if split := partition.splits[old]:
                partition.claims[new] = (*partition.claims.get(new, ()), split)
    return join(labels, before[both], after[both])
