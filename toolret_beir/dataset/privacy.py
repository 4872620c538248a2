"""The private text in a dataset: keys anywhere, and personal data in its queries."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from toolret_beir.core.literals import strings_in
from toolret_beir.core.private_text import KINDS, NOT_FOUND, key_kinds, private_spans, redact, with_its_name
from toolret_beir.core.records import Place, Query
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset

_NAMED = 3
_OUR_BOOKKEEPING = ("sources", "offered", "split_groups", "original_id")


@dataclass(frozen=True)
class KeyHit:
    file: str
    id: str
    kind: str

    def __str__(self) -> str:
        return f"{self.file} {self.id} ({self.kind})"


@dataclass(frozen=True, slots=True)
class PrivateText:
    """A query with something private in it. The value itself is never repeated."""

    query_id: str
    place: str
    """The first row that gave it."""
    kinds: tuple[str, ...]
    """One for each value: `key`, `email`, `phone`, `card`, `account` or `ip`."""


def find_keys(dataset: Dataset) -> list[KeyHit]:
    files: dict[str, dict[str, Any]] = {
        "corpus.jsonl": dataset.tools,
        "queries.jsonl": dataset.queries,
        "manifest.json": {"settings": dataset.manifest},
    }
    return [
        KeyHit(file, redact(identifier), kind)
        for file, records in files.items()
        for identifier, record in records.items()
        for kind in key_kinds(" | ".join(strings_in(msgspec.to_builtins(record))))
    ]


def find_private_text(dataset: Dataset) -> Iterator[PrivateText]:
    for query in dataset.queries.values():
        theirs = [
            with_its_name(field, value) if isinstance(value, str | int) else value
            for field, value in query.metadata.items()
            if field not in _OUR_BOOKKEEPING
        ]
        if kinds := tuple(kind for text in (query.text, *strings_in(theirs)) for _, _, kind in private_spans(text)):
            yield PrivateText(redact(query.id), _first_place(query), kinds)


def count_kinds(found: list[PrivateText]) -> dict[str, int]:
    return dict(Counter(kind for query in found for kind in query.kinds).most_common())


def in_words(counts: Mapping[str, int]) -> str:
    return ", ".join(counted(count, KINDS[kind]) for kind, count in counts.items())


def describe(found: list[PrivateText]) -> str:
    places = "; ".join(query.place for query in found[:_NAMED]) + "; ..." * (len(found) > _NAMED)
    return (
        f"{counted(len(found), 'query holds|queries hold')} private text: {in_words(count_kinds(found))} ({places}). "
        f"`convert --mask` replaces it, and `inspect --json` lists every row. {NOT_FOUND}"
    )


def _first_place(query: Query) -> str:
    match query.metadata.get("sources"):
        case [Place(file=file, row=row) | {"file": file, "row": row}, *_]:
            return redact(f"{file}, row {row}")
    return redact(f"the query {query.id}")
