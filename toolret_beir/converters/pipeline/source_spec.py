"""What the user says of one source."""

import re
from functools import lru_cache
from typing import Any

from msgspec import Struct

from toolret_beir.converters.formats import FILE_KINDS, FORMATS
from toolret_beir.core.errors import check_choice
from toolret_beir.core.literals import value_at
from toolret_beir.core.records import parse_pairs

_OUR_COLUMNS = sorted({column for kind in FILE_KINDS for column in kind.columns})


class SourceSpec(Struct, forbid_unknown_fields=True, kw_only=True):
    path: str
    name: str | None = None
    format: str | None = None
    column: list[str] = []
    license: str | None = None

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("--format", self.format, FORMATS)
        for ours in self.renames():
            check_choice("The left side of --column", ours, _OUR_COLUMNS)

    def renames(self) -> dict[str, str]:
        """The source's name for each of our columns that it calls something else."""
        pairs = parse_pairs("--column", self.column, "query=user_query")
        return {column_name(ours): column_name(theirs) for ours, theirs in pairs.items()}


@lru_cache(maxsize=4096)
def column_name(key: str) -> str:
    return re.sub(r"(?!(?<=\.)-\d+(?:\.|$))[\s-]+", "_", key.strip().lower())  # An index keeps its sign.


def column_value(record: dict[str, Any], path: str) -> Any:
    """The value of a column or a dotted path, given as `column_name` spells it."""
    return value_at(record, path.split("."), column_name)
