"""The splits that a source brings, in a column or in its file names."""

import re

from toolret_beir.converters.formats.base import Row, Skip
from toolret_beir.core.records import is_plain_name
from toolret_beir.sources.locating import SourceFile

_IN_NAME = re.compile(r"(?<![a-z])(train|dev|val|valid|validation|test)(?![a-z])")
_SPELLINGS = {"val": "dev", "valid": "dev", "validation": "dev"}


def split_of_row(row: Row) -> str | None:
    if not row.texts("split"):
        return None
    split = row.key("split").lower()
    if not is_plain_name(split) or split == "all":
        raise Skip("malformed", f"{split[:40]!r} cannot name a split")
    return _SPELLINGS.get(split, split)


def splits_of_files(files: list[SourceFile]) -> dict[SourceFile, str]:
    """A lone `train` is how the Hub stores unsplit data, so names count only if they give two splits or more."""
    named = {file: found[-1] for file in files if (found := _IN_NAME.findall(str(file.name).lower()))}
    splits = {file: _SPELLINGS.get(name, name) for file, name in named.items()}
    return splits if len(set(splits.values())) > 1 else {}
