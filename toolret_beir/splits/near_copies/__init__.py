"""Finding queries that are copies of each other but for a few words or values.

Two are near copies when most of their word pairs agree, once values and names are masked, unless the words in which
they differ are what sends them to different tools.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from toolret_beir.core.ids import normal_text
from toolret_beir.core.progress import track
from toolret_beir.core.records import Request
from toolret_beir.splits.near_copies.minhash import Indices, MinHashIndex
from toolret_beir.splits.near_copies.requests import ask_for_different_things, tools_hash
from toolret_beir.splits.near_copies.word_pairs import read_word_pairs

__all__ = ["THRESHOLD", "Indices", "NearCopies", "join", "match_near_copies"]

THRESHOLD = 0.6
_BANDS = 40
# Names are known by their capitals, so a copy in another letter case shows only when they are left unmasked.
_UNMASKED_THRESHOLD, _UNMASKED_BANDS = 0.75, 10


class NearCopies:
    """An index of requests, which are known by their positions."""

    def __init__(self, requests: Sequence[Request]) -> None:
        self._requests = requests
        self._different: set[tuple[int, int]] = set()
        self._tools = np.fromiter(map(tools_hash, requests), np.uint32, len(requests))
        self._indexes = (
            MinHashIndex(self._tools, THRESHOLD, _BANDS),
            MinHashIndex(self._tools, _UNMASKED_THRESHOLD, _UNMASKED_BANDS),
        )
        with track("Indexing the queries", len(requests)) as advance:
            for readings in read_word_pairs([request.text for request in requests]):
                for index, pairs in zip(self._indexes, readings, strict=True):
                    index.add(pairs)
                advance(len(pairs.sizes))

    def groups(self, among: Indices) -> Indices:
        """A label for each request. Those `among` these positions share theirs with their near copies."""
        labels = np.arange(len(self._requests))
        for index, left, right in self._candidates(among, among):
            pending = labels[left] != labels[right]
            left, right, _ = index.similar(left[pending], right[pending])
            alike = self._ask_alike(left, right)
            labels = join(labels, left[alike], right[alike])
        return labels

    def closest(self, probes: Indices, targets: Indices, enough: float = 1) -> dict[int, tuple[int, float]]:
        """For each probe that has one, its closest near copy among the targets, and their similarity.

        A probe's search ends at the first that is similar `enough`.
        """
        best, match = np.zeros(len(self._requests)), np.full(len(self._requests), -1)
        copies, originals = self._exact_copies(probes, targets)
        best[copies], match[copies] = 1, originals
        for index, left, right in self._candidates(probes, targets):
            pending = (best[left] < enough) & (match[left] != right)
            left, right, similarity = index.similar(left[pending], right[pending])
            better = similarity > best[left]
            better[better] = self._ask_alike(left[better], right[better])
            best[left[better]], match[left[better]] = similarity[better], right[better]
        return {int(probe): (int(match[probe]), round(float(best[probe]), 3)) for probe in np.flatnonzero(best)}

    def _exact_copies(self, probes: Indices, targets: Indices) -> tuple[Indices, Indices]:
        ranked = targets[np.argsort(self._text_hashes[targets], kind="stable")]
        copies = probes[np.isin(self._text_hashes[probes], self._text_hashes[targets])]
        return copies, ranked[np.searchsorted(self._text_hashes[ranked], self._text_hashes[copies])]

    @cached_property
    def _text_hashes(self) -> Indices:
        return np.fromiter((hash(normal_text(request.text)) for request in self._requests), np.int64)

    def _candidates(self, probes: Indices, targets: Indices) -> Iterator[tuple[MinHashIndex, Indices, Indices]]:
        if not len(probes) or not len(targets):
            return
        with track("Looking for near copies", _BANDS + _UNMASKED_BANDS) as advance:
            for index in self._indexes:
                yield from ((index, left, right) for left, right in index.candidates(probes, targets, advance))

    def _ask_alike(self, left: Indices, right: Indices) -> NDArray[np.bool]:
        alike: NDArray[np.bool] = self._tools[left] == self._tools[right]
        doubtful = zip(left[~alike].tolist(), right[~alike].tolist(), strict=True)
        alike[~alike] = [not self._differ(*pair) for pair in doubtful]
        return alike

    def _differ(self, one: int, other: int) -> bool:
        pair = one, other
        if pair not in self._different and ask_for_different_things(self._requests[one], self._requests[other]):
            self._different.add(pair)  # It will come up again in most bands.
        return pair in self._different


def match_near_copies(requests: Sequence[Request], references: Sequence[Request]) -> dict[int, tuple[int, float]]:
    """For each request that has one, the position of its closest near copy among `references`, and their similarity."""
    if not requests or not references:
        return {}
    start = len(requests)
    found = NearCopies([*requests, *references]).closest(np.arange(start), np.arange(len(references)) + start)
    return {position: (match - start, similarity) for position, (match, similarity) in found.items()}


def join(labels: Indices, left: Indices, right: Indices) -> Indices:
    """New labels, which are also the same for each pair of positions in `left` and `right`."""
    if not len(left):
        return labels
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = coo_array((np.ones(len(left)), (labels[left], labels[right])), shape=(len(labels), len(labels)))
    merged: Indices = connected_components(edges, directed=False)[1].astype(np.int64)
    return merged[labels]
