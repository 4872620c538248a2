"""Running each source's files through their converters, and accounting for every row."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import PurePosixPath
from typing import NamedTuple

from toolret_beir.converters.formats.base import Context, Example, Skip, as_object
from toolret_beir.converters.pipeline.detection import RecordFile, Unrecognised, detect
from toolret_beir.converters.pipeline.own_splits import split_of_row, splits_of_files
from toolret_beir.converters.pipeline.source_spec import SourceSpec
from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.core.literals import encodable
from toolret_beir.core.records import Drop
from toolret_beir.core.wording import counted
from toolret_beir.dataset.manifest import FileRecord, SourceRecord
from toolret_beir.sources.json_stream import Unreadable
from toolret_beir.sources.known import KNOWN_SOURCES
from toolret_beir.sources.locating import SourceFile, SourceFiles, locate
from toolret_beir.support.files import file_sha256
from toolret_beir.support.progress import log, track


class Origin(NamedTuple):
    file: str
    row: int


@dataclass
class Source:
    record: SourceRecord
    tables: list[RecordFile]
    context: Context
    strict: bool
    examples: list[tuple[Origin, Example]] = field(default_factory=list)
    skips: list[tuple[Origin, Skip]] = field(default_factory=list)

    @property
    def has_queries(self) -> bool:
        return any(table.kind.has_queries for table in self.tables)

    def read(self, table: RecordFile, file_split: str | None, advance: Callable[[int], None]) -> None:
        context, name = self.context, str(table.file.name)
        context.file = table.file.name
        count = 0
        for number, record in table.records(advance):
            count += 1
            context.origin = origin = Origin(name, number)
            try:
                if isinstance(record, Unreadable):
                    raise Skip("malformed", record.problem)
                row = table.row(as_object(record, "the row"))
                outcomes = list(table.kind.convert(row, context))
                split = (split_of_row(row) if table.kind.has_queries else None) or file_split
            except Skip as skip:
                outcomes = [Skip(skip.reason, skip.detail)]
            except RecursionError:
                outcomes = [Skip("malformed", "it nests too deep")]
            if not outcomes and table.kind.has_queries:
                outcomes = [Skip("no_call", "it has no user turn")]
            for outcome in outcomes:
                if isinstance(outcome, Example):
                    outcome.split = outcome.split or split
                    self.examples.append((origin, outcome))
                elif isinstance(outcome, Skip):
                    self.skip(origin, outcome)
        self.record.files.append(FileRecord(name, file_sha256(table.file.path), count))
        self.record.rows_read += count

    def skip(self, origin: Origin, skip: Skip) -> None:
        if self.strict and skip.is_fault:
            raise ToolretError(f"{self._place(origin)}: {skip.detail}. Fix the row, or leave out --strict to drop it.")
        self.skips.append((origin, skip))

    def drop_unclaimed_rows(self) -> None:
        for pending in chain.from_iterable(self.context.pending.values()):
            if pending.skip or not pending.claimed:
                self.skip(
                    pending.origin, pending.skip or Skip("unknown_query", "the query that it refers to was not read")
                )

    def require_output(self) -> None:
        gave_something = bool(self.examples) if self.has_queries else self.record.rows_read > len(self.skips)
        if gave_something:
            return
        reason, count = Counter(skip.reason for _, skip in self.skips).most_common(1)[0]
        origin, skip = next(pair for pair in self.skips if pair[1].reason == reason)
        raise ToolretError(
            f"{self.record.name} gave nothing. The commonest reason is {reason} ({counted(count, 'time')}), first at "
            f"{self._place(origin)}: {skip.detail}. Check the file, --format and --column."
        )

    def account(self) -> Iterator[Drop]:
        """Fill in the row counts, and yield the drop log: one entry for a dropped row, one for each dropped turn."""
        used = {origin for origin, _ in self.examples}
        by_row: dict[Origin, list[Skip]] = {}
        for origin, skip in self.skips:
            by_row.setdefault(origin, []).append(skip)
        reasons: Counter[str] = Counter()
        for origin, skips in sorted(by_row.items()):
            if origin not in used:
                # A fault explains the drop best, and a turn with no call least.
                leading = min(skips, key=lambda skip: (not skip.is_fault, skip.reason == "no_call"))
                details = dict.fromkeys(skip.detail for skip in skips if skip is leading or skip.reason != "no_call")
                skips = [Skip(leading.reason, "; ".join(details))]
                reasons[leading.reason] += 1
            else:
                self.record.faulty_turns += sum(skip.is_fault for skip in skips)
            for skip in skips:
                yield Drop(
                    source=self.record.name,
                    file=origin.file,
                    row=origin.row,
                    turn=skip.turn,
                    reason=skip.reason,
                    detail=encodable(skip.detail),
                )
        self.record.rows_dropped = reasons.total()
        self.record.rows_used = self.record.rows_read - reasons.total()
        self.record.drop_reasons = dict(sorted(reasons.items()))

    def _place(self, origin: Origin) -> str:
        path = next(table.file.path for table in self.tables if str(table.file.name) == origin.file)
        return f"{path}, row {origin.row}"


def read_sources(
    specs: Sequence[SourceSpec], catalogues: Sequence[SourceSpec] = (), *, history: bool = False, strict: bool = False
) -> list[Source]:
    sources = [_open(spec, history, strict, is_catalogue=False) for spec in specs]
    sources += [_open(spec, history, strict, is_catalogue=True) for spec in catalogues]
    _check_renames([*specs, *catalogues], sources)
    names: set[str] = set()
    for source in sources:
        base, number = source.record.name, 1
        while source.record.name in names:
            number += 1
            source.record.name = f"{base}-{number}"
        names.add(source.record.name)
        source.context.side_sources = [
            other.context for other in sources if other is not source and not other.has_queries
        ]

    work = [(source, table) for source in sources for table in source.tables]
    file_splits = splits_of_files([table.file for _, table in work if table.kind.has_queries])
    with track("Reading the sources", sum(table.file.path.stat().st_size for _, table in work)) as advance:
        for source, table in sorted(work, key=lambda item: item[1].kind.has_queries):
            source.read(table, file_splits.get(table.file), advance)
    for source in sources:
        source.drop_unclaimed_rows()
        source.require_output()
    return sources


def _open(spec: SourceSpec, history: bool, strict: bool, *, is_catalogue: bool) -> Source:
    renames, located = spec.renames(), locate(spec.path)
    tables: list[RecordFile] = []
    skipped: dict[SourceFile, Unrecognised] = {}
    for file in located.files:
        try:
            tables.append(detect(file, spec.format, renames, is_catalogue))
        except Unrecognised as error:
            skipped[file] = error
    for file in located.unread:
        skipped[file] = Unrecognised(f"{file.path} is not named as a data file. To read it, pass it as a source.")
    if skipped and (strict or not tables):
        raise next(iter(skipped.values()))
    for problem in skipped.values():
        log.warning("Skipped a file: %s", problem)
    tables += [detect(file, spec.format, renames, False) for file in _companions(tables)]

    record = _describe(spec, located, tables, is_catalogue)
    for file, problem in skipped.items():
        record.skipped_files[str(file.name)] = encodable(str(problem).replace(str(file.path), str(file.name)))
    return Source(record, tables, Context(history=history), strict)


def _describe(spec: SourceSpec, located: SourceFiles, tables: list[RecordFile], is_catalogue: bool) -> SourceRecord:
    known_as = located.known_as or (spec.name if spec.name in KNOWN_SOURCES else None)
    known = KNOWN_SOURCES.get(known_as or "")
    # A public set's terms are not the user's to change.
    license = located.license or (known.license if known else spec.license)
    if spec.license and spec.license != license:
        name = known_as or located.name
        log.warning("--license does not apply to %s, whose licence is %s.", name, license or "undeclared")
    leading = [table for table in tables if table.kind.has_queries] or tables
    options = {"format": spec.format, "column": spec.column, "tools": is_catalogue}
    return SourceRecord(
        name=encodable(spec.name or located.name),
        format="+".join(dict.fromkeys(table.kind.format for table in leading)),
        known_as=known_as,
        hub=located.hub,
        inside=encodable(located.inside),
        license=license,
        gated=located.gated or bool(known and known.gated),
        options={key: value for key, value in options.items() if value},
    )


def _companions(tables: list[RecordFile]) -> Iterator[SourceFile]:
    present = {table.file.path for table in tables}
    for table in list(tables):
        if folder := table.kind.companion:
            path = table.file.path.parent / folder / table.file.path.name
            if path.is_file() and path not in present:
                yield SourceFile(path, PurePosixPath(folder, path.name))


def _check_renames(specs: list[SourceSpec], sources: list[Source]) -> None:
    seen = {column for source in sources for table in source.tables for column in table.columns_seen}
    for theirs in (theirs for spec in specs for theirs in spec.renames().values()):
        if theirs not in seen:
            raise UsageError(
                f"--column names {theirs!r}, which no file has. Columns found: {', '.join(sorted(seen)[:30])}."
            )
