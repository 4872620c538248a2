"""Held-out queries that an earlier split gives away."""

from collections.abc import Sequence

import numpy as np

from toolret_beir.core.records import split_level
from toolret_beir.splits.near_copies import THRESHOLD, NearCopies
from toolret_beir.splits.rule import LabelledQuery


def find_leaks(queries: Sequence[LabelledQuery]) -> dict[str, str]:
    """The id of each held-out query that is a copy or near copy of a query in an earlier split, with that query's."""
    # Test sets may overlap, since none of them is trained on.
    levels = np.array([split_level(query.split or "") for query in queries])
    leaks: dict[str, str] = {}
    if len(held_out := np.unique(levels)[1:]):
        copies = NearCopies(queries)
        for level in held_out:
            found = copies.closest(np.flatnonzero(levels == level), np.flatnonzero(levels < level), THRESHOLD)
            leaks |= {queries[position].id: queries[match].id for position, (match, _) in found.items()}
    return leaks
