"""What the ways of splitting share."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from toolret_beir.core.records import Request, split_precedence
from toolret_beir.dataset.manifest import ConversionSettings
from toolret_beir.splits.dialogues import Dialogues
from toolret_beir.splits.near_copies import THRESHOLD, Indices, NearCopies


class LabelledQuery(Request, kw_only=True):
    """A query that has a split, or is to get one."""

    id: str
    split: str | None = None
    groups: tuple[str, ...] = ()
    """Its values in the column that is split by."""
    time: float | None = None
    has_left: bool = False
    """Whether it is of an earlier conversion alone. It still binds related queries, but fills no split's share."""


@dataclass(frozen=True)
class SplitRule:
    shares: dict[str, float]
    by: str | None = None

    @classmethod
    def recorded_in(cls, settings: ConversionSettings) -> "SplitRule":
        shares = settings.splits or {"train": 1.0}
        return cls({name: shares[name] for name in sorted(shares, key=split_precedence)}, settings.split_by)

    @property
    def largest(self) -> str:
        return max(self.shares, key=self.shares.__getitem__)

    @property
    def column(self) -> str | None:
        """The column of the sources that it needs."""
        return None if self.by in ("tool", "server") else self.by


class Partition:
    """Members that are being split, known by their positions. The `new` ones had no split at the start."""

    def __init__(self, members: Sequence[LabelledQuery], rule: SplitRule, dialogues: Dialogues) -> None:
        self.members, self.rule, self.dialogues = members, rule, dialogues
        self.straddlers: dict[LabelledQuery, str] = {}
        by_split: dict[str | None, array[int]] = {}
        for position, member in enumerate(members):
            by_split.setdefault(member.split, array("q")).append(position)
        self.new: Indices = np.array(by_split.pop(None))
        self.settled: dict[str, Indices] = {split: np.array(found) for split, found in by_split.items() if split}

    @cached_property
    def copies(self) -> NearCopies:
        return NearCopies(self.members)

    @cached_property
    def claims(self) -> dict[int, tuple[str, ...]]:
        """For a new member with near copies that have a split, those splits."""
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
        """Put a new member into a split, unless it would give away a query that is held out from that split."""
        member, claims = self.members[position], self.claims.get(position, ())
        later = [claim for claim in claims if split_precedence(claim)[0] > split_precedence(split)[0]]
        # Under --split-by, one wording may stand on both sides already, and one more gives nothing away.
        if later and not (self.rule.by and split in claims):
            self.straddlers[member] = f"it belongs in {split}, and is tied to a query in {later[0]}"
        else:
            member.split = split
        return member.split is not None
