"""What `convert` checks before it divides the queries, and what it says about the result."""

from collections.abc import Collection

from toolret_beir.commands.convert.options import ConvertOptions
from toolret_beir.converters.pipeline.builder import DatasetBuilder
from toolret_beir.converters.pipeline.split_column import is_a_time
from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.core.progress import log
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.manifest import ConversionSettings, Manifest
from toolret_beir.splits.earlier import EarlierDataset
from toolret_beir.splits.leaks import find_leaks
from toolret_beir.splits.rule import LabelledQuery, SplitRule, labelled_queries, server_of


def check_rule(options: ConvertOptions, settings: ConversionSettings, previous: Manifest | None) -> None:
    """Refuse a way of splitting that the folder's splits contradict."""
    if previous and previous.counts.splits and not options.rerun.fresh_splits:
        remedy = "Add --fresh-splits, or choose another --out."
        if settings.split_by != previous.settings.split_by:
            how = f"not made by {settings.split_by}" if settings.split_by else f"made by {previous.settings.split_by}"
            raise UsageError(f"{options.out} keeps its splits, which were {how}. {remedy}")
        if not settings.source_splits and previous.settings.source_splits:
            raise UsageError(f"{options.out} keeps its splits, which may be the sources' own. {remedy}")
    if (by := options.splitting.split_by) and is_a_time(by):
        log.warning("Each %s is a group of its own. To hold out the latest, use --split-by time.", by)


def split_dataset(builder: DatasetBuilder, earlier: EarlierDataset, options: ConvertOptions) -> bool:
    """Returns whether the splits may leak, as a source's own may, and those by groups."""
    rule = SplitRule.recorded_in(builder.manifest.settings)
    undivided = [query for query in builder.merged.values() if query.split is None]
    meant_for_train = [query.id for query in builder.merged.values() if query.split == "train"]
    with_own_split = len(builder.merged) - len(undivided)
    _warn_of_own_splits(options, rule, builder, with_own_split)
    _check_groups(options, rule, undivided, builder)

    assignment = builder.split(rule, earlier)

    if overruled := sum(assignment.splits[query_id] != "train" for query_id in meant_for_train):
        count = counted(overruled, "query was|queries were")
        log.warning("%s held out before, so not put in train as the sources say. See --fresh-splits.", count)
    if assignment.kept and rule.shares != SplitRule.recorded_in(earlier.manifest.settings).shares:
        count = counted(assignment.kept, "query keeps its split|queries keep their splits")
        log.warning("%s from the last conversion. To apply --splits to all, add --fresh-splits.", count)
    if undivided:
        _warn_of_empty_splits(rule, {query.split for query in builder.merged.values()}, assignment.kept)
    return bool(with_own_split or rule.by)


def report_leaks(dataset: Dataset) -> None:
    if leaks := find_leaks(labelled_queries(dataset)):
        dataset.manifest.leaks = len(leaks)
        log.warning(
            "The %s leak: %s a copy or near copy in an earlier split, such as %s and %s. "
            "The splits stay as they are, and training rows leave the earlier ones out.",
            "splits" if dataset.manifest.settings.split_by else "sources' own splits",
            counted(len(leaks), "held-out query has|held-out queries have"),
            *map(dataset.name_of, next(iter(leaks.items()))),
        )


def _warn_of_own_splits(options: ConvertOptions, rule: SplitRule, builder: DatasetBuilder, count: int) -> None:
    given = {"--splits": options.splitting.splits, "--split-by": options.splitting.split_by}
    flags = " and ".join(flag for flag, value in given.items() if value is not None)
    own = {query.split: None for query in builder.merged.values() if query.split}
    if flags and own and not (len(own) == 1 and own.keys() == rule.shares.keys()):
        log.warning(
            "%s a split (%s) from the sources' qrels, columns or file names, whatever %s says. "
            "To divide those too, add --no-source-splits --fresh-splits.",
            counted(count, "query has|queries have"),
            ", ".join(own),
            flags,
        )


def _check_groups(
    options: ConvertOptions, rule: SplitRule, queries: Collection[LabelledQuery], builder: DatasetBuilder
) -> None:
    """Refuse to split by something that no query has, and say how many lack it."""
    by = rule.by
    if by in (None, "tool") or not queries:
        return
    if by == "server":
        served = {tool for tool in {tool for query in queries for tool in query.tools} if server_of(tool)}
        lacking = sum(served.isdisjoint(query.tools) for query in queries)
        fallback, remedy = "are grouped by tool", "Pass the servers' catalogues, or use --split-by tool."
    else:
        lacking = sum(query.time is None if by == "time" else not query.groups for query in queries)
        columns = {name: None for source in builder.sources for table in source.tables for name in table.first_record}
        fallback = "count as the earliest" if by == "time" else "each form a group of their own"
        how = "Add --column time=YOURS" if by == "time" else "Name a column, or a path such as metadata.user"
        remedy = f"{how}. Columns found: {', '.join(list(columns)[:30])}."
    if lacking == len(queries):
        if options.splitting.split_by is None:
            leave = "to leave that, add --forget split-by --fresh-splits"
            remedy = f"{options.out} was split by it; {leave}. {remedy}"
        raise ToolretError(f"--split-by {by}: no query has a {by!r}. {remedy}")
    if lacking:
        log.warning(
            "--split-by %s: %s none. Such queries %s.", by, counted(lacking, "query has|queries have"), fallback
        )


def _warn_of_empty_splits(rule: SplitRule, filled: set[str | None], kept: int) -> None:
    if empty := [name for name in rule.shares if name not in filled]:
        cause = {
            None: "Near copies and a dialogue's turns stay together, and too few groups are left",
            "time": "Queries of one moment stay together, and too few moments are left",
            "tool": "Too few tools are called apart from the rest; --ignore-tool removes one that is everywhere",
        }.get(rule.by, f"Too few groups by {rule.by} stand apart from the rest")
        if kept:
            cause = "Earlier queries keep their splits, unless you add --fresh-splits"
        log.warning("No query fell into %s. %s.", " or ".join(empty), cause)
