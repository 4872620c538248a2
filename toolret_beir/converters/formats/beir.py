"""BEIR folders and MTEB-style repos, whose ids and text are kept."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Any

from toolret_beir.converters.formats.base import Context, Deferred, Example, FileKind, Row, Skip, as_grade, method
from toolret_beir.converters.formats.toolret import CATEGORY_OF_TASK
from toolret_beir.core.literals import nests_too_deep, structure_of
from toolret_beir.core.records import Tool

_COMMON_SPLIT = re.compile(r"(?<![a-z])(train|dev|validation|test)(?![a-z])")
_TEST_SET = re.compile(r"(?<![a-z])test[_-](?!qrels)[a-z]+")


class BeirConverter:
    """MTEB keeps each task in `<task>-corpus/`, `<task>-queries/` and so on. Tasks may use the same ids."""

    def __init__(self, context: Context) -> None:
        self._context = context
        folders = {file.parent.name for file in context.files}
        tasks = {file: file.parent.name.rpartition("-")[0] for file in context.files}
        self._task_of_file = {
            file: task for file, task in tasks.items() if {f"{task}-queries", f"{task}-qrels"} <= folders
        }
        self._first_task_with_a_corpus = ""
        self._renamed_tools: dict[tuple[str, str], str] = {}
        self._task_of_query: dict[str, str] = {}

    def tool(self, row: Row) -> Iterator[Tool]:
        title, text = (str(row[column]) if row.get(column) is not None else "" for column in ("title", "text"))
        tool, task = Tool(id=row.key("id"), title=title, text=text, metadata=_metadata(row)), self._task
        first = self._first_task_with_a_corpus = self._first_task_with_a_corpus or task
        if task and task != first:
            self._context.warnings["corpora"] = (
                f"The tasks {first} and {task} have different corpora, which become one."
            )
            earlier = self._context.tools.by_own_id.get(tool.id)
            if earlier and (earlier.title, earlier.text) != (title, text):
                self._renamed_tools[task, tool.id] = f"{task}-{tool.id}"
                tool.metadata["original_id"], tool.id = tool.id, f"{task}-{tool.id}"
        yield self._context.tools.add_with_own_id(tool)

    def label(self, row: Row) -> Iterator[Deferred]:
        label = _split(self._context.file), row.key("corpus_id"), as_grade(row.get("score"))
        yield Deferred(("labels", self._task, row.key("query_id")), label)

    def instruction(self, row: Row) -> Iterator[Deferred]:
        yield Deferred(("instruction", self._task, row.key("query_id")), row.text("instruction"))

    def query(self, row: Row) -> Iterator[Example]:
        query_id, task = row.key("id"), self._task
        # MTEB's copy of ToolRet lacks the categories.
        place = {key: value for key, value in (("task", task), ("category", CATEGORY_OF_TASK.get(task))) if value}
        metadata = place | _metadata(row) | row.texts("instruction")
        # A benchmark's empty query counts in its published scores.
        text = row.text_or_blank("text") if "task" in metadata else row.text("text")
        for waiting in self._context.claim(("instruction", task, query_id)):
            metadata.setdefault("instruction", waiting.value)
        by_split = self.claim_labels(query_id)
        if task and self._task_of_query.setdefault(query_id, task) != task:
            metadata["original_id"], query_id = query_id, f"{task}-{query_id}"
        for split, labels in by_split.items():
            yield Example(text, labels, id=query_id, split=split, metadata=metadata)

    def claim_labels(self, query_id: str) -> dict[str, dict[Tool, int]]:
        """A query's labels by split. A repeated pair keeps its highest grade."""
        by_split: dict[str, dict[Tool, int]] = {}
        for waiting in self._context.claim(("labels", self._task, query_id)):
            split, tool_key, grade = waiting.value
            try:
                tool = self._context.tools.find(self._renamed_tools.get((self._task, tool_key), tool_key))
            except Skip as skip:
                waiting.skip = skip
                continue
            labels = by_split.setdefault(split, {})
            if tool in labels:
                waiting.skip = Skip("repeated_label", f"{query_id} is already labelled with {tool_key}")
            labels[tool] = max(grade, labels.get(tool, grade))
        if not by_split:
            raise Skip("no_label", f"no qrels row gives the query {query_id} a tool of the corpus")
        return by_split

    @property
    def _task(self) -> str:
        return self._task_of_file.get(self._context.file, "")


def _metadata(row: Row) -> dict[str, Any]:
    metadata = row.get("metadata")
    metadata = structure_of(metadata) if isinstance(metadata, str) else metadata
    if nests_too_deep(metadata):
        raise Skip("malformed", "`metadata` nests too deep")
    return {key: value for key, value in metadata.items() if key != "sources"} if isinstance(metadata, dict) else {}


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
    FileKind("beir", method(BeirConverter, BeirConverter.label), ("query_id", "corpus_id", "score"), has_queries=False),
    FileKind(
        "beir",
        method(BeirConverter, BeirConverter.query),
        ("id", "text"),
        ("metadata", "instruction"),
        _ID,
        fits=_named("queries"),
    ),
    FileKind(
        "beir",
        method(BeirConverter, BeirConverter.tool),
        ("id", "text"),
        ("title", "metadata"),
        _ID,
        has_queries=False,
        fits=_named("corpus"),
    ),
    FileKind(
        "beir",
        method(BeirConverter, BeirConverter.instruction),
        ("query_id", "instruction"),
        has_queries=False,
        fits=lambda row, file: len(row) == 2,
    ),
]
