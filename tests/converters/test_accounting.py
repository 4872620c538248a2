"""Whatever the rows hold, each is either used or dropped with a reason."""

import json
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers.samples import STOCKS, WEATHER, convert
from toolret_beir.converters.formats import FILE_KINDS
from toolret_beir.converters.formats.base import Context, Outcome, Row, Skip
from toolret_beir.converters.formats.registry import ToolRegistry
from toolret_beir.converters.formats.source_tools import SourceTools


def dialogue(*turns):
    messages = []
    for text, called in turns:
        reply = {"tool_calls": [{"name": called}]} if called else {"content": "Hm."}
        messages += [{"role": "user", "content": text}, {"role": "assistant"} | reply]
    return json.dumps({"tools": [WEATHER, STOCKS], "messages": messages})


OFFERED = ("get_weather", "get_quote")
TURNS = st.lists(
    st.tuples(st.sampled_from(["Rain?", "Shares?", "Hi"]), st.sampled_from([*OFFERED, "other", None])), max_size=3
)
BAD_LINES = st.sampled_from(["{oops}", "[1]", "7", '{"messages": 3}', "{}"])


@settings(max_examples=60)
@given(st.lists(TURNS | BAD_LINES, max_size=8))
def test_rows_read_are_rows_used_plus_rows_dropped(rows):
    rows = [[("Snow?", "get_weather")], *rows]
    usable = {n for n, row in enumerate(rows, 1) if isinstance(row, list) and any(call in OFFERED for _, call in row)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.jsonl")
        path.write_text("".join((row if isinstance(row, str) else dialogue(*row)) + "\n" for row in rows))
        found = convert(Path(folder), path, splits="train=1")
    (source,) = found.result.sources
    used = {place["row"] for query in found.queries.values() for place in query["metadata"]["sources"]}
    dropped = [drop["row"] for drop in found.dropped if "turn" not in drop]
    assert (used, sorted([*used, *dropped])) == (usable, list(range(1, len(rows) + 1)))
    assert (source.rows_read, source.rows_used, source.rows_dropped) == (len(rows), len(used), len(dropped))


@settings(max_examples=60)
@given(st.data())
def test_no_value_in_any_column_crashes_a_converter(data):
    keys = st.sampled_from("name role content from value id function tool_calls type tools inputSchema choices".split())  # noqa: SIM905
    leaves = st.sampled_from([None, 1, 1.5, "", "user", "assistant", "x", "[{", "[]", True])
    values = st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3), max_leaves=6
    )
    for kind in FILE_KINDS:
        row = Row({column: data.draw(values) for column in (*kind.required, *kind.optional)})
        row.original = dict(row)
        try:
            outcomes = list(kind.convert(row, Context(SourceTools(ToolRegistry(), lambda tool: False))))
        except Skip as skip:
            outcomes = [skip]
        assert all(isinstance(outcome, Outcome) for outcome in outcomes)
