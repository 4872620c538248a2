import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

import toolret_beir as tb
from tests.helpers.samples import Converted, apigen_row, cli, convert_rows, read_jsonl, tool, write_beir, write_jsonl


def test_each_fault_is_named_and_a_broken_folder_exits_1(tmp_path):
    tools = {"1": "Same", "t 2": "Same", "t3": '{"name": "bare"}', "t4": "Token ghp_" + "a1" * 18}
    queries = {"1": "Fly to Rome on 3 May", "q2": "Fly to Oslo on 9 June", "q3": "Idle"}
    write_beir(tmp_path, tools, queries, {"train": [("1", "t3", 1), ("1", "t3", 1)], "test": [("q2", "gone", 1)]})
    with (tmp_path / "queries.jsonl").open("a") as file:
        file.write('{"_id": "q3", "text": "Again"}\n')
    run = cli("inspect", tmp_path, "--json")
    result = json.loads(run.stdout)
    assert run.exit_code == 1
    assert {finding["check"]: finding["examples"] for finding in result["errors"] + result["warnings"]} == {
        "spaced_ids": ["'t 2'"],
        "repeated_ids": ["q3"],
        "colliding_ids": ["1"],
        "repeated_labels": ["1 -> t3"],
        "dangling_ids": ["q2 -> gone"],
        "leaks": ["q2 ~ 1"],
        "keys": ["corpus.jsonl t4 (GitHub token)"],
        "blank_descriptions": ["t3"],
        "repeated_tools": ["t 2 = 1"],
        "no_positive": ["q3"],
    }


def test_a_sound_folder_is_described(built_demo):
    result = tb.inspect(built_demo)
    assert (result.ok, result.warnings, result.drop_reasons) == (True, [], {"demo-dialogues": {"no_call": 1}})
    assert {split: sum(source[split] for source in result.sources.values()) for split in result.splits} == result.splits
    assert [len(sample.negatives) for sample in result.samples] == [10] * 3


def test_stale_and_damaged_negatives(demo):
    path = demo / "negatives" / "mined" / "dev.jsonl"
    write_jsonl(path, read_jsonl(path)[1:])
    assert [finding.check for finding in tb.inspect(demo).errors] == ["damaged_negatives"]
    (demo / "corpus.jsonl").write_text((demo / "corpus.jsonl").read_text().replace("pollen", "dust"))
    assert [finding.check for finding in tb.inspect(demo).errors] == ["stale_negatives"]
    assert tb.load(demo).negatives == {}


def test_against_matches_content_whatever_the_ids(built_demo, tmp_path):
    first = next(iter(Converted(built_demo).tools.values()))
    tools = {"x": repr(json.loads(first["text"])), "y": "Unrelated"}
    queries = {"a": "What is Nvidia trading at?", "b": "What is General Motors trading at?", "c": "Knit a scarf"}
    overlap = tb.inspect(write_beir(tmp_path, tools, queries, {"test": [("a", "x", 1)]}), against=built_demo).against
    assert (overlap.exact_queries, overlap.near_queries, overlap.tool_ids, overlap.queries_with_shared_tool) == (
        1,
        1,
        ["x"],
        1,
    )


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_works_offline_and_data_stays_text(tmp_path):
    markup = "</script></summary><img src=x onerror=alert(1)><script>alert(2)</script>"
    marked = tool("show", markup)
    folder = convert_rows(tmp_path, [apigen_row(markup, marked, [marked]), apigen_row("Rain in Oslo?")]).folder
    tb.mine_negatives(folder)
    address = (tmp_path / "page.html").as_uri()
    tb.inspect(folder, html=tmp_path / "page.html")
    with sync_playwright() as driver:
        page = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        ).new_page()
        events = []
        page.on("request", lambda request: events.append(request.url))
        for event in ("dialog", "pageerror", "console"):
            page.on(event, lambda happened: events.append(happened))
        page.goto(address)
        assert [page.locator(selector).count() for selector in ("svg", "img", "details:visible")] == [3, 0, 2]
        assert page.locator("summary").first.inner_text().startswith(markup)
        page.fill("#search", "oslo RAIN")
        assert (page.locator("details:visible").count(), page.inner_text("#shown")) == (1, "1")
        assert events == [address]


@pytest.mark.parametrize("qrels", ["q\tt\t1\n", "query-id\tcorpus-id\tscore\nq\tt\t1.0\n"])
def test_qrels_that_beir_would_misread_are_errors(tmp_path, qrels):
    write_beir(tmp_path, {"t": "Tool"}, {"q": "Query"}, {})
    assert [finding.check for finding in tb.inspect(tmp_path).errors] == ["no_qrels"]
    (tmp_path / "qrels" / "test.tsv").write_text(qrels)
    assert [finding.check for finding in tb.inspect(tmp_path).errors] == ["unfit_for_beir"]
