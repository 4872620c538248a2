"""Views: what a model reads in place of a tool's stored text."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from toolret_beir.core.errors import check_choice
from toolret_beir.core.literals import encodable, structure_of
from toolret_beir.core.records import Tool

VIEWS = ("raw", "repr", "compact")
COMPACT_VERSION = 1
"""Trained models depend on the compact view's exact output. Any change to it needs a new version."""

_KEYS = {
    "name": re.compile(r"(^|_)name$|^title$"),
    "description": re.compile(r"(^|_)(description|desc|definition|summary|functionality)$"),
    "parameters": re.compile(r"(^|_)(parameters?|params|arguments|args|inputs?|properties)$|^input_schema$"),
}
_SEPARATORS = re.compile(r"[\s_./:{}-]+")
_CASE_CHANGE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_SCHEMA_TYPES = ("object", "dict")


def render(tool: str | Mapping[str, Any], view: str = "compact") -> str:
    """Turn a tool into the text that a model reads.

    Args:
        tool: A tool's stored text, its record as a mapping, or a corpus row (a mapping with `text`).
        view: One of: raw, repr, compact.

    Returns:
        The tool in that view. Text with no structure passes through every view.

    Raises:
        UsageError: There is no such view.
    """
    check_choice("--view", view, VIEWS)
    if isinstance(tool, str):
        return _render_text(tool, view)
    if isinstance(tool.get("text"), str) and tool.keys() <= {"_id", "id", "title", "text", "metadata"}:
        return render_tool(Tool(id="", title=tool.get("title") or "", text=tool["text"]), view)
    return _render_text(json.dumps(dict(tool), ensure_ascii=False), view)


def render_tool(tool: Tool, view: str) -> str:
    """A corpus row as a model reads it. The title comes first, as in BEIR and MTEB."""
    text = _render_text(tool.text, view)
    return f"{tool.title} {text}" if tool.title else text


def view_version(view: str) -> int | None:
    return COMPACT_VERSION if view == "compact" else None


def tool_names(record: Any) -> list[str]:
    """Every name that a record gives itself, in its own order: a service's, say, and then its endpoint's."""
    return _strings_under(unwrap_function(record), "name") if isinstance(record, dict) else []


def tool_name(record: Any) -> str:
    return " ".join(tool_names(record))


def tool_description(record: Any) -> str:
    if not isinstance(record, dict):
        return record.strip() if isinstance(record, str) else ""
    found = _strings_under(unwrap_function(record), "description")
    prose = [text for text in found if not text.startswith("```")] or found
    return " ".join(text[1:-1] if text[0] == text[-1] == '"' else text for text in prose)


def tool_parameters(record: Any) -> list[tuple[str, str]]:
    """The name and description of each parameter, nested ones included."""
    if not isinstance(record, dict):
        return []
    fields = unwrap_function(record).items()
    return [found for key, value in fields if _role(key) == "parameters" for found in _parameters(value)]


def unwrap_function(record: dict[str, Any]) -> dict[str, Any]:
    """The tool inside OpenAI's `{"type": "function", "function": ...}` envelope."""
    inner = record.get("function")
    return inner if isinstance(inner, dict) and "name" not in record else record


def split_words(name: str) -> str:
    return _SEPARATORS.sub(" ", name if name.islower() else _CASE_CHANGE.sub(" ", name)).strip()


def _render_text(text: str, view: str) -> str:
    record = text if view == "raw" else structure_of(text)
    if isinstance(record, str):
        return text
    return repr(record) if view == "repr" else encodable(_compact(record)) or text


def _compact(record: Any) -> str:
    description = tool_description(record)
    parameters = tool_parameters(record)
    if description or parameters:
        parts = [split_words(tool_name(record)), description]
        parts += [": ".join(filter(None, (split_words(name), about))) for name, about in parameters]
    else:
        # No key is familiar, so any of the values may be what describes the tool.
        name = tool_name(record)
        parts = [split_words(name), *(leaf for leaf in _leaves(record) if leaf.strip() not in name)]
    sentences = filter(None, (" ".join(part.split()) for part in parts))
    return " ".join(sentence if sentence[-1] in ".!?。" else sentence + "." for sentence in sentences)


@lru_cache(maxsize=4096)
def _role(key: str) -> str | None:
    snake = split_words(key).lower().replace(" ", "_")
    return next((role for role, keys in _KEYS.items() if keys.search(snake)), None)


def _strings_under(record: dict[str, Any], role: str) -> list[str]:
    found = [value.strip() for key, value in record.items() if _role(key) == role and isinstance(value, str)]
    return [text for at, text in enumerate(found) if text and text not in found[:at]]


def _parameters(value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        parsed = structure_of(value)
        if not isinstance(parsed, str):
            yield from _parameters(parsed)
        elif value.strip().lower() not in ("", "n/a", "none"):
            yield "", value
    elif isinstance(value, list):
        for item in value:
            if isinstance(item, dict):
                yield from _parameter(tool_name(item), item)
            elif isinstance(item, str):
                yield from _parameters(item)
    elif isinstance(value, dict):
        if _is_schema(value):
            yield from _members(value)
        else:
            yield from _named(value)


def _is_schema(value: dict[str, Any]) -> bool:
    """Tell a JSON Schema from a map of parameters, one of which may be called `type` or `properties`."""
    members = value.get("properties")
    if value.get("type") in _SCHEMA_TYPES or "$schema" in value:
        return True
    return isinstance(members, dict) and all(isinstance(member, dict) for member in members.values())


def _named(members: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, member in members.items():
        if isinstance(member, dict):
            yield from _parameter(name, member)
        else:
            # A lone word here is a type or an example value.
            yield name, member if isinstance(member, str) and " " in member.strip() else ""


def _parameter(name: str, schema: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield name, tool_description(schema)
    yield from _members(schema)


def _members(schema: dict[str, Any]) -> Iterator[tuple[str, str]]:
    members, items = schema.get("properties"), schema.get("items")
    yield from _named(members) if isinstance(members, dict) else _parameters(members)
    if isinstance(items, dict):
        yield from _members(items)


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
