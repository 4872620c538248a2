"""Tools that were edited between one log and another."""

from collections.abc import Collection, Iterable

from toolret_beir.converters.pipeline.source import Source
from toolret_beir.core.progress import log
from toolret_beir.core.records import Tool
from toolret_beir.core.wording import counted
from toolret_beir.splits.near_copies.requests import tool_key


def settle_versions(sources: list[Source], *, keep_latest: bool) -> int:
    """Report the tools with several definitions, or move their labels to the latest. Returns how many were removed."""
    groups = [
        group
        for group in sources[0].context.tools.registry.versions()
        if group[0] not in sources[0].context.tools.removed
    ]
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
        source.context.tools.removed |= latest.keys()
        for example in source.examples():
            example.replace_tools(latest)
    return len(latest)


def successors(earlier: Iterable[Tool], current: Iterable[Tool]) -> dict[str, Tool]:
    """By an earlier tool's id, what it has become: the same record, or its server's tool of that name."""
    by_key: dict[object, dict[str, Tool]] = {}

    def keys(tool: Tool) -> list[object]:
        server = tool.metadata.get("server")
        return [(server, tool.id, tool.text), (server, tool_key(tool)), tool.text]

    for tool in current:
        for key in keys(tool):
            by_key.setdefault(key, {})[tool.id] = tool
    return {
        tool.id: next(iter(found.values()))
        for tool in earlier
        if len(found := next(filter(None, map(by_key.get, keys(tool))), {})) == 1
    }


def not_restated(earlier: Iterable[Tool], current: Collection[Tool]) -> list[Tool]:
    """The earlier tools of the servers that are no longer there, edited or under a new name.

    Tools with no server count as one server. An edit keeps half of the names, and a renaming most of the records.
    """
    by_server: dict[object, list[Tool]] = {}
    for tool in earlier:
        by_server.setdefault(tool.metadata.get("server"), []).append(tool)
    names, texts = {(tool.metadata.get("server"), tool_key(tool)) for tool in current}, {tool.text for tool in current}
    return [
        tool
        for server, tools in by_server.items()
        if 2 * sum((server, tool_key(tool)) in names for tool in tools) < len(tools)
        and 2 * sum(tool.text in texts for tool in tools) <= len(tools)
        for tool in tools
    ]
