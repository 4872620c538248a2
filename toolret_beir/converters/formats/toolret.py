"""The ToolRet benchmark, whose ids and text are kept byte for byte."""

import json
from collections.abc import Iterator
from pathlib import PurePosixPath

from toolret_beir.converters.formats.base import Context, Example, FileKind, Row, Skip, as_grade, as_object
from toolret_beir.core.literals import structure_of
from toolret_beir.core.records import Tool
from toolret_beir.dataset.compact import tool_name

_TASKS_BY_CATEGORY = {
    "code": "craft-math-algebra craft-tabmwp craft-vqa gorilla-huggingface gorilla-pytorch gorilla-tensor toolink",
    "customized": "appbench gpt4tools gta metatool taskbench-huggingface taskbench-multimedia tool-be-honest "
    "toolalpaca toolbench-sam",
    "web": "apibank apigen autotools-food autotools-music autotools-weather mnms restgpt-spotify restgpt-tmdb "
    "reversechain rotbench t-eval-dialog t-eval-step taskbench-daily toolace toolbench toolemu tooleyes toollens "
    "ultratool",
}
CATEGORY_OF_TASK = {task: category for category, tasks in _TASKS_BY_CATEGORY.items() for task in tasks.split()}


def _tool(row: Row, context: Context) -> Iterator[Tool]:
    record = row.get("documentation")
    text = json.dumps(record, ensure_ascii=False) if isinstance(record, dict) else row.text("documentation")
    name = tool_name(structure_of(text))
    yield context.tools.add_with_own_id(Tool(id=row.key("id"), text=text, metadata={"name": name} if name else {}))


def _query(row: Row, context: Context) -> Iterator[Example]:
    labels = {}
    for item in row.items_of("labels"):
        # A label embeds a copy of its tool, but that often differs from the corpus. Only the id counts.
        label = Row(as_object(item, "labels"))
        labels[context.tools.find(label.key("id"))] = as_grade(label.get("relevance", 1))
    if not labels:
        raise Skip("no_label", "`labels` is empty")
    metadata = {"task": _task(context.file)} | row.texts("task", "category", "instruction")
    # One of the benchmark's queries is empty, and counts in its published scores.
    yield Example(row.text_or_blank("query"), labels, id=row.key("id"), split="test", metadata=metadata)


def _task(file: PurePosixPath) -> str:
    """The task is `<task>.jsonl` or, on the Hub, `<task>/queries-00000-of-00001.parquet`."""
    return file.parent.name if file.name.startswith("queries") and file.parent.name else file.name.split(".")[0]


FILE_KINDS = [
    FileKind("toolret", _query, ("id", "query", "labels"), ("instruction", "category", "task")),
    FileKind("toolret", _tool, ("id", "documentation"), has_queries=False),
]
