"""The splits that a source brings, in a column or in its file names."""

import re

from toolret_beir.converters.formats.base import Row, Skip
from toolret_beir.core.records import is_plain_name
from toolret_beir.sources.locating import SourceFile

_IN_NAME = re.compile(r"(?<![a-z])(train|dev|val|valid|validation|test)(?![a-z])")
_SPELLINGS = {"val": "dev", "valid": "dev", "validation": "dev"}
_NAMES_A_PIECE = re.compile(r"\d+|of|(test|part|shard|chunk|batch)\d*|(?=.*\d)[0-9a-f]{8,}|jsonl?|[ct]sv|parquet|gz")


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
    tests = [file for file, split in splits.items() if split == "test"]
    # With no other split beside them, `load-test` and `smoke-test` are more likely logs than test sets.
    if len(tests) < len(splits) or all(file.name.name.lower().startswith("test") for file in tests):
        splits |= _test_sets(tests)
    return splits if len(set(splits.values())) > 1 else {}


def _test_sets(files: list[SourceFile]) -> dict[SourceFile, str]:
    """Such as `test_seen` and `test_unseen`, from the words in which the names differ. Shards differ in none."""
    words = {
        file: [word for word in re.findall(r"[a-z0-9]+", str(file.name).lower()) if not _NAMES_A_PIECE.fullmatch(word)]
        for file in files
    }
    common = set.intersection(*map(set, words.values())) if words else set()
    return {
        file: "_".join(["test", *(word for word in found if word not in common)])[:100] for file, found in words.items()
    }
