"""The private text in a dataset's queries, which `convert --mask` would replace."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from toolret_beir.core.private_text import KINDS, NOT_FOUND, hidden, map_fields, private_spans, redact
from toolret_beir.core.records import SPLIT_FIELDS, Place, Query
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset

_NAMED = 3
_OUR_BOOKKEEPING = ("sources", "offered", *SPLIT_FIELDS, "original_id")


@dataclass(frozen=True, slots=True)
class PrivateText:
    """A query with something private in it. The value itself is never repeated."""

    query_id: str
    place: str
    """The first row that gave it."""
    kinds: tuple[str, ...]
    """One for each value: `key`, `email`, `phone`, `card`, `account` or `ip`."""


def find_private_text(dataset: Dataset) -> Iterator[PrivateText]:
    for query in dataset.queries.values():
        theirs = {field: value for field, value in query.metadata.items() if field not in _OUR_BOOKKEEPING}
        texts = [query.text, *_texts_of(theirs)]
        if kinds := tuple(kind for text in texts for _, _, kind in private_spans(text)):
            yield PrivateText(redact(query.id), _first_place(query), kinds)


def _texts_of(fields: dict[str, Any]) -> list[str]:
    texts = []

    def note(text: str) -> str:
        texts.append(text)
        return text

    map_fields(fields, note)
    return texts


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
            return hidden(f"{file}, row {row}")
    return hidden(f"the query {query.id}")
