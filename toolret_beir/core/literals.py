"""Structured values that arrive as text, in JSON or in Python's spelling. Nothing is executed."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote

MAX_NESTING = 100
MAX_RECORD_CHARS = 32 * 2**20
"""Once references, aliases and compression are expanded."""
TOO_LARGE = f"it is larger than {MAX_RECORD_CHARS // 2**20} MiB"
LONE_SURROGATE = re.compile("[\ud800-\udfff]")
# Python's parser needs a hundred times its input in memory.
_MAX_PYTHON_LITERAL = 2**20
_INDEX = re.compile(r"-?[0-9]{1,9}")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# NumPy prints a list without commas, and Python would read its members as one string.
_NUMPY_LIST = re.compile(rf"\s*\[\s*(?:{_QUOTED})(?:\s+(?:{_QUOTED}))++\s*\]\s*")
JSON = json.JSONDecoder(strict=False)
"""It takes what real files hold: NaN, lone surrogates and raw control characters."""


def parse_literal(text: str) -> Any:
    """The value that `text` spells. Raises ValueError if it spells none."""
    try:
        return JSON.decode(text)
    except RecursionError:
        raise ValueError(f"it nests deeper than {MAX_NESTING} levels") from None
    except ValueError as error:
        problem = f"it is neither JSON nor a Python literal ({error})"
    if len(text) <= _MAX_PYTHON_LITERAL:
        if _NUMPY_LIST.fullmatch(text):
            text = f"[{','.join(re.findall(_QUOTED, text))}]"
        try:
            with warnings.catch_warnings(action="ignore"):
                return json.loads(json.dumps(ast.literal_eval(text.strip())))
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError):
            pass
    raise ValueError(problem)


def structure_of(text: str) -> Any:
    """The object or list that `text` spells, or else the text itself."""
    if text.lstrip().startswith(("{", "[")):
        try:
            value = parse_literal(text)
        except ValueError:
            return text
        if text.count("{") + text.count("[") <= MAX_NESTING or not nests_too_deep(value):
            return value
    return text


def nests_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return False
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return True


def follow_pointer(document: Any, reference: Any) -> Any:
    """What a `$ref` such as `#/$defs/Trip` points to within the document, or None."""
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return None
    steps = [unquote(step).replace("~1", "/").replace("~0", "~") for step in reference.split("/")[1:]]
    return value_at(document, steps)


def value_at(value: Any, path: Sequence[str], spelled: Callable[[str], str] | None = None) -> Any:
    """The value under a path of keys and indices, or None. The path may lead into a structure saved as text.

    With `spelled`, a key is matched as that spells it, and one with dots in it stands for several steps.
    """
    for at, step in enumerate(path):
        if isinstance(value, str):
            value = structure_of(value)
        if isinstance(value, dict) and spelled:
            keys = ((spelled(key).split("."), item) for key, item in value.items())
            rest = list(path[at:])
            found = (value_at(item, rest[len(key) :], spelled) for key, item in keys if key == rest[: len(key)])
            return next((item for item in found if item is not None), None)
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and _INDEX.fullmatch(step) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value with `change` applied to each string, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    return [map_strings(item, change) for item in value] if isinstance(value, list) else value


def encodable(text: str) -> str:
    """`text` with U+FFFD for each lone surrogate, which UTF-8, Arrow and tokenizers all refuse."""
    return text if text.isascii() else LONE_SURROGATE.sub("\ufffd", text)
