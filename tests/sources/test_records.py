import csv
import gzip
import io
import json
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import toolret_beir as tb
from tests.helpers.samples import apigen_row, convert, convert_rows, tool
from tests.helpers.strategies import JSON_VALUES
from toolret_beir.sources import json_stream
from toolret_beir.sources.delimited import read_delimited

ROWS = [apigen_row('Rain in "Oslo", or; snow?'), apigen_row("서울 날씨 北京 🙂\u2028next\nline")]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
OBJECTS = [row | {key: json.loads(row[key]) for key in ("tools", "answers")} for row in ROWS]


def delimited(delimiter=",", header=str):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([map(header, ROWS[0]), *(row.values() for row in ROWS)])
    return text.getvalue()


def parquet(rows):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), content)
    return content.getvalue()


SAVED = {
    "bom.jsonl": LINES.encode("utf-8-sig"),
    "crlf.jsonl": LINES.replace("\n", "\r\n").encode(),
    "utf16.jsonl": LINES.encode("utf-16"),
    "utf16be.jsonl": LINES.encode("utf-16-be"),
    "blank.jsonl": ("\n" + LINES.replace("\n", "\n \n")).encode(),
    "lines.json": LINES.rstrip().encode(),
    "packed.jsonl.gz": gzip.compress(LINES.encode()),
    "array.jsonl": json.dumps(ROWS, indent=2).encode(),
    "objects.json": json.dumps(OBJECTS).encode(),
    "pretty.json": "\n".join(json.dumps(row, indent=1) for row in ROWS).encode(),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}).encode(),
    "commas.csv": delimited().encode(),
    "semicolons.csv": delimited(";", str.upper).encode("utf-8-sig"),
    "titled.tsv": ("Exported calls, March\r\n\r\n" + delimited("\t", str.title) + "\t\t\r\n").encode("utf-16"),
    "strings.parquet": parquet(ROWS),
    "structs.parquet": parquet([row | {"answers": ROWS[0]["answers"]} for row in OBJECTS]),
}


@pytest.mark.parametrize("name", SAVED)
def test_any_way_of_saving_gives_the_same_dataset(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    found, clean = convert(tmp_path, tmp_path / name), convert_rows(tmp_path / "clean", ROWS)
    assert (found.answers, found.labels, found.dropped) == (clean.answers, clean.labels, [])
    assert [row["text"] for row in found.tools.values()] == [row["text"] for row in clean.tools.values()]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", json.dumps(ROWS).encode()[:-30], "cut short.*record 2"),
        ("a.json", json.dumps(ROWS).encode()[:-1], "cut short"),
        ("a.jsonl", LINES.encode()[:-30], "cut short in line 2"),
        ("a.jsonl.gz", SAVED["packed.jsonl.gz"][:-9], "cut short"),
        ("a.csv", SAVED["commas.csv"][:-30], "line 3 opens a quote"),
        ("a.parquet", SAVED["strings.parquet"][:-30], "cut short"),
        ("a.csv", "query,tool\ncafé au lait,x\n".encode("cp1252"), "not UTF-8"),
        ("a.json", b"", "no records"),
        ("a.json", b"// exported\n" + LINES.encode(), "'// exported' before its JSON"),
        ("a.tsv", b'query\ttool\n"Big screen\ttv\nOf 55"\ttv\n', "takes in whole rows"),
        ("a.json", b"[]", "no records"),
        ("a.csv", b"PK\x03\x04", "spreadsheet"),
        ("a.json", b"version https://git-lfs.github.com/spec/v1", "LFS pointer"),
        ("a.json", b"[" * 100_000, "nests deeper"),
        ("a.json", json.dumps([ROWS[0] | {"answers": "[]"}]).encode(), "gave nothing.*no_call"),
    ],
    ids=range(15),
)
def test_an_unusable_file_is_named_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(tb.ToolretError, match=message) as raised:
        tb.convert(tmp_path / name, tmp_path / "out")
    assert name in str(raised.value)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_bad_rows_are_logged_or_stop_a_strict_run(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_RECORD_CHARS", 9000)
    deep = tool("deep") | {"parameters": json.loads("[" * 101 + "]" * 101)}
    bad = ["{oops}", "[1]", '{"a":' + "[" * 5000, json.dumps(apigen_row("x" * 9000)), json.dumps(apigen_row(" "))]
    (tmp_path / "a.jsonl").write_text(
        "\n".join([*bad[:1], json.dumps(ROWS[0]), *bad[1:], json.dumps(apigen_row("Deep", deep, [deep]))])
    )
    assert convert(tmp_path, tmp_path / "a.jsonl").reasons == [(row, "malformed") for row in (1, 3, 4, 5, 6, 7)]
    with pytest.raises(tb.ToolretError, match=r"a.jsonl, row 1: .*--strict"):
        tb.convert(tmp_path / "a.jsonl", tmp_path / "strict", strict=True)


def test_a_huge_record_in_an_array_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_RECORD_CHARS", 9000)
    (tmp_path / "a.json").write_text(json.dumps([ROWS[0], apigen_row("x" * 9000)]))
    with pytest.raises(tb.ToolretError, match=r"record 2 .* larger than"):
        tb.convert(tmp_path / "a.json", tmp_path / "out")


def test_lone_surrogates_are_replaced_and_counted(tmp_path):
    broken = tool("smile", "Half \ud83d")
    found = convert_rows(tmp_path, [apigen_row("Why \udc00?", broken, [broken])])
    assert (found.answers, found.result.changes) == ({"Why \ufffd?": ["smile"]}, {"lone_surrogates": 2})
    assert tb.push(found.folder, "me/data", dry_run=True).configs["corpus"] == {"corpus": 1}


@settings(max_examples=200)
@given(
    st.lists(JSON_VALUES, max_size=5),
    st.integers(2, 30),
    st.sampled_from([None, 1]),
    st.booleans(),
    st.floats(0, 1, exclude_max=True),
)
def test_an_array_reads_the_same_in_any_chunks_and_any_cut_is_noticed(values, chunk, indent, escaped, cut):
    text = json.dumps(values, indent=indent, ensure_ascii=escaped)
    with mock.patch.object(json_stream, "_CHUNK_CHARS", chunk):
        assert [value for _, value in json_stream.read_json(io.StringIO(text), Path("a"))] == values
        with pytest.raises(tb.ToolretError):
            list(json_stream.read_json(io.StringIO(text[: 1 + int(cut * (len(text) - 1))]), Path("a")))


@given(st.lists(st.dictionaries(st.text(), JSON_VALUES, max_size=3), min_size=1, max_size=4), st.booleans())
def test_lines_read_back_with_their_line_numbers(records, escaped):
    text = "".join(json.dumps(record, ensure_ascii=escaped) + "\n\n" for record in records)
    assert list(json_stream.read_json(io.StringIO(text), Path("a"))) == list(zip(range(1, 9, 2), records, strict=False))


CELLS = st.text('ab,;\t"\n é', min_size=1).map(lambda cell: "x" + (cell.replace("\t", "") if "\n" in cell else cell))


@given(st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from(",;\t"))
def test_any_cells_survive_any_delimiter(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([("one", "two"), *rows])
    found = read_delimited(io.StringIO(text.getvalue()), Path("a"), lambda cells: None)
    assert [tuple(record.values()) for _, record in found] == rows


@pytest.mark.parametrize("large", [lambda: "x" * 2**25 + "!", lambda: ["x" * 2**20] * 40], ids=["a text", "a list"])
def test_a_parquet_row_is_measured_before_it_is_expanded(tmp_path, large):
    value = large()
    rows = [ROWS[0] | {"extra": value[:0]}, ROWS[1] | {"extra": value}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "rows.parquet", compression="zstd")
    found = convert(tmp_path, tmp_path / "rows.parquet")
    assert [(drop["row"], drop["detail"]) for drop in found.dropped] == [(2, "it is larger than 32 MiB")]


def test_a_row_group_that_unpacks_to_too_much_is_refused_unread(tmp_path):
    nothing = pa.ListArray.from_arrays([0, 2**26], pa.nulls(2**26, pa.int8()))
    pq.write_table(pa.table({"query": ["Rain?"], "extra": nothing}), tmp_path / "rows.parquet")
    with pytest.raises(tb.ToolretError, match="row group that unpacks to 512 MiB"):
        convert(tmp_path, tmp_path / "rows.parquet")
