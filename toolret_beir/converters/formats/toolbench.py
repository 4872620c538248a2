"""ToolBench: its query files, its test-id files and its retrieval layout."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from toolret_beir.converters.formats.base import Context, Example, FileKind, Row, Skip, as_list, as_object
from toolret_beir.converters.formats.beir import BeirConverter
from toolret_beir.converters.formats.context import Deferred
from toolret_beir.core.records import Tool, split_precedence

_GROUP = re.compile(r"G[123](?![^\W_])")


class _TestSubset(NamedTuple):
    name: str
    group: str | None
    query_ids: set[str]


def _query(row: Row, context: Context) -> Iterator[Example]:
    offered: dict[Tool, tuple[str, str]] = {}
    for item in row.items_of("api_list"):
        api = as_object(item, "api_list")
        offered[context.tools.add(api)] = _pair(api.get("tool_name"), api.get("api_name"))
    labels = {}
    for item in row.items_of("relevant_apis"):
        names = as_list(item, "relevant APIs")
        if len(names) != 2:
            raise Skip("malformed", f"{str(names)[:80]} in `relevant APIs` is not a [tool_name, api_name] pair")
        wanted = _pair(*names)
        found = [tool for tool, pair in offered.items() if pair == wanted]
        if len(found) != 1:
            raise Skip("ambiguous_tool" if found else "unknown_tool", f"{len(found)} APIs in `api_list` match {names}")
        labels[found[0]] = 1
    if not labels:
        raise Skip("no_label", "`relevant APIs` is empty")
    if isinstance(wordings := row.get("query"), list):
        # As upstream's own retrieval script does.
        row["query"] = wordings[0] if wordings else ""
    subset = _test_subset(row, context)
    metadata = {"task": subset} if subset else None
    yield Example(row.text("query"), labels, split=subset, metadata=metadata, offered=tuple(offered))


def _pair(tool_name: Any, api_name: Any) -> tuple[str, str]:
    return str(tool_name).strip(), str(api_name).strip()


def _group(file: PurePosixPath) -> str | None:
    found = _GROUP.findall(str(file))
    return found[-1] if found else None


def _test_subset(row: Row, context: Context) -> str | None:
    if row.get("query_id") is None:
        return None
    query_id = row.key("query_id")
    subsets: list[_TestSubset] = [ids.value for ids in context.claim("test ids") if query_id in ids.value.query_ids]
    # Query ids repeat across G1, G2 and G3.
    group = _group(context.file)
    if group is None and any(subset.group for subset in subsets):
        raise Skip("ambiguous_split", f"the file's name must say G1, G2 or G3 to match the test id {query_id}")
    return max((subset.name for subset in subsets if subset.group in (None, group)), key=split_precedence, default=None)


def _test_ids(row: Row, context: Context) -> list[Deferred]:
    name = re.sub(r"\W", "_", context.file.name.split(".")[0], flags=re.ASCII)
    return [Deferred("test ids", _TestSubset(name, _group(context.file), set(row.original)))]


def _is_test_ids(row: Row, file: PurePosixPath) -> bool:
    return bool(row.original) and all(key.isdigit() and isinstance(value, int) for key, value in row.original.items())


def _retrieval_tool(row: Row, context: Context) -> Iterator[Tool]:
    tool = context.tools.add(as_object(row.get("document_content"), "document_content"))
    context.tools.register(tool, row.key("docid"))
    yield tool


def _retrieval_query(row: Row, context: Context) -> Iterator[Example]:
    text = row.text("query_text")
    for split, labels in context.converter(BeirConverter).claim_labels(row.key("qid")).items():
        yield Example(text, labels, split=split)


def _without_labels(row: Row) -> str | None:
    return None if "relevant_apis" in row else "it has no `relevant APIs`, so it holds no labels"


FILE_KINDS = [
    FileKind("toolbench", _query, ("api_list", "query"), ("relevant_apis", "query_id"), refuses=_without_labels),
    FileKind("toolbench", _test_ids, (), has_queries=False, fits=_is_test_ids),
    FileKind("toolbench", _retrieval_tool, ("docid", "document_content"), has_queries=False),
    FileKind("toolbench", _retrieval_query, ("qid", "query_text"), fits=lambda row, file: ".query." in file.name),
]
