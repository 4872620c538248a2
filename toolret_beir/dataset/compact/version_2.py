"""Version 2 of the compact view: all of JSON Schema and of an OpenAPI operation, and names such as MiDaS left whole."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any

from toolret_beir.core.literals import MAX_NESTING, follow_pointer, structure_of
from toolret_beir.dataset.compact.version_1 import (
    CASE_CHANGE,
    SEPARATORS,
    CompactV1,
    Outline,
    Parameters,
    role_of,
    unwrap_function,
)

_SHORT_WORDS = frozenset("a an as at be by db do go id if in ip is it me my no of on or to up us vs".split())  # noqa: SIM905
_MORE_PARAMETERS = re.compile(r"request_?body|(parameters?|args|input)_?(json_?)?schema|schema", re.IGNORECASE)
_PARTS = (
    "schema",
    "json",
    "allOf",
    "anyOf",
    "oneOf",
    "any_of",
    "then",
    "else",
    "items",
    "prefixItems",
    "additionalProperties",
)
"""Keys whose schemas say more about the same parameter."""
_MAPS_OF_PARTS = ("content", "patternProperties", "dependentSchemas", "dependencies")
_KEYWORDS = {"type", "properties", "required", "items", "additionalProperties", "title", "description"}
_ROOM_FOR_REFERENCES = 2**20
"""In characters, about. Beyond it none is followed, since a small record could stand for an endless text."""
_TELLING = {"required": list, "additionalProperties": bool}


class CompactV2(CompactV1):
    def outline(self, record: Any) -> Outline:
        is_bedrock = isinstance(record, dict) and record.keys() == {"toolSpec"}
        return super().outline(record["toolSpec"] if is_bedrock else record)

    def split_words(self, name: str) -> str:
        return _split_words(name)

    def names(self, record: Any) -> list[str]:
        operation = record.get("operationId") if isinstance(record, dict) else None
        return super().names(record) or ([operation] if isinstance(operation, str) else [])

    def description(self, record: Any) -> str:
        doc = record.get("doc") if isinstance(record, dict) else None
        return super().description(record) or (doc.strip() if isinstance(doc, str) else "")

    def parameters(self, record: Any) -> list[tuple[str, str]]:
        if not isinstance(record, dict):
            return []
        record = unwrap_function(record)
        found: list[tuple[str, str]] = []
        for key, value in record.items():
            if role_of(key) == "parameters" or (_MORE_PARAMETERS.fullmatch(key) and str(value).startswith("{")):
                found += _SchemaWalk(record, structure_of(value) if isinstance(value, str) else value).all()
        return found


class _SchemaWalk(CompactV2):
    """The parameters under one key of a record. A definition's members are listed once, which also ends cycles."""

    def __init__(self, record: dict[str, Any], value: Any) -> None:
        self.roots, self.listed, self.depth = (value, record), set[int](), 0
        self.room = _ROOM_FOR_REFERENCES
        if isinstance(value, dict) and value.keys() == {"json"} and self._is_schema(value):
            self.roots = value["json"], record

    def all(self) -> Parameters:
        return self._listed(self.roots[0])

    def _is_schema(self, value: dict[str, Any]) -> bool:
        content, wrapped = value.get("content"), value.get("json")
        return (
            super()._is_schema(value)
            or value.get("type") == "OBJECT"
            or (value.keys() <= _KEYWORDS and any(isinstance(value.get(key), kind) for key, kind in _TELLING.items()))
            or isinstance(value.get("$ref"), str)
            or any(isinstance(value.get(key), list) for key in ("allOf", "anyOf", "oneOf"))
            or (isinstance(content, dict) and any("/" in media_type for media_type in content))
            or (len(value) == 1 and isinstance(wrapped, dict) and isinstance(wrapped.get("properties"), dict))
        )

    def _parameter(self, name: str, schema: dict[str, Any]) -> Parameters:
        parts = list(self._parts(schema))
        if not name and "$ref" in schema and parts[1:]:
            name = self.name(parts[1])
        description = next(filter(None, map(self.description, parts)), "")
        self.room -= len(name) + len(description)
        yield name, description
        yield from self._members(schema)

    def _members(self, schema: dict[str, Any]) -> Parameters:
        self.depth += 1
        for part in self._parts(schema) if self.depth < MAX_NESTING else ():
            members = part.get("properties")
            if members and id(members) not in self.listed:
                self.listed.add(id(members))
                yield from self._named(members) if isinstance(members, dict) else self._listed(members)
        self.depth -= 1

    def _parts(self, schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The schema, and all that it refers to or is made of."""
        parts, seen = [schema], {id(schema)}
        for part in parts:
            yield part
            self.room -= 1 + len(part)
            follows = "$ref" in part and self.room > 0
            inner = [follow_pointer(root, part["$ref"]) for root in self.roots] if follows else []
            for key, value in part.items():
                if key in _PARTS:
                    inner += value if isinstance(value, list) else [value]
                elif key in _MAPS_OF_PARTS and isinstance(value, dict):
                    inner += _one_media_type(value) if key == "content" else value.values()
            parts += [item for item in inner if isinstance(item, dict) and id(item) not in seen]
            seen.update(map(id, inner))


def _one_media_type(content: dict[str, Any]) -> list[Any]:
    """The others repeat it."""
    return [content[kind] for kind in sorted(content, key=lambda kind: "json" not in kind)[:1]]


@lru_cache(maxsize=2**14)
def _split_words(name: str) -> str:
    words = SEPARATORS.sub(" ", name).split()
    return " ".join(words if name.islower() else map(_split_case, words))


def _split_case(word: str) -> str:
    """Split at changes of case, but not between fragments that are no words, as in `MiDaS` and `IoT`."""
    runs = groupby(CASE_CHANGE.split(word), key=_is_fragment)
    return " ".join(("" if are_fragments else " ").join(pieces) for are_fragments, pieces in runs)


def _is_fragment(piece: str) -> bool:
    return len(piece) <= 2 and piece.isalpha() and piece.lower() not in _SHORT_WORDS
