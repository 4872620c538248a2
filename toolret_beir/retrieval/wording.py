"""What is searched beyond a tool's text, and the parts of a request."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

from toolret_beir.core.literals import encodable, structure_of
from toolret_beir.core.records import Tool
from toolret_beir.dataset.compact import Outline, split_words
from toolret_beir.retrieval.names import server_of

MOST_PARTS = 8

_IDENTIFIER = re.compile(r"[^\W_]_+[^\W_]|[a-z][A-Z]")
_JOIN = re.compile(
    r"(?<=[.?!;])\s+|(?<=[。？！；])|\n|,? (?:and then|then|and also|as well as|after that)\b,? |, and ", re.IGNORECASE
)
_SHORTEST_PART = 12
"""In bytes, which allows for the scripts that say more with a character."""
_MOST_VALUES = 64
_SUMMARY_CHARS = 300


def name_words(tool: Tool, outline: Outline) -> str:
    """Its server and its name as words. Neighbours are joined too, since `YouTube` is one word to most people."""
    names = _server_and_names(tool, outline)
    return " ".join([split_words(names), *_joined_words(names)])


def summary(tool: Tool, outline: Outline, text: str) -> str:
    """Its server, its name and the start of its description, which a long list of parameters would drown."""
    names = split_words(_server_and_names(tool, outline))
    return encodable(f"{names}. {(outline.description or text)[:_SUMMARY_CHARS]}".removeprefix(". "))


def with_hidden_words(text: str, tool: Tool, outline: Outline) -> str:
    """A tool's compact text, and what that leaves out: its server, and the values of its enums."""
    values = list(islice(_enum_values(structure_of(tool.text)), _MOST_VALUES)) if "enum" in tool.text else []
    extras = split_words(" ".join([server_of(tool, outline), *values]))
    return " ".join([text, extras, *_joined_words(" ".join(outline.names))])


def with_split_identifiers(request: str) -> str:
    return " ".join([request, *(split_words(word) for word in request.split() if _IDENTIFIER.search(word))])


def parts_of(request: str) -> list[str]:
    """Its sentences and joined clauses, each of which may need a tool of its own. Empty if it has only one."""
    parts = [part.strip() for part in _JOIN.split(request) if len(part.encode()) > _SHORTEST_PART]
    size = -(-len(parts) // MOST_PARTS)
    return [" ".join(parts[at : at + size]) for at in range(0, len(parts), size)] if len(parts) > 1 else []


def _server_and_names(tool: Tool, outline: Outline) -> str:
    return " ".join([server_of(tool, outline), *(outline.names or [tool.title])])


def _joined_words(names: str) -> Iterator[str]:
    for word in re.findall(r"[^\W_]+", names):
        yield from map("".join, pairwise(split_words(word).split()))


def _enum_values(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(listed := value.get("enum"), list):
        yield from (item for item in listed if isinstance(item, str))
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _enum_values(item)
