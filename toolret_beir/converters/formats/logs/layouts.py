"""Finding a log's messages in a record of unknown layout."""

from collections.abc import Callable
from typing import Any

from toolret_beir.converters.formats.logs.exchanges import request_in
from toolret_beir.converters.formats.logs.messages import as_messages, is_message
from toolret_beir.core.literals import structure_of, value_at

_DEEPEST_PATH = 5


def holds_messages(value: Any) -> bool:
    value = structure_of(value) if isinstance(value, str) else value
    return isinstance(value, list) and any(
        map(is_message, as_messages([item for item in value[:3] if not isinstance(item, str)]))
    )


def path_to_messages(value: Any) -> str | None:
    return _path_to(value, holds_messages)


def suggested_columns(record: dict[str, Any]) -> dict[str, str]:
    """The `--column` paths that would read a log in an unknown layout, if it is one."""
    if not (messages := path_to_messages(record)):
        return {}
    request = messages.rpartition(".")[0]
    is_a_request = request and request_in(value_at(record, request.split(".")))
    found: dict[str, str | None] = {"request": request}
    if not is_a_request:
        found = {"messages": messages, "tools": _path_to(record, _holds_tools)}
    history = as_messages(value_at(record, messages.split(".")))
    found["answer"] = _path_to(record, lambda value: is_message(value) and value not in history)
    return {column: path for column, path in found.items() if path}


def _holds_tools(value: Any) -> bool:
    return isinstance(value, list) and any(value_at(value, path) for path in (("0", "description"), ("0", "function")))


def _path_to(value: Any, is_wanted: Callable[[Any], bool], depth: int = _DEEPEST_PATH) -> str | None:
    """The dotted path to the first wanted part of a value, which is empty if that is the value itself."""
    value = structure_of(value) if isinstance(value, str) else value
    if is_wanted(value):
        return ""
    members = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    for key, member in members if depth else ():
        if (path := _path_to(member, is_wanted, depth - 1)) is not None:
            return f"{key}.{path}" if path else str(key)
    return None
