"""What of a split may be trained on. `train`, `export` and `push` all take their rows through here."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from statistics import mode

import numpy as np
from msgspec.structs import replace

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.progress import log
from toolret_beir.core.records import NegativeRow, split_level
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.storage import read_negatives
from toolret_beir.splits import LabelledQuery, SplitRule, labelled_queries
from toolret_beir.splits.held_out import HeldOut
from toolret_beir.splits.near_copies import THRESHOLD, NearCopies
from toolret_beir.splits.rule import group_of_tool


class TrainingSplit:
    """Dev and the test sets are held out from train, and the test sets from dev. So are queries that once were."""

    def __init__(self, dataset: Dataset, split: str) -> None:
        self._dataset, self._split = dataset, split
        self._rule = SplitRule.recorded_in(dataset.manifest.settings)
        self.skipped_rows = self._removed_negatives = 0

    @cached_property
    def held_out_tools(self) -> frozenset[str]:
        """Under `--split-by tool` or `server`, the tools that a model must not meet, even as negatives."""
        if self._rule.by not in ("tool", "server"):
            return frozenset()
        groups = {group_of_tool(tool, self._rule) for tool in {t for query in self._held_out for t in query.tools}}
        return frozenset(i for i, tool in self._dataset.tools.items() if group_of_tool(tool, self._rule) in groups)

    @cached_property
    def leaking(self) -> dict[str, None]:
        """The split's queries that are copies or near copies of held-out ones, or that share their group."""
        if not self._held_out:
            return {}
        own = [query for query in self._labelled if query.split == self._split]
        places = np.arange(len(own) + len(self._held_out))
        copies = NearCopies([*own, *self._held_out]).closest(places[: len(own)], places[len(own) :], THRESHOLD)
        groups = {group for query in self._held_out for group in query.groups}
        return {
            query.id: None
            for place, query in enumerate(own)
            if place in copies
            or not groups.isdisjoint(query.groups)
            or any(tool.id in self.held_out_tools for tool in query.tools)
        }

    def rows(self, stored: Iterable[NegativeRow]) -> Iterator[NegativeRow]:
        for row in stored:
            if row.query_id in self.leaking:
                self.skipped_rows += 1
            else:
                negatives = [hit for hit in row.negatives if hit.tool_id not in self.held_out_tools]
                self._removed_negatives += len(row.negatives) - len(negatives)
                yield replace(row, negatives=negatives)

    def report(self) -> None:
        if self.leaking:
            log.warning(
                "Left out %s that would give away a held-out query%s, such as %s.",
                counted(len(self.leaking), f"{self._split} query"),
                f" or {self._rule.by}" if self._rule.by not in (None, "time") else "",
                self._dataset.name_of(next(iter(self.leaking))),
            )
        if self._removed_negatives:
            negatives = counted(
                self._removed_negatives, "negative that is a held-out tool|negatives that are held-out tools"
            )
            log.warning("Left out %s. To fill their places, run mine-negatives.", negatives)

    def require_queries(self) -> None:
        answerable = self._dataset.answerable(self._split)
        if answerable and all(query_id in self.leaking for query_id in answerable):
            raise ToolretError(
                f"Every query of {self._split} would give away a held-out one, so none can be trained on. "
                "Convert with --no-source-splits --fresh-splits, or with another --split-by."
            )

    @cached_property
    def _labelled(self) -> list[LabelledQuery]:
        return labelled_queries(self._dataset)

    @cached_property
    def _held_out(self) -> list[LabelledQuery]:
        queries = (*self._labelled, *HeldOut.read(self._dataset.folder).departed)
        return [query for query in queries if split_level(query.split or "") > split_level(self._split)]


def usual_width(dataset: Dataset, name: str) -> int:
    """The number of negatives that most of a set's queries have, in any split."""
    widths = []
    for split in dataset.manifest.negatives[name].splits:
        barred = TrainingSplit(dataset, split).held_out_tools
        widths += [
            sum(hit.tool_id not in barred for hit in row.negatives) for row in read_negatives(dataset, name, split)
        ]
    return max(1, mode(widths or [1]))
