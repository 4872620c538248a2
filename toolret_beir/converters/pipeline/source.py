"""One source: running its files through their converters."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from toolret_beir.converters.formats.base import Context, Example, Outcome, Row, Skip, as_object
from toolret_beir.converters.formats.context import Deferred
from toolret_beir.converters.pipeline.detection import RecordFile
from toolret_beir.converters.pipeline.distinct_examples import DistinctExample, DistinctExamples, Origin
from toolret_beir.converters.pipeline.own_splits import split_of_row
from toolret_beir.converters.pipeline.skip_log import SkipLog
from toolret_beir.converters.pipeline.split_column import group_of_row, time_of_row
from toolret_beir.core.errors import ToolretError
from toolret_beir.core.files import file_sha256
from toolret_beir.core.literals import encodable
from toolret_beir.core.records import Place
from toolret_beir.dataset.manifest import FileRecord, SourceRecord
from toolret_beir.sources.json_stream import Unreadable

_ROWS_PER_FILE = 2**40


@dataclass(frozen=True)
class ReadingRules:
    history: bool = False
    strict: bool = False
    ignored_tools: Sequence[str] = ()
    own_splits: bool = True
    split_column: str | None = None
    remembered_columns: Collection[str] = ()
    """The `--column` pairs that the folder brought, and that these files need not have."""
    remembers_format: bool = False
    """Whether `--format` came from the folder, so that a file in another format is detected."""


class Placement(NamedTuple):
    """What a row says of the split that its queries belong in."""

    split: str | None = None
    group: str | None = None
    time: float | None = None


class Source:
    def __init__(self, record: SourceRecord, tables: list[RecordFile], context: Context, rules: ReadingRules) -> None:
        self.record, self.tables, self.context, self._rules = record, tables, context, rules
        self.examples_read = DistinctExamples()
        self.skips = SkipLog()
        self._paths = {encodable(str(table.file.name)): table.file.path for table in tables}
        self._names = sorted(self._paths or (file.path for file in record.files))
        self._deferred: list[tuple[Origin, Deferred]] = []
        self._placements: dict[Origin, Placement] = {}
        """Of the deferred rows that may still give a query."""

    @property
    def has_queries(self) -> bool:
        return any(table.kind.has_queries for table in self.tables)

    @property
    def is_carried(self) -> bool:
        """Whether it stands for files that the last conversion read, and this one does not."""
        return not self.tables

    def origin(self, file: str, row: int) -> Origin | None:
        at = bisect_left(self._names, file)
        return at * _ROWS_PER_FILE + row if self._names[at : at + 1] == [file] else None

    def examples(self) -> Iterator[Example]:
        return (distinct.example for distinct in self.examples_read)

    def read(self, table: RecordFile, file_split: str | None, advance: Callable[[int], None]) -> None:
        context, name = self.context, str(table.file.name)
        context.file, context.folder = table.file.name, table.file.path.absolute().parent.name
        start, count = self._names.index(encodable(name)) * _ROWS_PER_FILE, 0
        for number, record in table.records(advance):
            count += 1
            origin, placement, waiting = start + number, Placement(), len(self._deferred)
            try:
                if isinstance(record, Unreadable):
                    raise Skip("malformed", record.problem)
                row = table.row(as_object(record, "the row"))
                outcomes = list(self._deferring(origin, table.kind.convert(row, context)))
                if table.kind.has_queries:
                    placement = self._placement(row, file_split)
            except Skip as skip:
                outcomes = [Skip(skip.reason, skip.detail)]
            except RecursionError:
                outcomes = [Skip("malformed", "it nests too deep")]
            if table.kind.has_queries and len(self._deferred) > waiting:
                self._placements[origin] = placement
            elif table.kind.has_queries and not outcomes:
                outcomes = [Skip("no_model_call", "it has no user turn")]
            self._accept(origin, outcomes, placement)
        is_catalogue = (
            self.has_queries and not table.kind.has_queries and table.kind.format in ("mcp", "openapi", "table")
        )
        self.record.files.append(FileRecord(name, file_sha256(table.file.path), count, is_catalogue))
        self.record.rows_read += count

    def _deferring(self, origin: Origin, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        """What is deferred can be claimed at once, even by the rest of its own row."""
        for outcome in outcomes:
            if isinstance(outcome, Deferred):
                self.context.waiting.setdefault(outcome.key, []).append(outcome)
                self._deferred.append((origin, outcome))
            else:
                yield outcome

    def _placement(self, row: Row, file_split: str | None) -> Placement:
        split = (split_of_row(row) or file_split) if self._rules.own_splits else None
        if (column := self._rules.split_column) == "time":
            return Placement(split, time=time_of_row(row))
        return Placement(split, group=column and group_of_row(row, column))

    def _accept(self, origin: Origin, outcomes: Iterable[Outcome], placement: Placement) -> None:
        for outcome in outcomes:
            if isinstance(outcome, Example):
                outcome.split = (outcome.split or placement.split) if self._rules.own_splits else None
                outcome.group, outcome.time = placement.group, outcome.time or placement.time
                self.examples_read.add(outcome, origin)
            elif isinstance(outcome, Skip):
                self.skip(origin, outcome)

    def finish(self) -> None:
        """Convert the rows that waited in vain for others, where they can do without."""
        for origin, row in self._deferred:
            try:
                if row.last_resort:
                    self._accept(origin, list(row.last_resort()), self._placements.get(origin, Placement()))
            except Skip as skip:
                self.skip(origin, skip)
        self.examples_read.close()
        self.context.converters.clear()

    def skip(self, origin: Origin, skip: Skip) -> None:
        if self._rules.strict and skip.is_fault:
            raise ToolretError(
                f"{self.describe(origin)}: {skip.detail}. Fix the row, or leave out --strict to drop it."
            )
        self.skips.add(origin, skip)

    def remove(self, reasons: dict[DistinctExample, Skip]) -> None:
        """Take examples out, and log the rows that gave them."""
        for distinct, skip in reasons.items():
            for origin in distinct.origins():
                self.skip(origin, Skip(skip.reason, skip.detail, distinct.example.turn))
        self.examples_read.keep(lambda distinct: distinct not in reasons)

    def drop_unclaimed_rows(self) -> None:
        for origin, row in self._deferred:
            if row.skip or not row.claims:
                self.skip(origin, row.skip or row.if_unclaimed)

    def place(self, origin: Origin, turn: int | None = None) -> Place:
        file, row = divmod(origin, _ROWS_PER_FILE)
        return Place(self.record.name, self._names[file], row, turn)

    def describe(self, origin: Origin) -> str:
        place = self.place(origin)
        return f"{self._paths.get(place.file, place.file)}, row {place.row}"
