"""One source: running its files through their converters, and accounting for every row."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from toolret_beir.converters.formats.base import Context, Example, Outcome, Skip, as_object
from toolret_beir.converters.pipeline.detection import RecordFile
from toolret_beir.converters.pipeline.own_splits import split_of_row
from toolret_beir.core.errors import ToolretError
from toolret_beir.core.literals import encodable
from toolret_beir.core.records import Drop
from toolret_beir.core.wording import counted
from toolret_beir.dataset.manifest import FileRecord, SourceRecord
from toolret_beir.sources.json_stream import Unreadable
from toolret_beir.support.files import file_sha256
from toolret_beir.support.progress import log

_REMEDIES = {
    "no_reply": "If the replies are in another column, add --column answer=YOURS; if in a batch's output, name it too.",
    "malformed": "Check the file, --format and --column.",
    "unreadable_call": "Check that the replies were saved whole.",
}
_SAYS_LITTLE = ("no_call", "no_reply")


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
    _splits_of_deferred: dict[Origin, str | None] = field(default_factory=dict)

    @property
    def has_queries(self) -> bool:
        return any(table.kind.has_queries for table in self.tables)

    def read(self, table: RecordFile, file_split: str | None, advance: Callable[[int], None]) -> None:
        context, name = self.context, str(table.file.name)
        context.file, context.folder = table.file.name, table.file.path.absolute().parent.name
        count = 0
        for number, record in table.records(advance):
            count += 1
            context.origin = origin = Origin(name, number)
            split = None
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
            if not outcomes and table.kind.has_queries and context.last_deferred is not origin:
                outcomes = [Skip("no_model_call", "it has no user turn")]
            if context.last_deferred is origin and table.kind.has_queries:
                self._splits_of_deferred[origin] = split
            self._accept(origin, outcomes, split)
        self.record.files.append(FileRecord(name, file_sha256(table.file.path), count))
        self.record.rows_read += count

    def _accept(self, origin: Origin, outcomes: Iterable[Outcome], split: str | None) -> None:
        for outcome in outcomes:
            if isinstance(outcome, Example):
                outcome.split = outcome.split or split
                self.examples.append((origin, outcome))
            elif isinstance(outcome, Skip):
                self.skip(origin, outcome)

    def skip(self, origin: Origin, skip: Skip) -> None:
        if self.strict and skip.is_fault:
            raise ToolretError(f"{self._place(origin)}: {skip.detail}. Fix the row, or leave out --strict to drop it.")
        self.skips.append((origin, skip))

    def finish(self) -> None:
        """Convert the rows that waited in vain for others, where they can do without."""
        for origin, outcomes in self.context.at_the_end:
            try:
                self._accept(origin, list(outcomes()), self._splits_of_deferred.get(origin))
            except Skip as skip:
                self.skip(origin, Skip(skip.reason, skip.detail))

    def drop_unclaimed_rows(self) -> None:
        for pending in chain.from_iterable(self.context.pending.values()):
            if pending.skip or not pending.claims:
                self.skip(pending.origin, pending.skip or pending.if_unclaimed)

    def check_output(self) -> None:
        """Refuse a source that gave nothing, and warn of one that gave little."""
        for warning in filter(None, self.context.warnings.values()):
            log.warning("%s", warning)
        used = {origin for origin, _ in self.examples}
        unused = [(origin, skip) for origin, skip in self.skips if origin not in used]
        idle_rows = len({origin for origin, skip in unused if not skip.reason.startswith("repeated")})
        if not (used if self.has_queries else self.record.rows_read > idle_rows):
            raise ToolretError(f"{self.record.name} gave nothing. {self._commonest(unused)}")
        if 2 * idle_rows > self.record.rows_read:
            share = f"{idle_rows:,} of {counted(self.record.rows_read, 'row')}"
            log.warning("%s: %s gave nothing. %s", self.record.name, share, self._commonest(unused))

    def _commonest(self, skips: list[tuple[Origin, Skip]]) -> str:
        # Most logs have many turns without a call, which would hide the fault that cost the others.
        faults = [pair for pair in skips if pair[1].is_fault]
        skips = faults if not self.examples and faults else skips
        reason, count = Counter(skip.reason for _, skip in skips).most_common(1)[0]
        origin, skip = next(pair for pair in skips if pair[1].reason == reason)
        place = f"{counted(count, 'time')}), first at {self._place(origin)}"
        return f"The commonest reason is {reason} ({place}: {skip.detail}. {_REMEDIES.get(reason, '')}".rstrip()

    def account(self) -> Iterator[Drop]:
        """Fill in the row counts, and yield the drop log: one entry for a dropped row, one for each dropped turn."""
        used = {origin for origin, _ in self.examples}
        by_row: dict[Origin, list[Skip]] = {}
        for origin, skip in self.skips:
            by_row.setdefault(origin, []).append(skip)
        reasons: Counter[str] = Counter()
        faults: Counter[str] = Counter()
        for origin, skips in sorted(by_row.items()):
            if origin not in used:
                # A fault explains the drop best, and a turn with no call least.
                leading = min(skips, key=lambda skip: (not skip.is_fault, skip.reason in _SAYS_LITTLE))
                details = dict.fromkeys(
                    skip.detail for skip in skips if skip is leading or skip.reason not in _SAYS_LITTLE
                )
                skips = [Skip(leading.reason, "; ".join(details))]
                reasons[leading.reason] += 1
            else:
                faults.update(skip.reason for skip in skips if skip.is_fault)
            for skip in skips:
                yield Drop(
                    source=self.record.name,
                    file=origin.file,
                    row=origin.row,
                    turn=skip.turn,
                    reason=skip.reason,
                    detail=encodable(skip.detail),
                )
        self.record.faulty_turns, self.record.fault_reasons = faults.total(), dict(sorted(faults.items()))
        self.record.rows_dropped = reasons.total()
        self.record.rows_used = self.record.rows_read - reasons.total()
        self.record.drop_reasons = dict(sorted(reasons.items()))

    def _place(self, origin: Origin) -> str:
        path = next(table.file.path for table in self.tables if str(table.file.name) == origin.file)
        return f"{path}, row {origin.row}"
