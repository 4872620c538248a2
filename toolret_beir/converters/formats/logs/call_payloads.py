"""The body of a call that was written as text: JSON, a Python literal, or a Python call."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from toolret_beir.converters.formats.base import Skip
from toolret_beir.converters.formats.conversation import ARGUMENTS, Call, first
from toolret_beir.core.literals import JSON, structure_of

NAME = r"[\w.:/-]{1,200}"
OPENS_A_PYTHON_CALL = re.compile(r"\[?\s*[A-Za-z_][\w.-]{0,200}\(")

_FENCE = re.compile(r"\s*(?:```\w*\s*)?")
_CLOSING = re.compile(r"</|<\||```|\[/")
_LEADING_NAME = re.compile(r"""\[?\s*\{\s*["'](?:name|tool_name)["']\s*:\s*["']([^"'\n]+)["']""")
_NAME_AND_ARGUMENTS = re.compile(rf"({NAME}?)\s*(?:\[ARGS\]|\[CALL_ID\]|\{{|<arg_key>|</tool_call>)")
_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_PYTHON_TOKEN = re.compile(rf"(?:print\()?([A-Za-z_][\w.-]{{0,200}}?)(?:\.call)?\(|{_STRING}|[()]")


def calls_in_payload(text: str) -> list[Call]:
    """The calls that `text` opens with, given that it should."""
    text = text[after_fence(text) :]
    closed = _CLOSING.split(text, maxsplit=1)[0].strip()
    if calls := list(calls_in_values(json_values(text)[0] or [structure_of(closed)])):
        return calls
    if OPENS_A_PYTHON_CALL.match(text):
        return list(map(Call, python_calls(closed)))
    # Glaive's arguments are no JSON, and a reply may be cut off in them.
    name = _LEADING_NAME.match(text) or _NAME_AND_ARGUMENTS.match(text)
    return [Call(name[1])] if name else []


def calls_in_values(values: list[Any], *, need_arguments: bool = False) -> Iterator[Call]:
    for value in values:
        if isinstance(value, dict):
            value = first(value, ("tool_calls", "tool_uses", "function_call")) or value
        for record in value if isinstance(value, list) else [value]:
            if isinstance(record, dict) and not (need_arguments and record.keys().isdisjoint((*ARGUMENTS, "function"))):
                with suppress(Skip):
                    yield Call.from_record(record, "text")


def json_values(text: str, at: int = 0) -> tuple[list[Any], int]:
    """The objects and lists that follow one another from here, and where they end."""
    values = []
    with suppress(ValueError):
        while text.startswith(("{", "["), start := after_fence(text, at + text.startswith((";", ","), at))):
            value, at = JSON.raw_decode(text, start)
            values.append(value)
    return values, at


def python_calls(text: str) -> Iterator[str]:
    """The functions that are called at the top level."""
    depth = 0
    for token in _PYTHON_TOKEN.finditer(text):
        if token[1] and depth <= 0:
            depth = 0
            yield token[1]
        depth += token[0].endswith("(") - (token[0] == ")")


def after_fence(text: str, at: int = 0) -> int:
    found = _FENCE.match(text, at)
    return found.end() if found else at
