import io
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import toolret_beir as tb
from tests.helpers.samples import apigen_row, cli, convert
from toolret_beir.hub.reading import HubRepo
from toolret_beir.sources.known import KNOWN_SOURCES


def parquet(*rows):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(list(rows)), content)
    return content.getvalue()


def test_a_repo_is_read_with_its_revision_and_licence(hub, tmp_path):
    files = {
        "README.md": b"---\nlicense: mit\n---\n",
        "data/train-00000-of-00001.parquet": parquet(apigen_row("Rain?")),
    }
    first = hub.add("me/calls", files).resolve("main")
    hub.repos["me/calls"].commit({"other.json": json.dumps([apigen_row("Snow?")]).encode()})
    found = convert(tmp_path, f"hf://datasets/me/calls@{first}", splits="test=1")
    assert (list(found.answers), found.result.splits) == (["Rain?"], {"test": 1})
    assert (found.result.sources[0].hub, found.result.sources[0].license) == ({"me/calls": first}, "mit")
    assert list(convert(tmp_path, "hf://datasets/me/calls").answers) == ["Snow?"]


def test_a_known_name_reads_its_pinned_repos(hub, tmp_path):
    query = {
        "id": "q",
        "query": "Rain?",
        "instruction": "",
        "labels": '[{"id": "t", "relevance": 1}]',
        "category": "web",
    }
    contents = (
        {"web/tools-00000-of-00001.parquet": parquet({"id": "t", "documentation": "Forecasts."})},
        {"apibank/queries-00000-of-00001.parquet": parquet(query)},
    )
    for pinned, files in zip(KNOWN_SOURCES["toolret"].repos, contents, strict=True):
        name, commit = pinned.split("@")
        hub.add(name).commits[commit] = files
    found = convert(tmp_path, "toolret")
    assert (found.labels, found.queries["q"]["metadata"]["task"]) == ({"q": {"t": 1}}, "apibank")
    assert (found.result.sources[0].known_as, found.result.sources[0].license) == ("toolret", None)


def test_an_mteb_repo_converts_and_evaluates(hub, tmp_path):
    files = {
        "corpus/corpus-00000-of-00001.parquet": parquet({"_id": "007", "title": None, "text": "Spy gadgets"}),
        "queries/queries-00000-of-00001.parquet": parquet({"id": "NA", "text": "Which gadgets?"}),
        "data/test-00000-of-00001.parquet": parquet({"query-id": "NA", "corpus-id": "007", "score": 1.0}),
    }
    hub.add("them/task", files)
    assert convert(tmp_path, "hf://datasets/them/task").labels == {"NA": {"007": 1}}
    assert tb.evaluate("them/task").metrics["ndcg@10"] == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("apigen", "is gated. Accept its terms"),
        ("hf://datasets/no/such", "no dataset no/such"),
        ("hf://datasets/Salesforce/xlam-function-calling-60k@v9", "no such revision"),
    ],
)
def test_a_repo_that_cannot_be_read_gets_one_message(hub, tmp_path, source, message):
    hub.add("Salesforce/xlam-function-calling-60k", {"x.json": b"[]"}, gated=True)
    run = cli("convert", source, "--out", tmp_path / "out")
    assert (run.exit_code, run.stderr.count("error:")) == (1, 1)
    assert message in run.stderr
    assert not (tmp_path / "out").exists()


def test_a_bar_is_drawn_only_when_something_is_downloaded(hub, tmp_path, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    def drawn():
        monkeypatch.setattr("sys.stderr", Terminal())
        repo = HubRepo.open("hf://datasets/me/calls")
        assert (repo.download(["rows[1].json"]) / "rows[1].json").read_bytes() == b"[]"
        return sys.stderr.getvalue()

    hub.add("me/calls", {"rows[1].json": b"[]"})
    assert "B" in drawn()
    assert drawn() == ""


@pytest.mark.parametrize("address", ["hf://datasets/no-owner", "hf://me/model", "hf://datasets/a--b/c"])
def test_a_wrong_address_is_a_usage_error(tmp_path, address):
    with pytest.raises(tb.UsageError, match="is not a Hub address"):
        tb.convert(address, tmp_path / "out")
