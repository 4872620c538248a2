"""Joining the examples of all sources into one corpus and one set of queries."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import msgspec

from toolret_beir.converters.formats.base import Example, Skip
from toolret_beir.converters.pipeline.source import Origin, Source
from toolret_beir.core.ids import query_id
from toolret_beir.core.literals import encodable, map_strings
from toolret_beir.core.records import Query, Tool, split_precedence

# A turn that stands more often than this, such as "yes please", would chain unrelated dialogues into one group.
_STOCK_PHRASE = 10
# An agent that offers its whole catalogue every time would fill the queries' file with ids.
_LONGEST_OFFER = 50


@dataclass(slots=True)
class MergedQuery:
    """A query, and the examples that it came from."""

    text: str
    parts: list[tuple[Source, Origin, Example]]

    def query(self, identifier: str) -> Query:
        metadata: dict[str, Any] = {"sources": []}
        offered: dict[Tool, None] = {}
        for source, origin, example in self.parts:
            place: dict[str, Any] = {"source": source.record.name, "file": origin.file, "row": origin.row}
            if example.turn is not None:
                place["turn"] = example.turn
            if place not in metadata["sources"][-1:]:
                metadata["sources"].append(place)
            for key, value in (example.metadata or {}).items():
                metadata.setdefault(key, value)
            if len(example.offered) <= _LONGEST_OFFER:
                offered |= dict.fromkeys(example.offered)
            example.offered = ()  # As with labels, two copies would take too much memory.
        if offered:
            metadata["offered"] = tuple([tool.id for tool in offered])
        return Query(id=identifier, text=self.text, metadata=metadata)

    def given_split(self) -> str | None:
        """The latest of the splits that the sources put it in."""
        return max((example.split for _, _, example in self.parts if example.split), key=split_precedence, default=None)

    def take_labels(self, split: str) -> dict[str, dict[str, int]]:
        """Grades by split: all in `split`, unless the query's id is kept, which keeps its splits too.

        The examples give their labels up, since two copies would be a tenth of a large conversion's memory.
        """
        by_split: dict[str, dict[str, int]] = {}
        withdrawn = self._withdrawn() if len(self.parts) > 1 else ()
        for _, _, example in self.parts:
            grades = by_split.setdefault((example.id and example.split) or split, {})
            for tool, grade in example.labels.items():
                if tool not in withdrawn:
                    grades[tool.id] = max(grade, grades.get(tool.id, grade))
            example.labels.clear()
        return by_split

    def _withdrawn(self) -> set[Tool]:
        """In a log of requests, one row shows a call, and only a later one that it failed and was replaced."""
        examples = [example for _, _, example in self.parts]
        if replaced := {tool for example in examples for tool in example.replaced}:
            replaced -= {tool for example in examples for tool in example.labels if tool not in example.unproven}
        # Two runs of one request may each have replaced the other's tool.
        return replaced if any(example.labels.keys() - replaced for example in examples) else set()

    def given_negatives(self) -> list[str]:
        return list(dict.fromkeys(tool.id for _, _, example in self.parts for tool in example.negatives))


def merge_tools(sources: list[Source]) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    for source in sources:
        for tool in source.context.tools():
            names = tools.setdefault(tool.id, tool).metadata.setdefault("sources", [])
            if source.record.name not in names:
                names.append(source.record.name)
    return tools


def merge_queries(sources: list[Source]) -> dict[str, MergedQuery]:
    merged: dict[str, MergedQuery] = {}
    for source in sources:
        accepted = []
        for origin, example in source.examples:
            identifier = example.id or query_id(example.text)
            entry = merged.get(identifier)
            if entry is None:
                entry = merged[identifier] = MergedQuery(example.text, [])
            elif example.id is not None and entry.text != example.text:
                source.skip(origin, Skip("conflicting_id", f"another query already has the id {identifier}"))
                continue
            accepted.append((origin, example))
            entry.parts.append((source, origin, example))
        source.examples = accepted
    return merged


def remove_queries(merged: dict[str, MergedQuery], reasons: dict[str, Skip]) -> None:
    """Remove queries, and log the rows that they came from."""
    gone: dict[int, tuple[Source, set[int]]] = {}
    for identifier, skip in reasons.items():
        for source, origin, example in merged.pop(identifier).parts:
            source.skip(origin, Skip(skip.reason, skip.detail, example.turn))
            gone.setdefault(id(source), (source, set()))[1].add(id(example))
    for source, examples in gone.values():
        source.examples = [pair for pair in source.examples if id(pair[1]) not in examples]


def dialogue_links(merged: dict[str, MergedQuery]) -> list[tuple[str, str]]:
    """Pairs of queries that are turns of one dialogue."""
    dialogues: dict[tuple[str, Origin], list[str]] = {}
    for identifier, entry in merged.items():
        if len(entry.parts) > _STOCK_PHRASE:
            continue
        for source, origin, example in entry.parts:
            if example.turn is not None:
                dialogues.setdefault((source.record.name, origin), []).append(identifier)
    return [pair for turns in dialogues.values() for pair in pairwise(turns)]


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
