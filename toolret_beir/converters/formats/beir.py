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
    tool = Tool(id=row.key("id"), title=title, text=text, metadata=_metadata(row))
    if task := _task(context):
        first_task = context.memory.setdefault("task_with_a_corpus", task)
        if task != first_task:
            context.warnings["corpora"] = f"The tasks {first_task} and {task} have different corpora, which become one."
        earlier = context.by_own_id.get(tool.id)
        if task != first_task and earlier and (earlier.title, earlier.text) != (title, text):
            _put_under_task(tool, task, context)
    yield context.add_with_own_id(tool)


def _put_under_task(tool: Tool, task: str, context: Context) -> None:
    context.memory.setdefault("ids_under_tasks", {})[task, tool.id] = f"{task}-{tool.id}"
    tool.metadata["original_id"], tool.id = tool.id, f"{task}-{tool.id}"


def _label(row: Row, context: Context) -> list[Example]:
    label = _split(context.file), row.key("corpus_id"), as_grade(row.get("score"))
    context.defer(("labels", _task(context), row.key("query_id")), label)
    return []


def _instruction(row: Row, context: Context) -> list[Example]:
    context.defer(("instruction", _task(context), row.key("query_id")), row.text("instruction"))
    return []


def _query(row: Row, context: Context) -> Iterator[Example]:
    query_id, task = row.key("id"), _task(context)
    # MTEB's copy of ToolRet lacks the categories.
    place = {key: value for key, value in (("task", task), ("category", CATEGORY_OF_TASK.get(task))) if value}
    metadata = place | _metadata(row) | row.texts("instruction")
    # A benchmark's empty query counts in its published scores.
    text = row.text_or_blank("text") if "task" in metadata else row.text("text")
    for pending in context.claim(("instruction", task, query_id)):
        metadata.setdefault("instruction", pending.value)
    by_split = claim_labels(query_id, context)
    if task and context.memory.setdefault("task_of_query", {}).setdefault(query_id, task) != task:
        metadata["original_id"], query_id = query_id, f"{task}-{query_id}"
    for split, labels in by_split.items():
        yield Example(text, labels, id=query_id, split=split, metadata=metadata)


def claim_labels(query_id: str, context: Context) -> dict[str, dict[Tool, int]]:
    """A query's labels by split. A repeated pair keeps its highest grade."""
    by_split: dict[str, dict[Tool, int]] = {}
    task = _task(context)
    for pending in context.claim(("labels", task, query_id)):
        split, tool_key, grade = pending.value
        try:
            tool = context.find(context.memory.get("ids_under_tasks", {}).get((task, tool_key), tool_key))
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


def _task(context: Context) -> str:
    """MTEB keeps each task in `<task>-corpus/`, `<task>-queries/` and so on. Tasks may use the same ids."""
    tasks: dict[PurePosixPath, str] = context.memory.setdefault("task_of_file", {})
    if context.file not in tasks:
        task = context.file.parent.name.rpartition("-")[0]
        folders = {file.parent.name for file in context.files}
        tasks[context.file] = task if {f"{task}-queries", f"{task}-qrels"} <= folders else ""
    return tasks[context.file]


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
