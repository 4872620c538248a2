"""`--max-per-tool`: thinning the queries of the tools that dominate."""

from collections import Counter
from collections.abc import Callable, Collection
from functools import cache

from toolret_beir.converters.formats.base import Skip
from toolret_beir.core.ids import hash_fraction
from toolret_beir.core.records import Tool
from toolret_beir.splits import LabelledQuery


def over_the_cap(
    queries: Collection[LabelledQuery], cap: int, was_kept: Callable[[LabelledQuery], bool]
) -> dict[str, Skip]:
    """The queries to drop so that no tool is a positive of more than `cap`."""
    totals = Counter(tool.id for query in queries for tool in query.tools)

    def priority(query: LabelledQuery) -> tuple[bool, int, float]:
        # A query that also has a rare tool may be that tool's only one.
        rarest = min(totals[tool.id] for tool in query.tools)
        # Not the hash that picks the split, or all that are kept would fall into train.
        return not was_kept(query), rarest, hash_fraction(f"cap {query.id}")

    kept: Counter[str] = Counter()
    dropped = []
    for query in sorted((query for query in queries if query.tools), key=priority):
        if any(kept[tool.id] == cap for tool in query.tools):
            dropped.append(query)
        else:
            kept.update(tool.id for tool in query.tools)

    @cache
    def skip(tools: tuple[Tool, ...]) -> Skip:
        full = next(tool for tool in tools if kept[tool.id] == cap)
        return Skip("over_tool_cap", f"{full.metadata.get('name') or full.id!r} has its {cap} queries")

    return {query.id: skip(query.tools) for query in dropped}
