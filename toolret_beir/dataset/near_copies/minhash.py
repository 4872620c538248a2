"""Finding similar sets of word pairs by MinHash bands.

The index is our own because the libraries' return whole buckets, which is quadratic on templated data. Here a text
meets a bounded number of neighbours in each band.
"""

import zlib
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toolret_beir.dataset.near_copies.word_pairs import PAIR_BITS, WordPairs

Indices = NDArray[np.int64]

_HASHES, _BAND_ROWS, _NEIGHBOURS = 120, 3, 4
_BATCH = 2**15


class MinHashIndex:
    def __init__(self, kinds: NDArray[np.uint32], threshold: float, bands: int) -> None:
        """`kinds` has a hash for each text that is to be added. Of equal texts, those of one kind meet first."""
        self._kinds, self._threshold = kinds, threshold
        self._sizes = np.empty(len(kinds), dtype=np.int64)
        self._sketch = np.empty((len(kinds), 4), dtype=np.uint64)
        self._bands = np.empty((bands, len(kinds)), dtype=np.uint32)
        self._hashes, self._count = bytearray(), 0

    def add(self, pairs: WordPairs) -> None:
        chunk = slice(self._count, self._count + len(pairs.sizes))
        signature = _signature(pairs)
        self._sizes[chunk], self._sketch[chunk] = pairs.sizes, _sketch(signature)
        self._bands[:, chunk] = _band_keys(signature[: len(self._bands) * _BAND_ROWS])
        self._hashes += pairs.hashes.data
        self._count = chunk.stop

    def candidates(
        self, probes: Indices, targets: Indices, advance: Callable[[int], None]
    ) -> Iterator[tuple[Indices, Indices]]:
        """Batches of (probe, target) that agree on a band. A probe occurs once in a batch."""
        for number, band in enumerate(self._bands):
            # Within a crowded bucket, another band puts the most alike side by side.
            keys = (band.astype(np.uint64) << 32) | (self._bands[number - 1] & 0xFFFF0000) | (self._kinds & 0xFFFF)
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
                left, right = asking[same], ranked[beside[same]]
                for at in range(0, len(left), _BATCH):
                    yield left[at : at + _BATCH], right[at : at + _BATCH]
            advance(1)

    def similar(self, left: Indices, right: Indices) -> tuple[Indices, Indices, NDArray[np.float64]]:
        """The pairs that reach the threshold, with their exact Jaccard similarity."""
        # Unequal hashes differ in their two bits three times in four. The estimate's deviation is under 0.055.
        bits = self._sketch.take(left, 0) ^ self._sketch.take(right, 0)
        unequal = np.bitwise_count(bits[:, 0] | bits[:, 2]) + np.bitwise_count(bits[:, 1] | bits[:, 3])
        likely = 1 - unequal / (0.75 * _HASHES) >= self._threshold - 0.2
        left, right = left[likely], right[likely]
        shared = np.diff(self._sets[left].multiply(self._sets[right]).indptr) if len(left) else np.zeros(0)
        similarity = shared / (self._sizes[left] + self._sizes[right] - shared)
        near = similarity >= self._threshold
        return left[near], right[near], similarity[near]

    @cached_property
    def _sets(self) -> Any:
        from scipy.sparse import csr_array

        columns = np.frombuffer(self._hashes, dtype=np.int32)
        starts = np.r_[0, np.cumsum(self._sizes)].astype(np.int32 if len(columns) < 2**31 else np.int64)
        return csr_array((np.ones(len(columns), dtype=bool), columns, starts), shape=(self._count, 2**PAIR_BITS))


def _signature(pairs: WordPairs) -> NDArray[np.uint32]:
    """The MinHashes, with a column for each text."""
    starts = np.cumsum(pairs.sizes) - pairs.sizes
    signature = np.empty((_HASHES, len(pairs.sizes)), dtype=np.uint32)
    for number, row in enumerate(signature):
        multiplier = np.uint32(zlib.crc32(b"minhash %d" % number) | 1)
        np.minimum.reduceat(pairs.hashes * multiplier, starts, out=row)
    return signature


def _sketch(signature: NDArray[np.uint32]) -> NDArray[np.uint64]:
    """Two bits of each MinHash, packed into four words a text."""
    bits = np.zeros((signature.shape[1], 2, 128), dtype=bool)
    bits[:, 0, :_HASHES], bits[:, 1, :_HASHES] = (signature.T & 16) > 0, (signature.T & 32) > 0
    return np.packbits(bits.reshape(len(bits), -1), axis=1).view(np.uint64)


def _band_keys(signature: NDArray[np.uint32]) -> NDArray[np.uint32]:
    keys = np.zeros_like(signature[::_BAND_ROWS])
    for place in range(_BAND_ROWS):
        keys = (keys + signature[place::_BAND_ROWS]) * np.uint32(0x9E3779B1)
    return keys
