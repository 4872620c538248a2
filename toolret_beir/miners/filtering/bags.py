"""Bags of words as the rows of sparse matrices, so that many pairs are compared at once."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from toolret_beir.retrieval.ranking import Numbers, Scores

Bags = Any
"""A `csr_array` with a row for each text, and a column for each term."""


class Vocabulary:
    """The terms of some texts. Words with the same term share a column, and a word whose term is empty has none."""

    def __init__(self, texts: Iterable[Iterable[str]], term_of: Callable[[str], str]) -> None:
        self._term_of = term_of
        terms = sorted(set(map(term_of, set(chain.from_iterable(texts)))) - {""})
        self._columns = {term: column for column, term in enumerate(terms)}

    def bags(self, texts: Sequence[Sequence[str]]) -> Bags:
        """1 where a text has a term."""
        words = list(chain.from_iterable(texts))
        column_of = {word: self._columns.get(self._term_of(word), -1) for word in set(words)}
        columns = np.fromiter(map(column_of.__getitem__, words), np.int32, len(words))
        rows = np.repeat(np.arange(len(texts), dtype=np.int32), list(map(len, texts)))
        known = columns >= 0
        shape = len(texts), max(1, len(self._columns))
        return present(csr_array((np.ones(known.sum(), np.float32), (rows[known], columns[known])), shape))


def rarity_in(documents: Bags) -> Scores:
    """Each term's inverse document frequency. Ten imagined documents keep it sane in a tiny catalogue."""
    frequency = np.bincount(documents.indices, minlength=documents.shape[1])
    rarity: Scores = np.log((documents.shape[0] + 10) / (frequency + 1)).astype(np.float32)
    return rarity


def present(bags: Bags) -> Bags:
    return _with_values(bags, np.ones_like(bags.data))


def weighted(bags: Bags, rarity: Scores) -> Bags:
    return _with_values(bags, rarity[bags.indices])


def scaled(bags: Bags, power: int) -> Bags:
    """To rows that add up to 1 or, with a power of 2, that have a length of 1."""
    return _with_values(bags, bags.data / np.repeat(bags.power(power).sum(1) ** (1 / power), sizes(bags)))


def sizes(bags: Bags) -> Numbers:
    counts: Numbers = np.diff(bags.indptr)
    return counts


def totals(bags: Bags) -> Scores:
    return np.asarray(bags @ np.ones(bags.shape[1], np.float32), dtype=np.float64)


def dots(bags: Bags, others: Bags) -> Scores:
    """Of each row with the same row of the others."""
    return totals(bags.multiply(others))


def _with_values(bags: Bags, values: Any) -> Bags:
    return csr_array((values, bags.indices, bags.indptr), bags.shape)
