"""The folder's record of text that a model wrote. It outlives every conversion, because it was paid for."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from toolret_beir.core.ids import query_id
from toolret_beir.core.records import Query, split_precedence
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.splitting import Member, SplitRule, assign_splits, members_of
from toolret_beir.dataset.storage import MODEL_WRITTEN, read_jsonl

SplitOf = Callable[[str], str | None]


class WrittenText(Struct, frozen=True):
    kind: Literal["instruction", "query"]
    subject: str
    """The id of the query that an instruction is for, or of the tool that a query is for."""
    text: str
    model: str


def read_model_written(folder: Path) -> list[WrittenText]:
    return list(read_jsonl(folder / MODEL_WRITTEN, WrittenText)) if (folder / MODEL_WRITTEN).is_file() else []


def apply_written(dataset: Dataset, entries: Sequence[WrittenText], earlier_split: SplitOf = lambda _: None) -> int:
    """Add the queries, then the instructions. Returns how many entries had no place."""
    placed = _add_queries(dataset, [entry for entry in entries if entry.kind == "query"], earlier_split)
    for entry in entries:
        query = dataset.queries.get(entry.subject) if entry.kind == "instruction" else None
        if query is not None and not query.instruction:
            query.metadata |= {"instruction": entry.text, "instruction_written_by": entry.model}
            placed += 1
    return len(entries) - placed


def _add_queries(dataset: Dataset, entries: list[WrittenText], earlier_split: SplitOf) -> int:
    labels: dict[str, dict[str, int]] = {}
    for entry in entries:
        if entry.subject not in dataset.tools:
            continue
        identifier = query_id(entry.text)
        metadata = {"sources": [{"source": "instruct"}], "written_by": entry.model}
        query = dataset.queries.setdefault(identifier, Query(id=identifier, text=entry.text, metadata=metadata))
        # A model's guess never adds a label to a query that came from a source.
        if "written_by" in query.metadata:
            labels.setdefault(identifier, {})[entry.subject] = 1
    if not labels:
        return 0
    members = {member.id: member for member in members_of(dataset)}
    for identifier, grades in labels.items():
        text, tools = dataset.queries[identifier].text, dataset.tools_of(grades)
        members.setdefault(identifier, Member(text, tools, id=identifier, split=earlier_split(identifier)))
    for straddler in assign_splits(list(members.values()), SplitRule.recorded_in(dataset.manifest.settings)):
        del dataset.queries[straddler.id], labels[straddler.id]
    for identifier, grades in labels.items():
        qrels = dataset.qrels.setdefault(members[identifier].split or "", {})
        qrels[identifier] = qrels.get(identifier, {}) | grades
    dataset.qrels = {split: dataset.qrels[split] for split in sorted(dataset.qrels, key=split_precedence)}
    return sum(map(len, labels.values()))
