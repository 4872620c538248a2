"""Reading the values of a row, and saying why one gives nothing."""

from typing import Any

from toolret_beir.core.literals import parse_literal


class Skip(Exception):
    """Why a row, or one turn of it, gives no query. Converters raise it for a row and yield it for a turn."""

    _ROUTINE = frozenset(
        """no_call no_reply no_label no_model_call failed_call failed_request ignored_tool repeated_label repeated_id
        excluded not_sampled over_tool_cap straddles_splits""".split()  # noqa: SIM905
    )

    def __init__(self, reason: str, detail: str, turn: int | None = None) -> None:
        super().__init__(detail)
        self.reason, self.detail, self.turn = reason, detail, turn

    @property
    def is_fault(self) -> bool:
        """Whether the row is bad, as opposed to sound but of no use."""
        return self.reason not in self._ROUTINE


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

    def text_or_blank(self, column: str) -> str:
        value = self.get(column)
        return value if isinstance(value, str) else self.text(column)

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
