"""`tools/list` replies of MCP servers: tools, and no queries."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from toolret_beir.converters.formats.base import Context, FileKind, Row, Skip, as_object
from toolret_beir.core.literals import structure_of
from toolret_beir.core.records import Tool

# Only these are copied from a tool, so that launch settings and their secrets cannot reach the corpus.
_TOOL_FIELDS = ("name", "title", "description", "inputSchema", "input_schema", "outputSchema", "annotations")
_MAX_WRAPPERS = 4


def _reply(row: Row, context: Context) -> Iterator[Tool]:
    listed = list(_listed_tools(row.original))
    if not listed:
        raise Skip("no_label", "it lists no tools; save the server's reply to tools/list")
    for server, item in listed:
        fields = as_object(item, "tools")
        name = Row(fields).key("name")
        tool = context.add_tool({key: value for key, value in fields.items() if key in _TOOL_FIELDS})
        context.register(tool, name)
        if server:
            tool.metadata.setdefault("server", server)
            context.register(tool, f"{server}/{name}", f"mcp__{server}__{name}")
        yield tool


def _listed_tools(node: Any, server: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each tool with its server's name, inside a JSON-RPC reply or a collection of replies."""
    if isinstance(node, list) and depth < _MAX_WRAPPERS:
        for item in node:
            yield from _listed_tools(item, server, depth + 1)
    if not isinstance(node, dict) or depth > _MAX_WRAPPERS:
        return
    server = str(node.get("server_name") or node.get("name") or server)
    for key, value in node.items():
        value = structure_of(value) if isinstance(value, str) and key.lower() in ("tools", "result") else value
        if key.lower() == "tools" and isinstance(value, list):
            has_schema = any(isinstance(item, dict) and item.keys() & {"inputSchema", "input_schema"} for item in value)
            if has_schema or holds_launch_settings(node):
                yield from ((server, item) for item in value)
        else:
            yield from _listed_tools(value, server if key.lower() in ("tools", "result") else key, depth + 1)


def holds_launch_settings(node: Any, depth: int = 0) -> bool:
    """Whether a record says how to start a server. Such settings often hold passwords."""
    if not isinstance(node, dict) or depth > 2:
        return False
    if "mcpServers" in node or isinstance(node.get("env"), dict) or {"command", "args"} <= node.keys():
        return True
    # A tool's parameters may well be called `command` or `env`.
    inner = (value for key, value in node.items() if not re.search("param|arg|schema|propert", key, re.IGNORECASE))
    return any(holds_launch_settings(value, depth + 1) for value in inner)


def _fits(row: Row, file: PurePosixPath) -> bool:
    return (
        (row.get("tools") == [] and "query" not in row)
        or holds_launch_settings(row.original)
        or any(_listed_tools(row.original))
    )


FILE_KINDS = [FileKind("mcp", _reply, (), has_queries=False, fits=_fits)]
