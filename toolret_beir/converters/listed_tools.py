"""Tool definitions that a program holds, read as `convert` reads them from a file."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from toolret_beir.converters.formats.context import new_tool
from toolret_beir.converters.formats.definitions import cleaned
from toolret_beir.converters.formats.logs.offers import definitions_in
from toolret_beir.converters.formats.rows import Skip
from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.core.literals import structure_of
from toolret_beir.core.records import Tool


def read_definitions(definitions: Iterable[Any]) -> Iterator[tuple[Tool, Any]]:
    """Each definition as a tool, and as it was given. One that repeats another gets an id of its own."""
    if isinstance(definitions, Mapping):
        raise UsageError("`tools` is a mapping. Pass a list of definitions, such as the `tools` of an MCP reply.")
    taken: set[str] = set()
    for place, definition in enumerate(definitions):
        try:
            tool = new_tool(_record(definition))
        except (Skip, TypeError, ValueError, RecursionError) as error:
            remedy = "Give each tool as a mapping with its name and description, or as text."
            raise ToolretError(f"tools[{place}] cannot be read: {error}. {remedy}") from None
        if tool.id in taken:
            tool.id += f"-{place}"
        taken.add(tool.id)
        yield tool, definition


def _record(definition: Any) -> Any:
    if hasattr(definition, "model_dump"):
        definition = definition.model_dump(mode="json", by_alias=True, exclude_none=True)
    if isinstance(definition, str):
        record = structure_of(definition)
    else:  # Through JSON, so that tuples and other mappings read as they would from a file.
        record = json.loads(json.dumps(definition, default=_as_json))
    if not isinstance(record, dict):
        return record
    # A provider's entry wraps its tool, and may wrap several.
    inner = [found for _, found in definitions_in(record)]
    if len(inner) > 1:
        raise ValueError(f"it holds {len(inner)} tools, which must be listed one by one")
    return cleaned(inner[0] if inner else record)


def _as_json(value: Any) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"JSON has no {type(value).__name__}")
    return dict(value)
