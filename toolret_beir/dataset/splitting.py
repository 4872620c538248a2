"""Assigning queries to splits so that related ones stay together."""

import hashlib
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate

from toolret_beir.core.records import Query, split_precedence
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.near_copies import group_near_copies, match_near_copies
from toolret_beir.support.progress import log

_SMALL_GROUP = 20


def assign_splits(
    texts: dict[str, str], settled: dict[str, str], shares: dict[str, float], links: Sequence[tuple[str, str]] = ()
) -> dict[str, str]:
    """A split for each query of `texts` that `settled` has none for. Linked queries and near copies share one."""
    ids = list(texts)
    if len(settled) == len(ids) or len({*shares, *settled.values()}) == 1:
        return {query_id: next(iter(shares)) for query_id in ids if query_id not in settled}
    place = {query_id: at for at, query_id in enumerate(ids)} if links else {}
    labels = group_near_copies(list(texts.values()), [(place[one], place[other]) for one, other in links])
    groups: dict[int, list[str]] = {}
    for query_id, label in zip(ids, labels, strict=True):
        groups.setdefault(label, []).append(query_id)

    names, bounds = list(shares), list(accumulate(shares.values()))[:-1]
    assigned: dict[str, str] = {}
    for members in groups.values():
        if claims := {settled[member] for member in members if member in settled}:
            split = max(claims, key=split_precedence)
        else:
            split = names[bisect(bounds, _hash_fraction(min(members)))]
            # One template with thousands of copies would swamp a small split.
            if len(members) > max(_SMALL_GROUP, shares[split] * len(ids) / 4):
                split = max(names, key=shares.__getitem__)
        assigned |= {member: split for member in members if member not in settled}
    if empty := [name for name in names if name not in {*assigned.values(), *settled.values()}]:
        log.warning(
            "No query fell into %s. Near copies and a dialogue's turns stay together, which leaves %s to split.",
            " or ".join(empty),
            counted(len(groups), "group"),
        )
    return assigned


def _hash_fraction(text: str) -> float:
    """A number from 0 to 1 that depends on the text alone."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) / 2**64


def find_leaks(dataset: Dataset) -> dict[str, str]:
    """Each held-out query that is a copy or near copy of a query in an earlier split, with that query."""
    by_level: dict[int, list[Query]] = {}
    for split, qrels in dataset.qrels.items():
        known = (dataset.queries[query_id] for query_id in qrels if query_id in dataset.queries)
        by_level.setdefault(split_precedence(split)[0], []).extend(known)
    leaks: dict[str, str] = {}
    earlier: list[Query] = []
    for _, held_out in sorted(by_level.items()):
        matches = match_near_copies([query.text for query in held_out], [query.text for query in earlier])
        leaks |= {held_out[position].id: earlier[match].id for position, (match, _) in matches.items()}
        earlier += held_out
    return leaks
