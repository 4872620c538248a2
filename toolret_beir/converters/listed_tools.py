"""Tool definitions that a program holds, read as `convert` reads them from a file."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from toolret_beir.converters.formats.conversation import first_text
from toolret_beir.converters.formats.definitions import callable_name, cleaned
from toolret_beir.converters.formats.logs.offers import GROUP_KEYS, definitions_in
from toolret_beir.converters.formats.rows import Skip
from toolret_beir.converters.formats.source_tools import new_tool
from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.core.literals import structure_of
from toolret_beir.core.records import Tool
from toolret_beir.core.tool_names import split_server


def read_definitions(definitions: Iterable[Any]) -> Iterator[tuple[Tool, Any]]:
    """Each definition as a tool, and as it was given. One that repeats another gets an id of its own."""
    taken: set[str] = set()
    for place, (server, where, definition) in enumerate(_listed(definitions)):
        if _is_file(definition):
            raise UsageError(
                f"{where} is a file, {definition}. Pass it alone, or `convert` several and pass their folder."
            )
        try:
            tool = new_tool(record := _record(definition))
        except (Skip, TypeError, ValueError, RecursionError) as error:
            remedy = "Give each tool as a mapping with its name and description, or as text."
            raise ToolretError(f"{where} cannot be read: {error}. {remedy}") from None
        own_server = first_text(record, ("server", "server_name")) if isinstance(record, dict) else ""
        if server := server or own_server or split_server(callable_name(record))[0]:
            tool.metadata["server"] = server
        if tool.id in taken:
            tool.id += f"-{place}"
        taken.add(tool.id)
        yield tool, definition


def _listed(definitions: Any) -> Iterator[tuple[str, str, Any]]:
    """Each definition's server if they are given by server, its place for a message, and itself."""
    if (
        isinstance(definitions, Mapping)
        and "tools" not in definitions
        and all(isinstance(own, list | tuple) for own in definitions.values())
    ):
        for server, own in definitions.items():
            yield from ((str(server), f"tools[{server!r}][{place}]", item) for place, item in enumerate(own))
    elif isinstance(definitions, Mapping | str) or _is_pydantic(definitions) or not isinstance(definitions, Iterable):
        kind = type(definitions).__name__
        raise UsageError(f"`tools` is a {kind}. Pass a list of definitions, such as the `tools` of an MCP reply.")
    else:
        yield from (("", f"tools[{place}]", item) for place, item in enumerate(definitions))


def _record(definition: Any) -> Any:
    if _is_pydantic(definition):
        # LangChain's tools hold their function, whose text would differ in every run.
        code = {name for name, value in definition if callable(value)}
        definition = definition.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=code)
    if isinstance(definition, str):
        record = structure_of(definition)
    else:  # Through JSON, so that tuples and other mappings read as they would from a file.
        record = json.loads(json.dumps(definition, default=_as_json))
    if not isinstance(record, dict):
        return record
    if group := next((key for key in GROUP_KEYS if record.get(key)), None):
        raise ValueError(f"it is a group, so list the tools under its `{group}` in its place")
    # A log's tool needs a name to be called by, but a description is enough to search.
    inner = [found for _, found in definitions_in(record, needs_name=False)]
    if len(inner) > 1:
        raise ValueError(f"it holds {len(inner)} tools, which must be listed one by one")
    return cleaned(inner[0] if inner else _as_built_in(record))


def _as_built_in(record: dict[str, Any]) -> dict[str, Any]:
    """A provider's own tool is named by its type or, as in Gemini's `{"googleSearch": {}}`, by its one key."""
    if "type" in record:
        return {"name": record["type"]} | record
    return {"name": next(iter(record))} if list(record.values()) == [{}] else record


def _is_file(definition: Any) -> bool:
    has_suffix = isinstance(definition, str | os.PathLike) and bool(Path(definition).suffix)
    return has_suffix and os.path.isfile(definition)  # noqa: PTH113  # Path.is_file raises for a long text.


def _is_pydantic(value: Any) -> bool:
    return hasattr(type(value), "model_dump")


def _as_json(value: Any) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"a {type(value).__name__} is not data that JSON can hold")
    return dict(value)
