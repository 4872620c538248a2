"""Joining the examples of all sources into one corpus and one set of queries."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeVar

import msgspec

from toolret_beir.converters.formats.base import Example, Skip
from toolret_beir.converters.pipeline.distinct_examples import DistinctExample
from toolret_beir.converters.pipeline.source import Source
from toolret_beir.core.ids import query_id
from toolret_beir.core.literals import encodable, map_strings
from toolret_beir.core.records import Query, Tool, is_test_set, split_precedence
from toolret_beir.splits import LabelledQuery

# An agent that offers its whole catalogue every time would fill the queries' file with ids.
_LONGEST_OFFER = 50

Value = TypeVar("Value")


class MergedQuery(LabelledQuery, kw_only=True):
    """A query, and the examples that it came from."""

    parts: tuple[DistinctExample, ...]

    @classmethod
    def of(cls, identifier: str, parts: Sequence[DistinctExample]) -> "MergedQuery":
        examples = [part.example for part in parts]
        withdrawn = _withdrawn(examples)
        tools = {
            t: None for example in examples for t, grade in example.labels.items() if grade > 0 and t not in withdrawn
        }
        # A copy of one of our folders has these in its metadata.
        copied = Query(id=identifier, text="", metadata=examples[0].metadata or {})
        return cls(
            examples[0].text,
            _shared(tuple(tools)),
            id=identifier,
            parts=tuple(parts),
            split=max((example.split for example in examples if example.split), key=split_precedence, default=None),
            groups=_shared(
                tuple(sorted({example.group for example in examples if example.group}.union(copied.groups)))
            ),
            time=min((part.time for part in parts if part.time is not None), default=copied.time),
        )

    def move_to(self, split: str) -> None:
        for part in self.parts if self.split not in (None, split) else ():
            part.example.split = split  # The source's own is overruled.
        self.split = split

    def query(self, sources: Sequence[Source], *, with_time: bool) -> Query:
        rows = sorted({(part.source, at, part.example.turn or 0) for part in self.parts for at in part.origins()})
        metadata: dict[str, Any] = {"sources": [sources[source].place(at, turn or None) for source, at, turn in rows]}
        offered: dict[Tool, None] = {}
        for example in (part.example for part in self.parts):
            for key, value in (example.metadata or {}).items():
                metadata.setdefault(key, value)
            if len(example.offered) <= _LONGEST_OFFER:
                offered |= dict.fromkeys(example.offered)
        if offered:
            metadata["offered"] = _shared(tuple([tool.id for tool in offered]))
        if self.groups:
            metadata["split_groups"] = self.groups
        if with_time and self.time is not None:
            metadata["split_time"] = self.time
        return Query(id=self.id, text=self.text, metadata=metadata)

    def labels(self) -> dict[str, dict[str, int]]:
        """Grades by split. It stays in several only if its id is kept, or if they are all test sets."""
        assert self.split
        by_split: dict[str, dict[str, int]] = {}
        examples = [part.example for part in self.parts]
        withdrawn = _withdrawn(examples)
        for example in examples:
            own = example.split
            split = own if own and (example.id or is_test_set(own)) else self.split
            grades = by_split.setdefault(split, {})
            for tool, grade in example.labels.items():
                if tool not in withdrawn:
                    grades[tool.id] = max(grade, grades.get(tool.id, grade))
        return {split: _shared_grades(tuple(grades.items())) for split, grades in by_split.items()}

    def given_negatives(self) -> list[str]:
        return list(dict.fromkeys(tool.id for part in self.parts for tool in part.example.negatives))


def _withdrawn(examples: list[Example]) -> set[Tool]:
    """In a log of requests, one row shows a call, and only a later one that it failed and was replaced."""
    if len(examples) == 1 or not (replaced := {tool for example in examples for tool in example.replaced}):
        return set()
    replaced -= {tool for example in examples for tool in example.labels if tool not in example.unproven}
    # Two runs of one request may each have replaced the other's tool.
    return replaced if any(example.labels.keys() - replaced for example in examples) else set()


@lru_cache(maxsize=2**14)
def _shared(values: tuple[Value, ...]) -> tuple[Value, ...]:
    """One object for equal tuples, which a million queries would otherwise each hold."""
    return values


@lru_cache(maxsize=2**14)
def _shared_grades(grades: tuple[tuple[str, int], ...]) -> dict[str, int]:
    return dict(grades)


def merge_tools(sources: list[Source]) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    for source in sources:
        for tool in source.context.tools.all():
            names = tools.setdefault(tool.id, tool).metadata.setdefault("sources", [])
            if source.record.name not in names:
                names.append(source.record.name)
    return tools


def merge_queries(sources: list[Source]) -> dict[str, MergedQuery]:
    parts: dict[str, list[DistinctExample]] = {}
    for source in sources:
        conflicts = {}
        for distinct in source.examples_read:
            example = distinct.example
            known = parts.setdefault(identifier := example.id or query_id(example.text), [])
            if known and example.id is not None and known[0].example.text != example.text:
                conflicts[distinct] = Skip("conflicting_id", f"another query already has the id {identifier}")
            else:
                known.append(distinct)
        source.remove(conflicts)
    return {identifier: MergedQuery.of(identifier, parts.pop(identifier)) for identifier in list(parts)}


def replace_lone_surrogates(records: list[Tool | Query]) -> int:
    """Make the records fit for UTF-8, in place. Returns how many changed."""
    changed = 0
    for record in records:
        try:
            msgspec.json.encode(record)
        except UnicodeEncodeError:
            changed += 1
            for name in record.__struct_fields__:
                setattr(record, name, map_strings(getattr(record, name), encodable))
    return changed
