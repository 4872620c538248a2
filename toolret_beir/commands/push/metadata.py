"""Which fields of the metadata go up. A BEIR source may bring any, such as who asked."""

from collections.abc import Iterable, Sequence

from toolret_beir.core.errors import UsageError
from toolret_beir.core.progress import log
from toolret_beir.core.records import SPLIT_FIELDS, Query, Tool
from toolret_beir.dataset.contents import Dataset

_OF_TOOLS = frozenset({"sources", "name", "server", "original_id"})
_OF_QUERIES = frozenset(
    {"sources", "offered", "task", "category", "instruction", "instruction_written_by", "written_by", "original_id"}
)
_NAMED = 20


def fields_of(records: Iterable[Tool | Query]) -> list[str]:
    return sorted({field for record in records for field in record.metadata})


def withhold_metadata(dataset: Dataset, kept: Sequence[str]) -> list[str]:
    """Remove, in memory, the fields that are neither ours nor `kept`. Returns their names."""
    groups = (dataset.tools.values(), _OF_TOOLS), (dataset.queries.values(), _OF_QUERIES)
    present = {field for records, _ in groups for field in fields_of(records)}
    if missing := [field for field in kept if field not in present]:
        raise UsageError(f"--keep-metadata {missing[0]!r}: no record has it. Fields: {', '.join(sorted(present))}.")
    for source in dataset.manifest.sources:
        source.skipped_files = {}  # The reasons quote files that are no part of the dataset.
    withheld: set[str] = set()
    for records, ours in groups:
        for record in records:
            for field in record.metadata.keys() - ours - set(kept):
                del record.metadata[field]
                withheld.add(field)
    if theirs := sorted(withheld.difference(SPLIT_FIELDS)):
        names = ", ".join(theirs[:_NAMED]) + ", ..." * (len(theirs) > _NAMED)
        log.warning("The sources' own metadata is left out: %s. To send a field, add --keep-metadata FIELD.", names)
    return theirs


def extra_fields(dataset: Dataset) -> list[str]:
    """The sources' own fields that are there."""
    return sorted(
        {*fields_of(dataset.tools.values())} - _OF_TOOLS | {*fields_of(dataset.queries.values())} - _OF_QUERIES
    )
