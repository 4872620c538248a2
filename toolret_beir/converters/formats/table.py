"""A table of queries and the names or ids of their tools, and the catalogue that it refers to."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from toolret_beir.converters.formats.base import Context, Example, FileKind, Row, Skip, as_grade
from toolret_beir.converters.formats.mcp import holds_launch_settings
from toolret_beir.core.literals import nests_too_deep, structure_of
from toolret_beir.core.records import Tool
from toolret_beir.dataset.views import unwrap_function


def _query(row: Row, context: Context) -> Iterator[Example]:
    text = row.text("query")
    grade = 1 if row.get("score") in (None, "") else as_grade(row["score"])
    labels = dict.fromkeys(_tools(row.get("tool"), context), grade)
    if not labels:
        raise Skip("no_label", "`tool` is empty")
    yield Example(text.strip(), labels, metadata=row.texts("instruction", "task", "category"))


def _tools(cell: Any, context: Context) -> Iterator[Tool]:
    """A cell holds one name, a list of names, or names between commas, semicolons or bars."""
    if isinstance(cell, str) and not context.lookup(cell):
        cell = structure_of(cell)
        if isinstance(cell, str):
            yield from (context.find(name.strip()) for name in re.split(r"[,;|\n]", cell) if name.strip())
            return
    if isinstance(cell, list):
        if nests_too_deep(cell):
            raise Skip("malformed", "`tool` nests too deep")
        for item in cell:
            yield from _tools(item, context)
    elif isinstance(cell, dict):
        yield context.add_tool(cell)
    elif cell is not None:
        yield context.find(Row(tool=cell).key("tool"))


def _listed_tool(row: Row, context: Context) -> Iterator[Tool]:
    if holds_launch_settings(row.original):
        raise Skip("malformed", "it holds a server's launch settings, which are no tool")
    fields = Row(unwrap_function(row))
    keys = [fields.key(column) for column in ("id", "name") if fields.get(column) not in (None, "")]
    if not keys:
        raise Skip("malformed", "the tool has neither `name` nor `id`")
    if "text" in fields and "name" not in fields:
        tool = context.add_tool(fields.texts("title", "text") if fields.texts("title") else fields.text("text"))
    else:
        # Headers such as `Name` are lowered, and keys such as `inputSchema` keep their spelling.
        spelled = {key.lower(): key for key in unwrap_function(row.original) if not key.istitle() and not key.isupper()}
        record = {spelled.get(key, key): _unpacked(value) for key, value in fields.items() if key != "id"}
        tool = context.add_tool(record)
    if "id" in fields:
        tool.metadata.setdefault("original_id", keys[0])
    context.register(tool, *keys)
    yield tool


def _unpacked(value: Any) -> Any:
    return structure_of(value) if isinstance(value, str) else value


def _is_listed_tool(row: Row, file: PurePosixPath) -> bool:
    fields = unwrap_function(row).keys()
    described = fields & {"description", "text", "parameters", "input_schema", "inputschema"}
    return bool(fields & {"id", "name"}) and bool(described)


def _tool_map(row: Row, context: Context) -> Iterator[Tool]:
    for name, value in row.original.items():
        tool = context.add_tool({"name": name} | (value if isinstance(value, dict) else {"description": value}))
        context.register(tool, name)
        yield tool


def _is_tool_map(row: Row, file: PurePosixPath) -> bool:
    is_delimited = ".csv" in file.suffixes or ".tsv" in file.suffixes
    return not is_delimited and all(isinstance(value, str | dict) for value in row.original.values())


_QUERY_ALIASES = {
    "query": ("question",),
    "score": ("label", "relevance", "grade"),
    "tool": ("tools", "tool_name", "tool_names", "tool_id", "tool_ids", "retrieval_gt"),
}
_TOOL_ALIASES = {
    "id": ("_id", "doc_id", "tool_id"),
    "name": ("tool_name", "tool"),
    "text": ("contents",),
    "description": ("tool_description",),
}

FILE_KINDS = [
    FileKind(
        "table",
        _query,
        ("query", "tool"),
        ("score", "instruction", "task", "category"),
        _QUERY_ALIASES,
        # Rows that offer whole tools under `tools` have their answer in some other column.
        fits=lambda row, _: "tool" in map(str.lower, row.original) or "{" not in str(row["tool"])[:3],
    ),
    FileKind(
        "table",
        _listed_tool,
        (),
        ("id", "name", "description", "parameters", "title", "text"),
        _TOOL_ALIASES,
        has_queries=False,
        fits=_is_listed_tool,
    ),
]

TOOL_MAP = FileKind("table", _tool_map, (), has_queries=False, fits=_is_tool_map)
"""`{"name": "description", ...}`. Almost any object fits, so it is tried only for a `--tools` file of one record."""
