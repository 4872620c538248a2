"""Which queries are turns of one dialogue."""

from array import array
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from toolret_beir.core.records import Request
from toolret_beir.splits.near_copies import Indices

_SHORT_FOLLOW_UP = 6
"""In words."""
_STOCK_OPENING = 10


class Dialogues:
    def __init__(self) -> None:
        self._turns = array("q")

    def __bool__(self) -> bool:
        """Whether any has more than one turn."""
        return bool(len(self._ordered))

    def add(self, source: int, row: int, turn: int, position: int) -> None:
        self._turns.extend((source, row, turn, position))

    def links(self, requests: Sequence[Request], wordings: Indices) -> tuple[Indices, Indices]:
        """The positions of turns that follow each other. Near copies have the same label in `wordings`.

        A stock phrase, such as "and tomorrow?", is linked to nothing, or it would chain unrelated dialogues into one.
        """
        turns = self._ordered
        before, after = _neighbours(turns)
        leads_to = _count_distinct(before, wordings[after], len(requests))
        follows = _count_distinct(wordings[after], wordings[before], len(requests))[wordings]
        is_stock = (leads_to > _STOCK_OPENING) | (follows > 2)
        for position in np.flatnonzero(follows == 2).tolist():
            is_stock[position] |= len(requests[position].text.split()) <= _SHORT_FOLLOW_UP
        return _neighbours(turns[~is_stock[turns[:, 3]]])

    @cached_property
    def _ordered(self) -> Indices:
        """The turns of the dialogues that have several, in order."""
        turns, self._turns = np.asarray(self._turns).reshape(-1, 4), array("q")
        turns = turns[np.lexsort(turns.T[::-1])]
        followed = np.flatnonzero(_in_one_row(turns))
        return turns[np.union1d(followed, followed + 1)]


def _in_one_row(turns: Indices) -> NDArray[np.bool]:
    """For each turn but the last, whether the next is of the same dialogue."""
    return np.asarray(np.equal(turns[1:, :2], turns[:-1, :2]).all(axis=1))


def _neighbours(turns: Indices) -> tuple[Indices, Indices]:
    in_one_row = _in_one_row(turns)
    return turns[:-1, 3][in_one_row], turns[1:, 3][in_one_row]


def _count_distinct(keys: Indices, values: Indices, size: int) -> Indices:
    return np.bincount(np.unique(keys * size + values) // size, minlength=size)
