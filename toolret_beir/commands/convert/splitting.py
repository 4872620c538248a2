"""How `convert` settles the splits: by the sources, then by the folder's past, then by the options."""

from collections.abc import Collection, Mapping

from toolret_beir.commands.convert.options import ConvertOptions
from toolret_beir.converters.pipeline.builder import DatasetBuilder
from toolret_beir.converters.pipeline.merging import MergedQuery
from toolret_beir.converters.pipeline.split_column import is_a_time
from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.core.progress import log
from toolret_beir.core.records import is_held_out
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.manifest import ConversionSettings, Manifest
from toolret_beir.splits import LabelledQuery, SplitRule, find_leaks, labelled_queries
from toolret_beir.splits.by_group import brings_new_groups, server_of
from toolret_beir.splits.earlier import EarlierDataset, identity


class Splitter:
    def __init__(self, options: ConvertOptions, settings: ConversionSettings, previous: Manifest | None) -> None:
        self._options, self._may_leak = options, False
        self.rule = self._recorded = SplitRule.recorded_in(settings)
        if previous and previous.counts.splits and not options.rerun.fresh_splits:
            self._recorded = SplitRule.recorded_in(previous.settings)
            remedy = "Add --fresh-splits, or choose another --out."
            if self.rule.by != self._recorded.by:
                how = f"not made by {self.rule.by}" if self.rule.by else f"made by {self._recorded.by}"
                raise UsageError(f"{options.out} keeps its splits, which were {how}. {remedy}")
            if not settings.source_splits and previous.settings.source_splits:
                raise UsageError(f"{options.out} keeps its splits, which may be the sources' own. {remedy}")
        if options.splitting.split_by and is_a_time(options.splitting.split_by):
            log.warning(
                "Each %s is a group of its own. To hold out the latest, use --split-by time.",
                options.splitting.split_by,
            )

    def split(self, builder: DatasetBuilder, earlier: EarlierDataset) -> None:
        queries = builder.merged.values()
        undivided = [query for query in queries if query.split is None]
        self._may_leak = len(undivided) < len(queries) or self.rule.by is not None
        self._keep_held_out(queries, earlier)
        self._warn_of_own_splits(builder, len(queries) - len(undivided))
        self._check_groups(undivided, builder)
        for query in undivided:
            query.split = earlier.split_of(query)
        kept = sum(bool(query.split) for query in undivided)
        if kept and self.rule.shares != self._recorded.shares:
            count = counted(kept, "query keeps its split|queries keep their splits")
            log.warning("%s from the last conversion. To apply --splits to all, add --fresh-splits.", count)
        builder.split(self.rule, self._bearing_on_new_queries(earlier, builder.merged, undivided))
        if undivided:
            self._warn_of_empty_splits({query.split for query in queries}, kept)

    def _keep_held_out(self, queries: Collection[MergedQuery], earlier: EarlierDataset) -> None:
        """Not even its source may move a held-out query to train."""
        bound = [(query, earlier.split_of(query)) for query in queries if query.split == "train"]
        if moved := [(query, split) for query, split in bound if split and is_held_out(split)]:
            count = counted(len(moved), "query was|queries were")
            log.warning("%s held out before, so not put in train as the sources say. See --fresh-splits.", count)
        for query, split in moved:
            query.split = split
            for part in query.parts:
                part.example.split = split

    def _bearing_on_new_queries(
        self, earlier: EarlierDataset, merged: Mapping[str, MergedQuery], undivided: list[MergedQuery]
    ) -> list[LabelledQuery]:
        """Earlier queries that have left, and those that have come again with another tool or user."""
        by_groups = self.rule.by not in (None, "time")
        present = set(map(identity, merged.values()))
        repeated = {identity(q) for q in undivided if by_groups and (len(q.parts) > 1 or q not in earlier)}
        found = earlier.members(lambda key: key not in present or key in repeated)
        for old in found:
            old.has_left = identity(old) not in present
        return [old for old in found if old.has_left or brings_new_groups(merged[old.id], old, self.rule)]

    def report_leaks(self, dataset: Dataset) -> None:
        if self._may_leak and (leaks := find_leaks(labelled_queries(dataset))):
            dataset.manifest.leaks = len(leaks)
            log.warning(
                "The %s leak: %s a copy or near copy in an earlier split, such as %s and %s. "
                "The splits stay as they are, and training rows leave the earlier ones out.",
                "splits" if self.rule.by else "sources' own splits",
                counted(len(leaks), "held-out query has|held-out queries have"),
                *map(dataset.name_of, next(iter(leaks.items()))),
            )

    def _warn_of_own_splits(self, builder: DatasetBuilder, count: int) -> None:
        given = {"--splits": self._options.splitting.splits, "--split-by": self._options.splitting.split_by}
        flags = " and ".join(flag for flag, value in given.items() if value is not None)
        own = {query.split: None for query in builder.merged.values() if query.split}
        if flags and own and not (len(own) == 1 and own.keys() == self.rule.shares.keys()):
            log.warning(
                "%s a split (%s) from the sources' qrels, columns or file names, whatever %s says. "
                "To divide those too, add --no-source-splits --fresh-splits.",
                counted(count, "query has|queries have"),
                ", ".join(own),
                flags,
            )

    def _check_groups(self, queries: Collection[LabelledQuery], builder: DatasetBuilder) -> None:
        """Refuse to split by something that no query has, and say how many lack it."""
        by = self.rule.by
        if by in (None, "tool") or not queries:
            return
        if by == "server":
            served = {tool for tool in {tool for query in queries for tool in query.tools} if server_of(tool)}
            lacking = sum(served.isdisjoint(query.tools) for query in queries)
            fallback, remedy = "are grouped by tool", "Pass the servers' catalogues, or use --split-by tool."
        else:
            lacking = sum(query.time is None if by == "time" else not query.groups for query in queries)
            columns = {
                name: None for source in builder.sources for table in source.tables for name in table.first_record
            }
            fallback = "count as the earliest" if by == "time" else "each form a group of their own"
            how = "Add --column time=YOURS" if by == "time" else "Name a column, or a path such as metadata.user"
            remedy = f"{how}. Columns found: {', '.join(list(columns)[:30])}."
        if lacking == len(queries):
            if self._options.splitting.split_by is None:
                leave = "to leave that, add --forget split-by --fresh-splits"
                remedy = f"{self._options.out} was split by it; {leave}. {remedy}"
            raise ToolretError(f"--split-by {by}: no query has a {by!r}. {remedy}")
        if lacking:
            log.warning(
                "--split-by %s: %s none. Such queries %s.", by, counted(lacking, "query has|queries have"), fallback
            )

    def _warn_of_empty_splits(self, filled: set[str | None], kept: int) -> None:
        if empty := [name for name in self.rule.shares if name not in filled]:
            cause = {
                None: "Near copies and a dialogue's turns stay together, and too few groups are left",
                "time": "Queries of one moment stay together, and too few moments are left",
                "tool": "Too few tools are called apart from the rest; --ignore-tool removes one that is everywhere",
            }.get(self.rule.by, f"Too few groups by {self.rule.by} stand apart from the rest")
            if kept:
                cause = "Earlier queries keep their splits, unless you add --fresh-splits"
            log.warning("No query fell into %s. %s.", " or ".join(empty), cause)
