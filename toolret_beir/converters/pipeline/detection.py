"""Telling what a file holds from its first records."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from toolret_beir.converters.formats import FILE_KINDS, table
from toolret_beir.converters.formats.base import FileKind, Row
from toolret_beir.converters.formats.logs.layouts import suggested_columns
from toolret_beir.converters.pipeline.source_spec import column_name, column_value
from toolret_beir.core.errors import ToolretError
from toolret_beir.core.literals import TOO_LARGE
from toolret_beir.core.progress import log
from toolret_beir.sources.json_stream import Numbered, Unreadable
from toolret_beir.sources.locating import SourceFile
from toolret_beir.sources.records import read_records
from toolret_beir.sources.yaml_documents import NotYaml

_SAMPLE = 20


class Unrecognised(ToolretError):
    """A readable file that is in no format that we convert."""


@dataclass(eq=False)
class RecordFile:
    """A file, read under one kind's column names."""

    file: SourceFile
    kind: FileKind
    renames: dict[str, str]
    """Their name for each of ours."""
    envelope: str | None = None
    """The key under which a file that is one object keeps its rows."""
    first_record: dict[str, Any] = field(default_factory=dict)
    columns_seen: set[str] = field(default_factory=set)
    _names: dict[tuple[str, ...], list[str]] = field(default_factory=dict)

    def records(self, advance: Callable[[int], None] = lambda _: None) -> Iterator[Numbered]:
        with closing(read_records(self.file.path, self._guess_header, advance)) as records:
            if self.envelope is None:
                yield from records
            else:
                yield from enumerate((item for _, record in records for item in record[self.envelope]), 1)

    def row(self, record: dict[str, Any]) -> Row:
        keys = tuple(record)
        if keys not in self._names:
            self._names[keys] = self._our_names(keys)
        row = Row(zip(self._names[keys], record.values(), strict=True))
        row.original = record
        for ours, path in self._paths:
            if (value := column_value(record, path)) is not None:
                row[ours] = value
                self.columns_seen.add(path)
        return row

    @cached_property
    def _paths(self) -> list[tuple[str, str]]:
        return [(ours, theirs) for ours, theirs in self.renames.items() if "." in theirs and ours in self.kind.columns]

    def has_columns(self, record: Any) -> bool:
        return isinstance(record, dict) and self.row(record).keys() >= set(self.kind.required)

    def fits(self, record: Any) -> bool:
        return self.has_columns(record) and self.kind.fits(self.row(record), self.file.name)

    def _our_names(self, keys: Sequence[str]) -> list[str]:
        theirs = [column_name(key) for key in keys]
        self.columns_seen.update(theirs)
        renames = {name: ours for ours, name in self.renames.items() if name in theirs and ours in self.kind.columns}
        for ours, aliases in self.kind.aliases.items():
            alias = next((name for name in aliases if name in theirs and name not in renames), None)
            if alias and ours not in theirs and ours not in renames.values():
                renames[alias] = ours
        # A column whose name is taken by a renamed one steps aside.
        return [renames.get(name) or (f"original_{name}" if name in renames.values() else name) for name in theirs]

    def _guess_header(self, cells: list[str]) -> list[str] | None:
        if len(cells) < 2:
            return None
        record = dict.fromkeys(cells, "")
        if any(RecordFile(self.file, kind, self.renames).fits(record) for kind in FILE_KINDS):
            return cells
        if "qrels" in str(self.file.name) and len(cells) in (3, 4):
            names = ["query-id", "corpus-id", "score"] if len(cells) == 3 else ["query-id", "", "corpus-id", "score"]
            return names if re.fullmatch(r"-?[\d.]+", cells[-1]) else None
        return ["qid", "query_text"] if ".query." in self.file.name.name and cells[0].isdigit() else None


def detect(file: SourceFile, format: str | None, renames: dict[str, str], is_catalogue: bool) -> RecordFile:
    if is_catalogue:
        kinds = [kind for kind in FILE_KINDS if not kind.has_queries]
    else:
        kinds = [kind for kind in FILE_KINDS if format in (None, kind.format)]
    # A kind that has no use for a dotted path cannot be what the user means.
    kinds.sort(key=lambda kind: sum("." in theirs and ours not in kind.columns for ours, theirs in renames.items()))
    candidates = [RecordFile(file, kind, renames) for kind in kinds]
    try:
        sample = [record for _, record in islice(candidates[0].records(), _SAMPLE)]
    except NotYaml as error:
        # A folder's YAML files are as often templates and settings as they are data.
        raise Unrecognised(str(error)) from None
    if not sample:
        raise Unrecognised(f"{file.path} holds no records. Check that it was saved whole.")

    found = _most_fitting(candidates, sample)
    if found is None and len(sample) == 1 and isinstance(sample[0], dict):
        for key, rows in sample[0].items():
            if isinstance(rows, list) and (found := _most_fitting(candidates, rows[:_SAMPLE])):
                found.envelope, sample = key, rows[:_SAMPLE]
                break
    if found is None and is_catalogue and len(sample) == 1:
        found = _most_fitting([RecordFile(file, table.TOOL_MAP, renames)], sample)
    if found is None and is_catalogue and isinstance(sample[0], dict):
        raise Unrecognised(
            f"{file.path} is not a catalogue of tools. Its columns: {', '.join(sample[0])[:400]}. "
            "Add --column name=YOURS --column description=YOURS."
        )
    if found is None and format is not None:
        found = _first_with_columns(candidates, sample)
    if found is None:
        raise Unrecognised(_explain(candidates, sample, format))
    refusals = [found.kind.refuses(found.row(record)) for record in sample if isinstance(record, dict)]
    if all(refusals):
        raise Unrecognised(f"{file.path} cannot be converted: {refusals[0]}. Leave it out.")
    found.first_record = next((record for record in sample if isinstance(record, dict)), {})
    return found


def warn_of_ignored_columns(found: RecordFile, also_read: Collection[str]) -> None:
    """A table is so loose a format that an ignored column may be the one with the answers."""
    if found.kind.format != "table" or not found.kind.has_queries:
        return
    theirs = dict(zip(found.row(found.first_record), found.first_record, strict=False))
    if ignored := [name for ours, name in theirs.items() if ours not in (*found.kind.columns, *also_read)]:
        log.warning(
            "%s: the right tools are read from the column %r. Ignored: %s. To change that, use --column.",
            found.file.path,
            theirs.get("tool"),
            ", ".join(ignored),
        )


def _most_fitting(candidates: list[RecordFile], sample: list[Any]) -> RecordFile | None:
    """Each record votes for the first candidate that it fits."""
    votes = Counter(next((c for c in candidates if c.fits(record)), None) for record in sample)
    return next((candidate for candidate, _ in votes.most_common() if candidate is not None), None)


def _first_with_columns(candidates: list[RecordFile], sample: list[Any]) -> RecordFile | None:
    return next((c for c in candidates if c.kind.required and any(map(c.has_columns, sample))), None)


def _explain(candidates: list[RecordFile], sample: list[Any], format: str | None) -> str:
    path = candidates[0].file.path
    record = next((record for record in sample if isinstance(record, dict)), None)
    if record is None:
        problem = sample[0].problem if isinstance(sample[0], Unreadable) else "it is not an object with columns"
        remedy = "Split or shorten its records" if problem == TOO_LARGE else "Save it as JSON, JSONL, CSV or Parquet"
        return f"{path} has no readable record; of the first, {problem}. {remedy}."

    theirs = set(map(column_name, record))
    theirs |= {ours for ours, name in candidates[0].renames.items() if name in theirs}
    words = {word for name in theirs for word in name.split("_")}

    def nearness(candidate: RecordFile) -> float:
        kind, row = candidate.kind, candidate.row(record)
        # `user_query` counts for nearly as much as `query`, and an alias for less.
        weight = {n: max(n in theirs, 0.8 * (n in words), 0.5 * (n in row)) for n in (*kind.required, *kind.optional)}
        needed = sum(weight[name] for name in kind.required)
        return needed and sum(weight.values()) - 0.1 * (len(kind.required) - needed)

    nearest = max(
        reversed([candidate for candidate in candidates if candidate.kind.required] or candidates), key=nearness
    )
    columns = ", ".join(list(record)[:12]) + (", ..." if len(record) > 12 else "")
    expected = f"the format {format}" if format else "a known format"
    opening = f"{path} is not in {expected}. Its columns: {columns[:400]}."
    if len(sample) == 1 and len(record) > 12 and RecordFile(candidates[0].file, table.TOOL_MAP, {}).fits(record):
        return f"{opening} It looks like a map from tool names to descriptions: pass it as --tools."
    if columns_of_a_log := suggested_columns(record):
        flags = " ".join(f"--column {shlex.quote(f'{ours}={theirs}')}" for ours, theirs in columns_of_a_log.items())
        return f"{opening} It looks like a log: add {flags}."
    missing = [name for name in nearest.kind.required if name not in nearest.row(record)]
    if missing and (nearness(nearest) or format):
        flags = " ".join(f"--column {name}=YOURS" for name in missing)
        return f"{opening} The nearest format is {nearest.kind.format}, which lacks {', '.join(missing)}: add {flags}."
    if nearness(nearest):
        return f"{opening} The nearest format is {nearest.kind.format}: pass --format, or rename with --column."
    return (
        f"{opening} The simplest format is table: add --column query=YOURS --column tool=YOURS. "
        "If the file lists tools, pass it as --tools."
    )
