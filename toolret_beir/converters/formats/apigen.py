"""APIGen (xLAM): a query, the tools on offer, and the calls that answer it."""

from collections.abc import Iterator

from toolret_beir.converters.formats.base import Context, Example, FileKind, Row, Skip
from toolret_beir.converters.formats.calls import OfferedTools
from toolret_beir.converters.formats.conversation import Call


def _query(row: Row, context: Context) -> Iterator[Example]:
    offer = OfferedTools.of_records(row.items_of("tools"), context)
    calls = [Call.from_record(answer, "answers") for answer in row.items_of("answers")]
    if not calls:
        raise Skip("no_call", "no tool is called")
    yield Example(row.text("query"), offer.labels(calls), offered=offer.tools)


FILE_KINDS = [FileKind("apigen", _query, ("query", "answers", "tools"))]
