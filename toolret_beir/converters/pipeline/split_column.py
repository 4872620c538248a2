"""Reading the column that `--split-by` names: a row's group, such as its user, or its time."""

from itertools import chain, filterfalse
from typing import Any

from toolret_beir.converters.formats.base import Row, Skip
from toolret_beir.converters.pipeline.source_spec import column_name, column_value
from toolret_beir.core.ids import group_id
from toolret_beir.core.times import unix_seconds

_TIME_PATHS = """timestamp @timestamp ts created_at createdat created start_time starttime datetime date
    response.created response.created_at metadata.timestamp metadata.created_at""".split()  # noqa: SIM905


def columns_read(split_column: str | None) -> list[str]:
    return _TIME_PATHS if split_column == "time" else [column_name(split_column or "")]


def is_a_time(column: str) -> bool:
    return column_name(column) in _TIME_PATHS


def group_of_row(row: Row, column: str) -> str | None:
    value = column_value(row.original, column_name(column))
    if _is_blank(value):
        return None
    return group_id(Row({column: str(value) if isinstance(value, bool) else value}).key(column))


def time_of_row(row: Row) -> float | None:
    found = chain([row.get("time")], (column_value(row.original, path) for path in _TIME_PATHS))
    if (value := next(filterfalse(_is_blank, found), None)) is None:
        return None
    if (seconds := unix_seconds(value)) is None:
        raise Skip("malformed", f"the time {str(value)[:40]!r} is ambiguous or no time; write it as 2026-03-31T09:30")
    return seconds


def _is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())  # NaN is not itself.
