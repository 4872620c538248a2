"""Finding queries that are copies of each other but for a few words or values.

Two texts are near copies when most of their word pairs agree, once numbers, names and quoted values are masked.
Candidates come from MinHash bands. The index is our own because the libraries' return whole buckets, which is quadratic
on templated data; here a text meets a bounded number of neighbours in each band.
"""

import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from toolret_beir.core.ids import normal_text
from toolret_beir.support.progress import track

THRESHOLD = 0.6

Indices = NDArray[np.int64]

_BANDS, _BAND_ROWS, _NEIGHBOURS = 40, 3, 4
_TEXTS_PER_CHUNK, _PAIR_BITS = 2000, 30
_START, _VALUE = 1, 2
_IS_VALUE, _IS_CAPITALISED, _ENDS_SENTENCE, _IS_BLANK = (1 << bit for bit in range(32, 36))
_QUOTED = re.compile(r"""["“][^"“”]{1,80}["”]|['‘](?<!\w['‘])[^'‘’]{1,80}['’](?!\w)""")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f]")
_PUNCTUATION = re.compile(r"\W+")


def group_near_copies(texts: Sequence[str], links: Sequence[tuple[int, int]] = ()) -> list[int]:
    """A label for each text. Near copies share one, and so does each pair of positions in `links`."""
    groups = _join(np.arange(len(texts)), *np.array(links, dtype=np.int64).reshape(-1, 2).T)
    index = _Index(texts)
    everyone = np.arange(len(texts))
    for left, right in index.candidates(everyone, everyone):
        pending = groups[left] != groups[right]
        groups = _join(groups, *index.confirm(left[pending], right[pending])[:2])
    return [*groups.tolist()]


def _join(groups: Indices, left: Indices, right: Indices) -> Indices:
    if not len(left):
        return groups
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = coo_array((np.ones(len(left)), (groups[left], groups[right])), shape=(len(groups), len(groups)))
    merged: Indices = connected_components(edges, directed=False)[1]
    return merged[groups]


def match_near_copies(texts: Sequence[str], references: Sequence[str]) -> dict[int, tuple[int, float]]:
    """For each text that has one, the position of its closest near copy among `references`, and their similarity."""
    if not texts or not references:
        return {}
    index = _Index([*texts, *references])
    best, match = np.zeros(len(texts)), np.zeros(len(texts), dtype=np.int64)
    exact = {normal_text(text): len(texts) + at for at, text in enumerate(references)}
    for row, text in enumerate(texts):
        if copy := exact.get(normal_text(text)):
            best[row], match[row] = 1, copy
    for left, right in index.candidates(np.arange(len(texts)), np.arange(len(references)) + len(texts)):
        pending = (best[left] < 1) & (match[left] != right)
        left, right, similarity = index.confirm(left[pending], right[pending])
        better = similarity > best[left]
        best[left[better]], match[left[better]] = similarity[better], right[better]
    return {int(row): (int(match[row]) - len(texts), round(float(best[row]), 3)) for row in np.flatnonzero(best)}


class _Vocabulary(dict[str, int]):
    """Maps a word as typed to its hash, with flags in the bits above."""

    def __missing__(self, word: str) -> int:
        bare = _PUNCTUATION.sub("", word)
        code = max(zlib.crc32((bare or word).casefold().encode("utf-8", "replace")), _VALUE + 1)
        if re.search(r"\d|@|\w[./]\w", word) or word.startswith("\0"):
            code |= _IS_VALUE
        elif not bare:
            code |= _IS_BLANK
        elif bare[0].isupper() and not re.match(r"I\b", word):
            code |= _IS_CAPITALISED
        if word[-1] in ".?!:":
            code |= _ENDS_SENTENCE
        self[word] = code
        return code


def _words(text: str) -> list[str]:
    if not text.isascii():
        text = _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))
    return _QUOTED.sub(lambda quoted: "\0" + "_".join(quoted[0].split()), text).split() or ["\0"]


def _word_pairs(texts: Sequence[str], code_of: Callable[[str], int]) -> tuple[NDArray[np.uint32], Indices]:
    """The distinct hashed word pairs of the texts, end to end, and how many each text has."""
    flat: list[int] = []
    lengths = []
    for text in texts:
        words = _words(text)
        flat.append(_START | _ENDS_SENTENCE)
        flat += map(code_of, words)
        lengths.append(len(words) + 1)
    codes = np.array(flat, dtype=np.uint64)
    owner = np.repeat(np.arange(len(texts)), lengths)

    blank = codes & _IS_BLANK > 0
    # A text of symbols alone keeps them, or all such texts would be equal.
    blank &= (np.bincount(owner, ~blank) > 1)[owner]
    values = codes & _IS_VALUE > 0
    names = (codes & _IS_CAPITALISED > 0) & (np.roll(codes, 1) & _ENDS_SENTENCE == 0)
    # In Title Case, or with values alone, masking would leave nothing to tell two requests apart.
    others = np.bincount(owner, ~blank & ~values) - 1
    masked = (values & (others > 0)[owner]) | (names & (3 * np.bincount(owner, names) <= 2 * others)[owner])
    tokens = np.where(masked, _VALUE, codes & 0xFFFFFFFF)[~blank]
    owner = owner[~blank]

    wanted = (owner[1:] == owner[:-1]) & ~((tokens[1:] == _VALUE) & (tokens[:-1] == _VALUE))
    pairs = (((tokens[:-1] << 32) | tokens[1:]) * np.uint64(0x9E3779B97F4A7C15)) >> (64 - _PAIR_BITS)
    # One sort, with the text's number in the high bits, orders each text's pairs and brings repeats together.
    keys = np.sort(((owner[1:].astype(np.uint64) << 32) | pairs)[wanted])
    keys = keys[np.r_[True, keys[1:] != keys[:-1]]]
    return keys.astype(np.uint32), np.bincount((keys >> 32).astype(np.int64))


def _summaries(pairs: NDArray[np.uint32], sizes: Indices) -> tuple[NDArray[np.uint64], NDArray[np.uint32]]:
    """From the texts' MinHashes: two bits of each, packed into four words a text; and a key for each band, by band."""
    starts = np.cumsum(sizes) - sizes
    signature = np.empty((_BANDS * _BAND_ROWS, len(sizes)), dtype=np.uint32)
    for number, row in enumerate(signature):
        multiplier = np.uint32(zlib.crc32(b"minhash %d" % number) | 1)
        np.minimum.reduceat(pairs * multiplier, starts, out=row)
    bands = np.zeros((_BANDS, len(sizes)), dtype=np.uint32)
    for place in range(_BAND_ROWS):
        bands = (bands + signature[place::_BAND_ROWS]) * np.uint32(0x9E3779B1)
    bits = np.zeros((len(sizes), 2, 128), dtype=bool)
    bits[:, 0, : len(signature)], bits[:, 1, : len(signature)] = (signature.T & 16) > 0, (signature.T & 32) > 0
    return np.packbits(bits.reshape(len(sizes), -1), axis=1).view(np.uint64), bands


class _Index:
    def __init__(self, texts: Sequence[str]) -> None:
        from scipy.sparse import csr_array

        code_of = _Vocabulary().__getitem__
        self.sizes = np.empty(len(texts), dtype=np.int64)
        self.sketch = np.empty((len(texts), 4), dtype=np.uint64)
        self.bands = np.empty((_BANDS, len(texts)), dtype=np.uint32)
        all_pairs = bytearray()
        # Chunks stay within the processor's cache, and bound the temporary arrays.
        for start in range(0, len(texts), _TEXTS_PER_CHUNK):
            chunk = slice(start, start + _TEXTS_PER_CHUNK)
            pairs, self.sizes[chunk] = _word_pairs(texts[chunk], code_of)
            self.sketch[chunk], self.bands[:, chunk] = _summaries(pairs, self.sizes[chunk])
            all_pairs += pairs.data
        columns = np.frombuffer(all_pairs, dtype=np.int32)
        starts = np.r_[0, np.cumsum(self.sizes)].astype(np.int32 if len(columns) < 2**31 else np.int64)
        self.pairs = csr_array((np.ones(len(columns), dtype=bool), columns, starts), shape=(len(texts), 2**_PAIR_BITS))

    def candidates(self, probes: Indices, targets: Indices) -> Iterator[tuple[Indices, Indices]]:
        """Batches of (probe, target) that agree on a band. A probe occurs once in a batch."""
        with track("Looking for near copies", _BANDS) as advance:
            for number, band in enumerate(self.bands):
                # Within a crowded bucket, the next band puts the most alike side by side.
                keys = (band.astype(np.uint64) << 32) | self.bands[(number + 1) % _BANDS]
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
                    for at in range(0, len(left), 2**15):
                        yield left[at : at + 2**15], right[at : at + 2**15]
                advance(1)

    def confirm(self, left: Indices, right: Indices) -> tuple[Indices, Indices, NDArray[np.float64]]:
        """The pairs that are near copies, with their exact Jaccard similarity."""
        # Unequal hashes differ in their two bits three times in four. The estimate's deviation is under 0.055.
        bits = self.sketch.take(left, 0) ^ self.sketch.take(right, 0)
        unequal = np.bitwise_count(bits[:, 0] | bits[:, 2]) + np.bitwise_count(bits[:, 1] | bits[:, 3])
        likely = 1 - unequal / (0.75 * _BANDS * _BAND_ROWS) >= THRESHOLD - 0.2
        left, right = left[likely], right[likely]
        shared = np.diff(self.pairs[left].multiply(self.pairs[right]).indptr) if len(left) else np.zeros(0)
        similarity = shared / (self.sizes[left] + self.sizes[right] - shared)
        near = similarity >= THRESHOLD
        return left[near], right[near], similarity[near]
