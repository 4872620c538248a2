"""ToolRet-train: a query, its instruction, and its positives and negatives as Python `repr` strings."""

from collections.abc import Iterator
from typing import Any

from toolret_beir.converters.formats.base import Context, Example, FileKind, Row, Skip
from toolret_beir.core.literals import structure_of


def _query(row: Row, context: Context) -> Iterator[Example]:
    labels = {context.tools.add(record): 1 for record in _tools(row.get("positive"))}
    negatives = tuple(context.tools.add(record) for record in _tools(row.get("negative")))
    if not labels:
        raise Skip("no_label", "`positive` is empty")
    yield Example(row.text("query"), labels, metadata=row.texts("instruction"), negatives=negatives)


def _tools(cell: Any) -> list[Any]:
    cell = structure_of(cell) if isinstance(cell, str) else cell
    return cell if isinstance(cell, list) else [cell] if cell else []


FILE_KINDS = [
    FileKind(
        "toolret-train",
        _query,
        ("query", "positive"),
        ("negative", "instruction"),
        aliases={"positive": ("pos",), "negative": ("neg",), "instruction": ("prompt",)},
    )
]
