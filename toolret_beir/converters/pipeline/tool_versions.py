"""Tools that were edited between one log and another."""

from collections.abc import Iterable

from toolret_beir.converters.pipeline.source import Source
from toolret_beir.core.progress import log
from toolret_beir.core.records import Tool
from toolret_beir.core.wording import counted
from toolret_beir.splits.near_copies.requests import tool_key


def settle_versions(sources: list[Source], *, keep_latest: bool) -> int:
    """Report the tools with several definitions, or move their labels to the latest. Returns how many were removed."""
    groups = [group for group in sources[0].context.registry.versions() if group[0] not in sources[0].context.removed]
    if not keep_latest:
        if groups:
            log.warning(
                "%s more than one definition, such as %r, and all are kept. If they are edits of one tool, "
                "--tool-versions latest keeps only the last.",
                counted(len(groups), "tool name has|tool names have"),
                groups[0][0].metadata.get("name"),
            )
        return 0
    latest = {old: group[-1] for group in groups for old in group[:-1]}
    for source in sources:
        source.context.removed |= latest.keys()
        for example in source.examples():
            example.replace_tools(latest)
    return len(latest)


def successors(earlier: Iterable[Tool], current: Iterable[Tool]) -> dict[str, Tool]:
    """By an earlier tool's id, the current one with that id, or else the only one with its name and server."""
    by_key: dict[object, dict[str, Tool]] = {}

    def keys(tool: Tool) -> list[object]:
        return [(tool.id, tool.text), (tool.metadata.get("server"), tool_key(tool)), tool_key(tool)]

    for tool in current:
        for key in keys(tool):
            by_key.setdefault(key, {})[tool.id] = tool
    return {
        tool.id: next(iter(found.values()))
        for tool in earlier
        if len(found := next(filter(None, map(by_key.get, keys(tool))), {})) == 1
    }
