"""What a converter receives and returns."""

import json
import marshal
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from toolret_beir.core.ids import tool_id
from toolret_beir.core.literals import MAX_NESTING, nests_too_deep, parse_literal, structure_of
from toolret_beir.core.records import Tool
from toolret_beir.dataset.views import tool_name, unwrap_function


class Skip(Exception):
    """Why a row, or one turn of it, gives no query. Converters raise it for a row and yield it for a turn."""

    _ROUTINE = frozenset({"no_call", "no_label", "repeated_label", "repeated_id", "excluded", "not_sampled"})

    def __init__(self, reason: str, detail: str, turn: int | None = None) -> None:
        super().__init__(detail)
        self.reason, self.detail, self.turn = reason, detail, turn

    @property
    def is_fault(self) -> bool:
        """Whether the row is bad, as opposed to sound but of no use."""
        return self.reason not in self._ROUTINE


@dataclass(slots=True)
class Example:
    text: str
    labels: dict[Tool, int]
    id: str | None = None
    """Set only by sources whose ids are kept."""
    split: str | None = None
    turn: int | None = None
    metadata: dict[str, Any] | None = None
    negatives: tuple[Tool, ...] = ()
    offered: tuple[Tool, ...] = ()
    """The tools that the row put before the model, called or not."""


class Row(dict[str, Any]):
    """A record under our column names. Its accessors raise `Skip` for a value of the wrong kind."""

    __slots__ = ("original",)
    original: dict[str, Any]

    def text(self, column: str) -> str:
        value = self.get(column)
        if isinstance(value, int | float) and not isinstance(value, bool) and value == value:  # Not NaN.
            return str(value)
        if not isinstance(value, str) or not value.strip():
            raise Skip("malformed", f"`{column}` is {'empty' if not value or isinstance(value, str) else 'not text'}")
        return value

    def key(self, column: str) -> str:
        """An id, which a spreadsheet may have padded, and pandas may have made a float."""
        value = self.get(column)
        return str(int(value)) if isinstance(value, float) and value.is_integer() else self.text(column).strip()

    def items_of(self, column: str) -> list[Any]:
        if self.get(column) is None:
            raise Skip("malformed", f"`{column}` is missing")
        return as_list(self[column], column)

    def texts(self, *columns: str) -> dict[str, Any]:
        """Those of the optional columns that hold text."""
        return {column: value for column in columns if isinstance(value := self.get(column), str) and value.strip()}


def as_list(value: Any, what: str) -> list[Any]:
    """A list, whether it was saved as one, as a string, or as its only member."""
    if isinstance(value, str):
        value = _parsed(value, what) if value.strip() else None
    if isinstance(value, dict):
        return [value]
    if value is not None and not isinstance(value, list):
        raise Skip("malformed", f"`{what}` is not a list")
    return value or []


def as_object(value: Any, what: str) -> dict[str, Any]:
    if isinstance(value, str):
        value = _parsed(value, what)
    if not isinstance(value, dict):
        raise Skip("malformed", f"`{what}` holds {str(value)[:60]!r} where an object belongs")
    return value


def as_grade(value: Any) -> int:
    try:
        if float(value).is_integer() and abs(float(value)) < 2**31:
            return int(float(value))
    except (TypeError, ValueError, OverflowError):
        pass
    raise Skip("malformed", f"the grade {str(value)[:40]!r} is not a whole number")


def _parsed(text: str, what: str) -> Any:
    try:
        return parse_literal(text)
    except ValueError as error:
        raise Skip("malformed", f"`{what}` cannot be read: {error}") from None


@dataclass
class PendingRow:
    """A row, such as a label, that waits for the query that it belongs to."""

    value: Any
    origin: Any
    claimed: bool = False
    skip: Skip | None = None


@dataclass
class Context:
    """What the converters of one source share."""

    history: bool = False
    file: PurePosixPath = field(default_factory=PurePosixPath)
    origin: Any = None
    """Where the current row stands; opaque to converters."""
    by_content_id: dict[str, Tool] = field(default_factory=dict)
    """Tools with ids from content."""
    by_own_id: dict[str, Tool] = field(default_factory=dict)
    """Tools with ids of their own."""
    catalogue: dict[str, list[Tool]] = field(default_factory=dict)
    """Listed tools, under each name or id that a query may use."""
    pending: dict[Hashable, list[PendingRow]] = field(default_factory=dict)
    side_sources: list["Context"] = field(default_factory=list)
    """Sources without queries, whose tools and pending rows serve this one too."""
    _seen: dict[bytes | str, Tool] = field(default_factory=dict)

    def add_tool(self, record: Any) -> Tool:
        """Add a tool to the corpus, given its record or its documentation as text."""
        # Most tools recur in many rows, and this key costs a tenth of an id.
        key = record if isinstance(record, str) else marshal.dumps(record, 2)
        if (tool := self._seen.get(key)) is None:
            made = _new_tool(structure_of(record) if isinstance(record, str) else record)
            tool = self._seen[key] = self.by_content_id.setdefault(made.id, made)
        return tool

    def add_with_own_id(self, tool: Tool) -> Tool:
        """Add a tool whose id is kept."""
        if (earlier := self.by_own_id.setdefault(tool.id, tool)) is not tool:
            if (earlier.title, earlier.text) == (tool.title, tool.text):
                raise Skip("repeated_id", f"the tool {tool.id} stands twice")
            raise Skip("conflicting_id", f"another tool already has the id {tool.id}")
        self.register(tool, tool.id)
        return tool

    def register(self, tool: Tool, *keys: str) -> None:
        for key in keys:
            listed = self.catalogue.setdefault(key.strip(), [])
            if tool not in listed:
                listed.append(tool)

    def lookup(self, key: str) -> list[Tool]:
        """The catalogue's tools under a name or id."""
        key = key.strip()
        elsewhere = {tool.id: tool for side in self.side_sources for tool in side.catalogue.get(key, ())}
        return self.catalogue.get(key) or list(elsewhere.values())

    def find(self, key: str) -> Tool:
        found = self.lookup(key)
        if not found:
            has_any = any(context.catalogue for context in (self, *self.side_sources))
            hint = "" if has_any else "; pass the tools too, with --tools FILE"
            raise Skip("unknown_tool", f"no tool has the name or id {key!r}{hint}")
        if len(found) > 1:
            raise Skip("ambiguous_tool", f"{len(found)} different tools are called {key!r}")
        return found[0]

    def defer(self, key: Hashable, value: Any) -> None:
        self.pending.setdefault(key, []).append(PendingRow(value, self.origin))

    def claim(self, key: Hashable) -> list[PendingRow]:
        rows = self.pending.get(key) or [row for side in self.side_sources for row in side.pending.get(key, ())]
        for row in rows:
            row.claimed = True
        return rows


def _new_tool(record: Any) -> Tool:
    if isinstance(record, str) and record.strip():
        return Tool(id=tool_id(record), text=record)
    if not isinstance(record, dict) or not record:
        raise Skip("malformed", f"{str(record)[:60]!r} is not a tool")
    if nests_too_deep(record):
        raise Skip("malformed", f"a tool nests deeper than {MAX_NESTING} levels")
    record = unwrap_function(record)
    name = tool_name(record)
    return Tool(
        id=tool_id(record), text=json.dumps(record, ensure_ascii=False), metadata={"name": name} if name else {}
    )


Outcome = Example | Tool | Skip
Converter = Callable[[Row, Context], Iterable[Outcome]]


@dataclass(frozen=True)
class FileKind:
    """One kind of file in a format, and the converter of its rows."""

    format: str
    convert: Converter
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    aliases: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Other names that a column commonly has."""
    has_queries: bool = True
    """Files without queries are read first, so that queries can refer to them."""
    fits: Callable[[Row, PurePosixPath], bool] = lambda row, file: True
    """Tells apart kinds with the same columns."""
    refuses: Callable[[Row], str | None] = lambda row: None
    """Why a file of this kind cannot be converted, if it cannot."""
    companion: str | None = None
    """A folder beside the file in which a file of the same name completes it."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.required, *self.optional, *(["split"] if self.has_queries else []))
