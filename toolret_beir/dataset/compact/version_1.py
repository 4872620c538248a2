"""Version 1 of the compact view, which later versions build on."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from toolret_beir.core.literals import structure_of

Parameters = Iterator[tuple[str, str]]

SEPARATORS = re.compile(r"[\s_./:{}-]+")
CASE_CHANGE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")

_KEYS = {
    "name": re.compile(r"(^|_)name$|^title$"),
    "description": re.compile(r"(^|_)(description|desc|definition|summary|functionality)$"),
    "parameters": re.compile(r"(^|_)(parameters?|params|arguments|args|inputs?|properties)$|^input_schema$"),
}


def unwrap_function(record: dict[str, Any]) -> dict[str, Any]:
    """The tool inside OpenAI's `{"type": "function", "function": ...}` envelope."""
    inner = record.get("function")
    return inner if isinstance(inner, dict) and "name" not in record else record


class Outline(NamedTuple):
    """What a record says of its tool, whatever its schema."""

    names: list[str]
    description: str
    parameters: list[tuple[str, str]]
    other_values: list[str]
    """If no key but the name's is familiar, any of the values may be what describes the tool."""


class CompactV1:
    def outline(self, record: Any) -> Outline:
        names, description, parameters = self.names(record), self.description(record), self.parameters(record)
        values = () if description or parameters else _leaves(record)
        return Outline(names, description, parameters, [leaf for leaf in values if leaf.strip() not in " ".join(names)])

    def text(self, outline: Outline) -> str:
        parts = [self.split_words(" ".join(outline.names)), outline.description, *outline.other_values]
        parts += [": ".join(filter(None, (self.split_words(label), about))) for label, about in outline.parameters]
        sentences = filter(None, (" ".join(part.split()) for part in parts))
        return " ".join(sentence if sentence[-1] in ".!?。" else sentence + "." for sentence in sentences)

    def split_words(self, name: str) -> str:
        return _split(name)

    def names(self, record: Any) -> list[str]:
        """Every name that a record gives itself, in its own order: a service's, say, and then its endpoint's."""
        return _strings_under(unwrap_function(record), "name") if isinstance(record, dict) else []

    def name(self, record: Any) -> str:
        return " ".join(self.names(record))

    def description(self, record: Any) -> str:
        if not isinstance(record, dict):
            return record.strip() if isinstance(record, str) else ""
        found = _strings_under(unwrap_function(record), "description")
        prose = [text for text in found if not text.startswith("```")] or found
        return " ".join(text[1:-1] if text[0] == text[-1] == '"' else text for text in prose)

    def parameters(self, record: Any) -> list[tuple[str, str]]:
        """The name and description of each parameter, nested ones included."""
        if not isinstance(record, dict):
            return []
        fields = unwrap_function(record).items()
        return [found for key, value in fields if role_of(key) == "parameters" for found in self._listed(value)]

    def _listed(self, value: Any) -> Parameters:
        if isinstance(value, str):
            parsed = structure_of(value)
            if not isinstance(parsed, str):
                yield from self._listed(parsed)
            elif value.strip().lower() not in ("", "n/a", "none"):
                yield "", value
        elif isinstance(value, list):
            for item in value:
                if isinstance(item, dict):
                    yield from self._parameter(self.name(item), item)
                elif isinstance(item, str):
                    yield from self._listed(item)
        elif isinstance(value, dict):
            yield from self._members(value) if self._is_schema(value) else self._named(value)

    def _is_schema(self, value: dict[str, Any]) -> bool:
        """Tell a JSON Schema from a map of parameters, one of which may be called `type` or `properties`."""
        members = value.get("properties")
        if value.get("type") in ("object", "dict") or "$schema" in value:
            return True
        return isinstance(members, dict) and all(isinstance(member, dict) for member in members.values())

    def _named(self, members: dict[str, Any]) -> Parameters:
        for name, member in members.items():
            if isinstance(member, dict):
                yield from self._parameter(name, member)
            else:
                # A lone word here is a type or an example value.
                yield name, member if isinstance(member, str) and " " in member.strip() else ""

    def _parameter(self, name: str, schema: dict[str, Any]) -> Parameters:
        yield name, self.description(schema)
        yield from self._members(schema)

    def _members(self, schema: dict[str, Any]) -> Parameters:
        members, items = schema.get("properties"), schema.get("items")
        yield from self._named(members) if isinstance(members, dict) else self._listed(members)
        if isinstance(items, dict):
            yield from self._members(items)


@lru_cache(maxsize=4096)
def role_of(key: str) -> str | None:
    snake = _split(key).lower().replace(" ", "_")
    return next((role for role, keys in _KEYS.items() if keys.search(snake)), None)


def _split(name: str) -> str:
    return SEPARATORS.sub(" ", name if name.islower() else CASE_CHANGE.sub(" ", name)).strip()


def _strings_under(record: dict[str, Any], role: str) -> list[str]:
    found = [value.strip() for key, value in record.items() if role_of(key) == role and isinstance(value, str)]
    return [text for at, text in enumerate(found) if text and text not in found[:at]]


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
