"""Assigning queries to splits so that related ones stay together."""

import hashlib
import math
from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate

from toolret_beir.core.errors import UsageError
from toolret_beir.core.records import check_split_name, parse_pairs, split_precedence
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.near_copies import group_near_copies, match_near_copies
from toolret_beir.support.progress import log

DEFAULT_SPLITS = "train=0.9,dev=0.05,test=0.05"

_SMALL_GROUP = 20


def parse_shares(splits: str | Mapping[str, float]) -> dict[str, float]:
    given = parse_pairs("--splits", splits.split(","), DEFAULT_SPLITS) if isinstance(splits, str) else splits
    try:
        shares = {name: float(given[name]) for name in sorted(given, key=split_precedence)}
    except ValueError:
        raise UsageError(f"--splits takes a number for each split, as in {DEFAULT_SPLITS}.") from None
    for name in shares:
        check_split_name(name)
    if not all(share >= 0 for share in shares.values()) or not math.isclose(sum(shares.values()), 1, abs_tol=1e-6):
        raise UsageError(f"The shares of --splits must add up to 1, with none negative, as in {DEFAULT_SPLITS}.")
    return {name: share for name, share in shares.items() if share > 0}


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
            split = names[bisect(bounds, int.from_bytes(hashlib.sha256(min(members).encode()).digest()[:8]) / 2**64)]
            # One template with thousands of copies would swamp a small split.
            if len(members) > max(_SMALL_GROUP, shares[split] * len(ids) / 4):
                split = max(names, key=shares.__getitem__)
        assigned |= {member: split for member in members if member not in settled}
    if empty := [name for name in names if name not in {*assigned.values(), *settled.values()}]:
        log.warning(
            "No query fell into %s. Near copies and a dialogue's turns stay together, which leaves %d groups to split.",
            " or ".join(empty),
            len(groups),
        )
    return assigned


def find_leaks(dataset: Dataset) -> dict[str, str]:
    """Each held-out query that is a copy or near copy of a query in an earlier split, with that query."""
    leaks: dict[str, str] = {}
    known = {split: [q for q in qrels if q in dataset.queries] for split, qrels in dataset.qrels.items()}
    for level in sorted({split_precedence(split)[0] for split in known})[1:]:
        held_out = [q for split, ids in known.items() if split_precedence(split)[0] == level for q in ids]
        earlier = [q for split, ids in known.items() if split_precedence(split)[0] < level for q in ids]
        matches = match_near_copies(*([dataset.queries[q].text for q in ids] for ids in (held_out, earlier)))
        leaks |= {held_out[at]: earlier[match] for at, (match, _) in matches.items()}
    return leaks
