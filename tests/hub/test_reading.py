import io
import json
import sys
from pathlib import Path

import pytest
from huggingface_hub import constants

import toolret_beir as tb
from tests.helpers.hub_server import Fault
from tests.helpers.samples import apigen_row, cli, convert, parquet, snapshot
from toolret_beir.hub.downloads import download_model
from toolret_beir.hub.reading import HubRepo
from toolret_beir.sources.known import KNOWN_SOURCES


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
    assert list(convert(tmp_path, "hf://datasets/me/calls", replace=True).answers) == ["Snow?"]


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
    assert tb.evaluate("them/task", retriever="bm25").metrics["ndcg@10"] == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("apigen", "is gated. Accept its terms"),
        ("hf://datasets/no/such", "no dataset no/such"),
        ("hf://datasets/Salesforce/xlam-function-calling-60k@v9", "no such revision"),
    ],
)
def test_a_repo_that_cannot_be_read_gets_one_message(hub, tmp_path, source, message):
    name, commit = KNOWN_SOURCES["apigen"].repos[0].split("@")
    hub.add(name, gated=True).commits[commit] = {"x.json": b"[]"}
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


def downloaded(hub):
    return sorted(path.split("/", 6)[6] for method, path, _ in hub.requests if method == "GET" and "/resolve/" in path)


@pytest.fixture
def calls(hub):
    files = {"README.md": b"---\nlicense: mit\n---\n", "a.json": json.dumps([apigen_row("Rain?")]).encode()}
    return hub.add("me/calls", files)


@pytest.mark.parametrize(
    ("route", "fault"), [("me/calls/revision", 503), ("me/calls/revision", "drop"), ("/tree/", 502)]
)
def test_reading_outlasts_a_passing_fault(hub, calls, tmp_path, quick_retries, route, fault):
    hub.faults.append(Fault(route, fault))
    assert list(convert(tmp_path, "hf://datasets/me/calls").answers) == ["Rain?"]
    assert hub.faults[0].times == 0


def test_the_hubs_stated_wait_is_honoured_or_reported(hub, calls, tmp_path, quick_retries):
    hub.faults.append(Fault("me/calls", 429, headers={"RateLimit": '"api";r=0;t=1'}))
    convert(tmp_path, "hf://datasets/me/calls")
    assert hub.requests[1][2] - hub.requests[0][2] >= 1
    hub.faults.append(Fault("me/calls", 429, headers={"RateLimit": '"api";r=0;t=900', "X-Error-Message": "Slow down"}))
    with pytest.raises(tb.ToolretError, match="HTTP 429: Slow down"):
        convert(tmp_path, "hf://datasets/me/calls")


def test_a_revision_may_hold_slashes(hub, calls, tmp_path):
    calls.commit({"default/train/0000.parquet": parquet(apigen_row("Snow?"))}, "refs/convert/parquet")
    assert list(convert(tmp_path, "hf://datasets/me/calls@refs/convert/parquet").answers) == ["Snow?"]


def test_a_cached_repo_converts_offline_with_its_licence(hub, calls, tmp_path, monkeypatch, caplog):
    online = snapshot(convert(tmp_path / "online", "hf://datasets/me/calls").folder)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub.requests.clear()
    assert snapshot(convert(tmp_path / "offline", "hf://datasets/me/calls").folder) == online
    assert tb.evaluate("me/calls", split="test", retriever="bm25").queries == 1
    assert (hub.requests, "as it was cached" in caplog.text) == ([], True)
    with pytest.raises(tb.ToolretError, match="Could not fetch me/other"):
        tb.convert("hf://datasets/me/other", tmp_path / "other")


def test_a_beir_repo_brings_the_labels_of_its_sibling(hub, tmp_path):
    corpus, queries = parquet({"_id": "d", "title": "", "text": "Rain"}), parquet({"_id": "q", "text": "Rain?"})
    hub.add("BeIR/sky", {"corpus/corpus-00000.parquet": corpus, "queries/queries-00000.parquet": queries})
    hub.add("BeIR/sky-qrels", {"dev.tsv": b"query-id\tcorpus-id\tscore\nq\td\t2\n"})
    found = convert(tmp_path, "hf://datasets/BeIR/sky")
    assert (found.labels, found.result.splits, found.result.sources[0].name) == ({"q": {"d": 2}}, {"dev": 1}, "sky")
    assert tb.evaluate("BeIR/sky", retriever="bm25").metrics["ndcg@10"] == 1


def test_evaluating_a_pushed_repo_downloads_no_negatives(hub, built_demo):
    tb.push(built_demo, "me/tools")
    hub.requests.clear()
    tb.evaluate("me/tools", retriever="bm25")
    assert [name for name in downloaded(hub) if not name.startswith("qrels/")] == [
        "corpus.jsonl",
        "manifest.json",
        "queries.jsonl",
    ]
    assert tb.load("me/tools").negatives == tb.load(built_demo).negatives != {}


def test_a_failed_xet_download_names_the_way_round(hub, calls, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setenv("HF_XET_CACHE", str(tmp_path / "xet"))
    hub.offers_xet = True
    with pytest.raises(tb.ToolretError, match=r"Could not download me/calls .*HF_HUB_DISABLE_XET=1"):
        convert(tmp_path, "hf://datasets/me/calls")


@pytest.mark.parametrize("missing", ["model.safetensors", "tokenizer.json", None])
def test_a_cached_model_stands_in_for_the_hub_only_if_it_is_whole(hub, quick_retries, caplog, missing):
    cached, commit = Path(constants.HF_HUB_CACHE, "models--me--model"), "a" * 40
    for folder in ("refs", f"snapshots/{commit}"):
        (cached / folder).mkdir(parents=True)
    (cached / "refs" / "main").write_text(commit)
    for name in {"config.json", "model.safetensors", "tokenizer.json"} - {missing}:
        (cached / "snapshots" / commit / name).write_text("{}")
    hub.faults.append(Fault("me/model", 503, times=99))
    if missing:
        with pytest.raises(tb.ToolretError, match=r"could not be fetched from the Hub \(HTTP 503"):
            download_model("me/model", None)
    else:
        assert download_model("me/model", None).name == commit
        assert "used as it was cached, since the Hub failed (HTTP 503" in caplog.text
