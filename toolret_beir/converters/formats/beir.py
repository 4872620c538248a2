"""BEIR folders and MTEB-style repos, whose ids and text are kept."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Any

from toolret_beir.converters.formats.base import Context, Example, FileKind, Row, Skip, as_grade
from toolret_beir.converters.formats.toolret import CATEGORY_OF_TASK
from toolret_beir.core.literals import nests_too_deep, structure_of
from toolret_beir.core.records import Tool

_COMMON_SPLIT = re.compile(r"(?<![a-z])(train|dev|validation|test)(?![a-z])")
_TEST_SET = re.compile(r"(?<![a-z])test[_-](?!qrels)[a-z]+")


def _tool(row: Row, context: Context) -> Iterator[Tool]:
    title, text = (str(row[column]) if row.get(column) is not None else "" for column in ("title", "text"))
    yield context.add_with_own_id(Tool(id=row.key("id"), title=title, text=text, metadata=_metadata(row)))


def _label(row: Row, context: Context) -> list[Example]:
    grade = as_grade(row.get("score"))
    context.defer(("labels", row.key("query_id")), (_split(context.file), row.key("corpus_id"), grade))
    return []


def _instruction(row: Row, context: Context) -> list[Example]:
    context.defer(("instruction", row.key("query_id")), row.text("instruction"))
    return []


def _query(row: Row, context: Context) -> Iterator[Example]:
    metadata = _task(context.file) | _metadata(row) | row.texts("instruction")
    # A benchmark's empty query counts in its published scores.
    query_id, text = row.key("id"), row.text_or_blank("text") if "task" in metadata else row.text("text")
    for pending in context.claim(("instruction", query_id)):
        metadata.setdefault("instruction", pending.value)
    for split, labels in claim_labels(query_id, context).items():
        yield Example(text, labels, id=query_id, split=split, metadata=metadata)


def claim_labels(query_id: str, context: Context) -> dict[str, dict[Tool, int]]:
    """A query's labels by split. A repeated pair keeps its highest grade."""
    by_split: dict[str, dict[Tool, int]] = {}
    for pending in context.claim(("labels", query_id)):
        split, tool_key, grade = pending.value
        try:
            tool = context.find(tool_key)
        except Skip as skip:
            pending.skip = skip
            continue
        labels = by_split.setdefault(split, {})
        if tool in labels:
            pending.skip = Skip("repeated_label", f"{query_id} is already labelled with {tool_key}")
        labels[tool] = max(grade, labels.get(tool, grade))
    if not by_split:
        raise Skip("no_label", f"no qrels row gives the query {query_id} a tool of the corpus")
    return by_split


def _metadata(row: Row) -> dict[str, Any]:
    metadata = row.get("metadata")
    metadata = structure_of(metadata) if isinstance(metadata, str) else metadata
    if nests_too_deep(metadata):
        raise Skip("malformed", "`metadata` nests too deep")
    return {key: value for key, value in metadata.items() if key != "sources"} if isinstance(metadata, dict) else {}


def _task(file: PurePosixPath) -> dict[str, Any]:
    """MTEB keeps a task's queries in `<task>-queries/`. Its copy of ToolRet lacks the categories."""
    task, found, rest = file.parent.name.rpartition("-queries")
    if not found or rest:
        return {}
    return {"task": task} | ({"category": CATEGORY_OF_TASK[task]} if task in CATEGORY_OF_TASK else {})


def _split(file: PurePosixPath) -> str:
    """From `qrels/test.tsv`, `qrels_test_hard.tsv`, `data/test-00000-of-00001.parquet` or `qrels/test/0000.parquet`."""
    words = re.sub(r"-\d{5}-of-\d{5}.*", "", file.name).split(".")
    name = next((word for word in words if word not in ("qrels", "tsv", "csv", "jsonl", "json", "parquet", "gz")), "")
    if not name or name.isdigit() or "qrels" in name:
        common = _COMMON_SPLIT.findall(str(file))
        test_set = _TEST_SET.search(name)
        name = test_set[0] if test_set else common[-1] if common else "test"
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def _named(word: str) -> Callable[[Row, PurePosixPath], bool]:
    return lambda row, file: word in str(file).lower() and ("_id" in row.original or "id" in row.original)


_ID: dict[str, tuple[str, ...]] = {"id": ("_id",)}

FILE_KINDS = [
    FileKind("beir", _label, ("query_id", "corpus_id", "score"), has_queries=False),
    FileKind("beir", _query, ("id", "text"), ("metadata", "instruction"), _ID, fits=_named("queries")),
    FileKind("beir", _tool, ("id", "text"), ("title", "metadata"), _ID, has_queries=False, fits=_named("corpus")),
    FileKind(
        "beir", _instruction, ("query_id", "instruction"), has_queries=False, fits=lambda row, file: len(row) == 2
    ),
]
