import json

import pytest

import toolret_beir as tb
from tests.helpers.samples import apigen_row, cli, convert, convert_rows, snapshot, write_beir, write_jsonl
from toolret_beir.core.ids import query_id

ROWS = [
    apigen_row("Is it raining?"),
    apigen_row("Mail the forecast to ann@example.org"),
    apigen_row("Mail the forecast to bob@example.org"),
    apigen_row("Ring +44 20 7946 0958 if 203.0.113.9 is down"),
    apigen_row("Snow?", {"name": "cy@example.org"}),
]


def test_masking_comes_before_ids_and_leaves_no_trace(tmp_path, caplog):
    found = convert_rows(tmp_path, ROWS, mask=True, splits="train=1")
    texts = ["Is it raining?", "Mail the forecast to <EMAIL>", "Ring <PHONE> if <IP> is down"]
    assert {i: query["text"] for i, query in found.queries.items()} == {query_id(text): text for text in texts}
    assert found.result.masked == {"email": 2, "phone": 1, "ip": 1}
    assert not any(b"example.org" in content for content in snapshot(found.folder).values())
    assert "<EMAIL>" in found.dropped[0]["detail"]
    assert (tb.inspect(found.folder).private_text, caplog.text) == ([], "")


def test_each_command_says_how_much_is_private_and_where(tmp_path):
    path, out = write_jsonl(tmp_path / "rows.jsonl", ROWS), tmp_path / "out"
    for run in (cli("convert", path, "--out", out), cli("inspect", out), cli("push", out, "me/data", "--dry-run")):
        said = " ".join(run.output.split())
        assert run.exit_code == 0
        assert (
            "3 queries hold private text: 2 e-mail addresses, 1 phone number, 1 IP address (rows.jsonl, row 2" in said
        )
        assert "Names and street addresses are not found" in said
    listed = json.loads(cli("inspect", out, "--json").stdout)["private_text"]
    assert [(row["place"][-5:], row["kinds"]) for row in listed] == [
        ("row 2", ["email"]),
        ("row 3", ["email"]),
        ("row 4", ["phone", "ip"]),
    ]


def test_masking_a_folder_later_keeps_its_splits(tmp_path):
    words = ["alpha", "bravo", "delta", "gamma", "omega", "sigma", "theta", "kappa", "lambda", "zeta"]
    rows = [apigen_row(f"{one} {two} ann@example.org {two} {one}") for one in words for two in words if one < two]
    before = convert_rows(tmp_path, rows, splits="train=0.5,test=0.5")
    assert list(convert_rows(tmp_path, rows, mask=True).splits.values()) == list(before.splits.values())


@pytest.fixture
def with_metadata(tmp_path):
    source = write_beir(tmp_path / "source", {"t": "x"}, {}, {"test": [("q", "t", 1)]})
    write_jsonl(
        source / "queries.jsonl", [{"_id": "q", "text": "y", "metadata": {"asker": "ann@example.org", "topic": "rain"}}]
    )
    return source


def test_a_sources_own_metadata_goes_up_only_on_request(tmp_path, with_metadata, caplog):
    folder, staged = convert(tmp_path, with_metadata).folder, tmp_path / "staged"
    result = tb.push(folder, "me/data", dry_run=True, stage_dir=staged, keep_metadata="topic")
    assert (result.withheld_metadata, result.private_text) == (("asker",), {})
    assert "left out: asker" in caplog.text
    assert json.loads((staged / "queries.jsonl").read_text())["metadata"].keys() == {"sources", "topic"}
    assert "holds: sources, topic" in (staged / "README.md").read_text()
    with pytest.raises(tb.UsageError, match="Fields: asker"):
        tb.push(folder, "me/data", dry_run=True, keep_metadata="topics")


def test_metadata_is_masked_too(tmp_path, with_metadata, caplog):
    fields = {"asker": ["ann@example.org"], "phone": 4155550132, "year": 2026}
    write_jsonl(with_metadata / "queries.jsonl", [{"_id": "q", "text": "y", "metadata": fields}])
    masked = convert(tmp_path, with_metadata, mask=True).queries["q"]["metadata"]
    assert [masked[field] for field in fields] == [["<EMAIL>"], "<PHONE>", 2026]
    assert convert(tmp_path, with_metadata).result.private_text == {"email": 1, "phone": 1}
    assert "was masked, and this one is not" in caplog.text


def test_the_groups_of_a_split_stay_at_home(tmp_path):
    found = convert_rows(tmp_path, [apigen_row("Rain?") | {"user": "ann"}], split_by="user")
    tb.push(found.folder, "me/data", dry_run=True, stage_dir=tmp_path / "staged")
    assert [
        "split_groups" in (folder / "queries.jsonl").read_text() for folder in (found.folder, tmp_path / "staged")
    ] == [True, False]
