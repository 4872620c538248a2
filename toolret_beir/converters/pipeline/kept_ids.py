"""Repairing the ids that a source brought, where they break the folder's rule."""

import re
from collections.abc import Container, Iterable, Mapping

from toolret_beir.converters.pipeline.source import Source
from toolret_beir.core.literals import encodable
from toolret_beir.core.progress import log
from toolret_beir.core.wording import counted


def repair_ids(sources: list[Source]) -> int:
    """Rename tools and examples in place, keeping `original_id`. Returns how many ids changed."""
    tools_taken: dict[str, tuple[str, str]] = {}
    queries_taken: dict[str, str] = {}
    changed = 0
    for source in sources:
        tools = {tool.id: (tool.title, tool.text) for tool in source.context.tools.by_own_id.values()}
        queries = {example.id: example.text for example in source.examples() if example.id is not None}
        tool_ids, query_ids = _without_spaces(tools), _without_spaces(queries)

        # A prefix goes on all of a source's tools, or queries, or on none, so that they stay easy to map back.
        while set(tool_ids.values()) & set(query_ids.values()):
            tool_ids = _prefixed(tool_ids, "t-")
        while _clash(tool_ids, tools, tools_taken, queries_taken) or _clash(
            query_ids, queries, queries_taken, tools_taken
        ):
            prefix = re.sub(r"\s+", "_", source.record.name) + "-"
            tool_ids, query_ids = _prefixed(tool_ids, prefix), _prefixed(query_ids, prefix)
        tools_taken |= {new: tools[old] for old, new in tool_ids.items()}
        queries_taken |= {new: queries[old] for old, new in query_ids.items()}

        for tool in source.context.tools.by_own_id.values():
            if tool_ids[tool.id] != tool.id:
                tool.metadata["original_id"], tool.id = tool.id, tool_ids[tool.id]
        for example in source.examples():
            if example.id is not None and query_ids[example.id] != example.id:
                example.metadata = (example.metadata or {}) | {"original_id": example.id}
                example.id = query_ids[example.id]
        renamed = [(old, new) for old, new in (*tool_ids.items(), *query_ids.items()) if old != new]
        if renamed:
            log.warning(
                "%s: changed %s because of white space or a collision, such as %r to %r. "
                "The metadata keeps each as original_id.",
                source.record.name,
                counted(len(renamed), "id"),
                *renamed[0],
            )
        changed += len(renamed)
    return changed


def _clash(
    ids: dict[str, str], contents: Mapping[str, object], same_kind: Mapping[str, object], other_kind: Container[str]
) -> bool:
    """Whether an earlier source has one of these ids for something else."""
    return any(new in other_kind or same_kind.get(new, contents[old]) != contents[old] for old, new in ids.items())


def _without_spaces(ids: Iterable[str]) -> dict[str, str]:
    mapping = {old: old for old in ids}
    taken = set(mapping)
    for old in mapping:
        if (new := "_".join(encodable(old).split())) != old:
            while new in taken:
                new += "_"
            mapping[old] = new
            taken.add(new)
    return mapping


def _prefixed(mapping: dict[str, str], prefix: str) -> dict[str, str]:
    return {old: prefix + new for old, new in mapping.items()}
