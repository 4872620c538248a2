"""Finding similar sets of word pairs by MinHash bands.

The index is our own because the libraries' return whole buckets, which is quadratic on templated data. Here a text
meets a bounded number of neighbours in each band.
"""

import zlib
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toolret_beir.splits.near_copies.word_pairs import PAIR_BITS, WordPairs

Indices = NDArray[np.int64]

_HASHES, _BAND_ROWS, _NEIGHBOURS = 120, 3, 4
_BATCH, _TEXTS_PER_PASS = 2**15, 2**13


class MinHashIndex:
    def __init__(self, kinds: NDArray[np.uint32], threshold: float, bands: int) -> None:
        """`kinds` has a hash for each text that is to be added. Of equal texts, those of one kind meet first."""
        self._kinds, self._threshold, self._bands = kinds, threshold, bands
        self._starts = np.zeros(len(kinds) + 1, dtype=np.int64)
        self._sketch = np.empty((len(kinds), 4), dtype=np.uint64)
        self._hashes, self._count = bytearray(), 0

    def add(self, pairs: WordPairs) -> None:
        first, self._count = self._count, self._count + len(pairs.sizes)
        self._starts[first + 1 : self._count + 1] = self._starts[first] + np.cumsum(pairs.sizes)
        self._sketch[first : self._count] = _sketch(_min_hashes(pairs, range(_HASHES)))
        self._hashes += pairs.hashes.data

    def candidates(
        self, probes: Indices, targets: Indices, advance: Callable[[int], None]
    ) -> Iterator[tuple[Indices, Indices]]:
        """Batches of (probe, target) that agree on a band. A probe occurs once in a batch."""
        for last_band, band in pairwise(map(self._band, [self._bands - 1, *range(self._bands)])):
            # Within a crowded bucket, another band puts the most alike side by side.
            keys = (band.astype(np.uint64) << 32) | (last_band & 0xFFFF0000) | (self._kinds & 0xFFFF)
            ranked = targets[np.argsort(keys[targets], kind="stable")]
            if probes is targets:
                asking, places, offsets = ranked, np.arange(len(ranked)), range(1, _NEIGHBOURS + 1)
            else:
                asking, offsets = probes, range(-_NEIGHBOURS, _NEIGHBOURS)
                places = np.searchsorted(keys[ranked], keys[probes])
            own, theirs = band[asking], band[ranked]
            for offset in offsets:
                beside = np.clip(places + offset, 0, len(ranked) - 1)
                same = own == theirs[beside]
                yield asking[same], ranked[beside[same]]
            advance(1)

    def similar(self, left: Indices, right: Indices) -> tuple[Indices, Indices, NDArray[np.float64]]:
        """The pairs that reach the threshold, with their exact Jaccard similarity."""
        similarity = np.zeros(len(left))
        for start in range(0, len(left), _BATCH):
            batch = slice(start, start + _BATCH)
            likely = start + np.flatnonzero(self._estimate(left[batch], right[batch]) >= self._threshold - 0.2)
            ours, theirs = self._sets(left[likely]), self._sets(right[likely])
            shared = np.diff(ours.multiply(theirs).indptr)
            similarity[likely] = shared / (np.diff(ours.indptr) + np.diff(theirs.indptr) - shared)
        near = similarity >= self._threshold
        return left[near], right[near], similarity[near]

    def _estimate(self, left: Indices, right: Indices) -> NDArray[np.float64]:
        # Unequal hashes differ in their two bits three times in four. The estimate's deviation is under 0.055.
        bits = self._sketch.take(left, 0) ^ self._sketch.take(right, 0)
        unequal = np.bitwise_count(bits[:, 0] | bits[:, 2]) + np.bitwise_count(bits[:, 1] | bits[:, 3])
        return np.asarray(1 - unequal / (0.75 * _HASHES))

    def _band(self, number: int) -> NDArray[np.uint32]:
        """Each text's key in a band. To store all bands would double the size of the index."""
        keys, hashes = np.zeros(self._count, dtype=np.uint32), np.frombuffer(self._hashes, dtype=np.uint32)
        for first in range(0, self._count, _TEXTS_PER_PASS):
            starts, chunk = self._starts[first : first + _TEXTS_PER_PASS + 1], slice(first, first + _TEXTS_PER_PASS)
            pairs = WordPairs(hashes[starts[0] : starts[-1]], np.diff(starts))
            for row in _min_hashes(pairs, range(number * _BAND_ROWS, (number + 1) * _BAND_ROWS)):
                keys[chunk] = (keys[chunk] + row) * np.uint32(0x9E3779B1)
        return keys

    def _sets(self, texts: Indices) -> Any:
        """A sparse matrix with a row for each of these texts, and a column for each possible word pair."""
        from scipy.sparse import csr_array

        sizes = self._starts[texts + 1] - self._starts[texts]
        starts = np.r_[0, np.cumsum(sizes)].astype(np.int32)
        places = np.repeat(self._starts[texts] - starts[:-1], sizes) + np.arange(starts[-1])
        columns = np.frombuffer(self._hashes, dtype=np.int32)[places]
        return csr_array((np.ones(len(columns), dtype=bool), columns, starts), shape=(len(texts), 2**PAIR_BITS))


def _min_hashes(pairs: WordPairs, numbers: range) -> NDArray[np.uint32]:
    """A row for each of the numbered hash functions, and a column for each text."""
    starts = np.cumsum(pairs.sizes) - pairs.sizes
    signature = np.empty((len(numbers), len(pairs.sizes)), dtype=np.uint32)
    for number, row in zip(numbers, signature, strict=True):
        multiplier = np.uint32(zlib.crc32(b"minhash %d" % number) | 1)
        np.minimum.reduceat(pairs.hashes * multiplier, starts, out=row)
    return signature


def _sketch(signature: NDArray[np.uint32]) -> NDArray[np.uint64]:
    """Two bits of each MinHash, packed into four words a text."""
    bits = np.zeros((signature.shape[1], 2, 128), dtype=bool)
    bits[:, 0, :_HASHES], bits[:, 1, :_HASHES] = (signature.T & 16) > 0, (signature.T & 32) > 0
    return np.packbits(bits.reshape(len(bits), -1), axis=1).view(np.uint64)
