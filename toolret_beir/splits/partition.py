"""What the ways of splitting share."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from toolret_beir.core.records import split_precedence
from toolret_beir.splits.dialogues import Dialogues
from toolret_beir.splits.near_copies import THRESHOLD, Indices, NearCopies
from toolret_beir.splits.rule import LabelledQuery, SplitRule


class Partition:
    """Queries that are being split, known by their positions. The `new` ones had no split at the start."""

    def __init__(
        self, queries: Sequence[LabelledQuery], splits: list[str | None], rule: SplitRule, dialogues: Dialogues
    ) -> None:
        self.queries, self.rule, self.dialogues = queries, rule, dialogues
        self.splits = splits
        self.straddlers: dict[int, str] = {}
        """Why a new query got no split."""
        by_split: dict[str | None, array[int]] = {}
        for position, split in enumerate(splits):
            by_split.setdefault(split, array("q")).append(position)
        self.new: Indices = np.array(by_split.pop(None, ()))
        self.settled: dict[str, Indices] = {split: np.array(found) for split, found in by_split.items() if split}

    @cached_property
    def copies(self) -> NearCopies:
        return NearCopies(self.queries)

    @cached_property
    def claims(self) -> dict[int, tuple[str, ...]]:
        """For a new query with near copies that have a split, those splits."""
        claims: dict[int, tuple[str, ...]] = {}
        for split, positions in self.settled.items():
            for position in self.copies.closest(self.new, positions, enough=THRESHOLD):
                claims[position] = (*claims.get(position, ()), split)
        return claims

    def claims_on(self, positions: Iterable[int]) -> set[str]:
        return {split for position in positions for split in self.claims.get(position, ())}

    def new_by_label(self, labels: Indices) -> Iterator[list[int]]:
        ordered = self.new[np.argsort(labels[self.new], kind="stable")]
        ends = np.r_[np.flatnonzero(np.diff(labels[ordered])) + 1, len(ordered)]
        return (ordered[start:end].tolist() for start, end in zip(np.r_[0, ends], ends, strict=False))

    def place(self, position: int, split: str) -> bool:
        """Put a new query into a split, unless it would give away a query that is held out from that split."""
        claims = self.claims.get(position, ())
        later = [claim for claim in claims if split_precedence(claim)[0] > split_precedence(split)[0]]
        # Under --split-by, one wording may stand on both sides already, and one more gives nothing away.
        if later and not (self.rule.by and split in claims):
            self.straddlers[position] = f"it belongs in {split}, and is tied to a query in {later[0]}"
        else:
            self.splits[position] = split
        return self.splits[position] is not None
