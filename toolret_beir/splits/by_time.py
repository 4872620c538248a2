"""`--split-by time`: the latest queries are held out."""

import math
from bisect import bisect
from itertools import accumulate

import numpy as np

from toolret_beir.splits.near_copies import join
from toolret_beir.splits.partition import Partition


def split_by_time(partition: Partition) -> None:
    """A dialogue's time is that of its first turn. Queries with no time count as the earliest."""
    queries, names = partition.queries, list(partition.rule.shares)
    times = np.array([math.nan if query.time is None else query.time for query in queries])
    labels = np.arange(len(queries))
    labels = join(labels, *partition.dialogues.links(queries, labels))
    starts = np.full(len(queries), math.nan)
    np.fmin.at(starts, labels, times)
    times = np.where(np.isnan(starts), -math.inf, starts)[labels]

    cut_offs = _earlier_cut_offs(partition, times.tolist()) or _cut_offs(
        partition, sorted(times[partition.new].tolist())
    )
    split_of_dialogue = {label: split for split, positions in partition.settled.items() for label in labels[positions]}
    for position in partition.new.tolist():
        partition.place(position, split_of_dialogue.get(labels[position]) or names[bisect(cut_offs, times[position])])


def _earlier_cut_offs(partition: Partition, times: list[float]) -> list[float]:
    """When each held-out split begins, if one has begun. To move that would train on queries later than its own."""
    starts = [
        min(
            (times[position] for position in partition.settled.get(split, ()) if times[position] > -math.inf),
            default=math.inf,
        )
        for split in list(partition.rule.shares)[1:]
    ]
    return list(accumulate(starts[::-1], min))[::-1] if min(starts, default=math.inf) < math.inf else []


def _cut_offs(partition: Partition, times: list[float]) -> list[float]:
    """The times nearest to the shares. Queries of one moment stay together, and the first moment is never held out."""
    later = times[bisect(times, times[0]) :] or [math.inf]
    shares = list(accumulate(partition.rule.shares.values()))[:-1]
    return [later[min(max(round(share * len(times)) - len(times) + len(later), 0), len(later) - 1)] for share in shares]
