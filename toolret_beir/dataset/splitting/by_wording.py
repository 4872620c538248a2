"""The usual split: near copies and a dialogue's turns form a group, and a hash of the group picks its split."""

from bisect import bisect
from itertools import accumulate

import numpy as np

from toolret_beir.core.ids import hash_fraction
from toolret_beir.core.records import split_precedence
from toolret_beir.dataset.near_copies import Indices, join
from toolret_beir.dataset.splitting.division import Division

_SMALL_GROUP = 20


def split_by_wording(division: Division) -> None:
    members, shares = division.members, division.rule.shares
    names, bounds = list(shares), list(accumulate(shares.values()))[:-1]
    labels = _with_dialogues(division) if division.dialogues else division.copies.groups(division.new)
    for group in division.new_by_label(labels):
        if claims := division.claims_on(group):
            split = min(claims, key=split_precedence)
        else:
            split = names[bisect(bounds, hash_fraction(min(members[position].id for position in group)))]
            # One template with thousands of copies would swamp a small split.
            if len(group) > max(_SMALL_GROUP, shares[split] * len(members) / 4):
                split = division.rule.largest
        for position in group:
            division.place(position, split)


def _with_dialogues(division: Division) -> Indices:
    """Join new turns to each other. An older turn claims the new one beside it for its split."""
    members, labels = division.members, division.copies.groups(division.new)
    wordings = division.copies.groups(np.arange(len(members))) if division.settled else labels
    before, after = division.dialogues.links(members, wordings)
    is_new = np.isin([before, after], division.new)
    mixed, both = is_new[0] != is_new[1], is_new.all(axis=0)
    for pair in zip(before[mixed].tolist(), after[mixed].tolist(), strict=True):
        for new, old in (pair, pair[::-1]):
            if split := members[old].split:
                division.claims[new] = (*division.claims.get(new, ()), split)
    return join(labels, before[both], after[both])
