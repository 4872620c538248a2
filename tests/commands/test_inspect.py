import json

import pytest

import toolret_beir as tb
from tests.helpers.browser import MARKUP, opened
from tests.helpers.samples import Converted, apigen_row, cli, convert_rows, read_jsonl, tool, write_beir, write_jsonl
from toolret_beir.dataset.compact import tool_description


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


def test_the_page_works_offline_and_data_stays_text(tmp_path):
    marked = tool("show", MARKUP)
    folder = convert_rows(tmp_path, [apigen_row(MARKUP, marked, [marked]), apigen_row("Rain in Oslo?")]).folder
    tb.mine_negatives(folder)
    tb.inspect(folder, html=tmp_path / "page.html")
    with opened(tmp_path / "page.html") as page:
        counts = [page.locator(selector).count() for selector in ("svg", ".x-label", "img", "details:visible")]
        assert counts == [3, 3, 0, 2]
        assert page.locator("summary").first.inner_text().startswith(MARKUP)
        page.fill("#search", "oslo RAIN")
        assert (page.locator("details:visible").count(), page.inner_text("#shown")) == (1, "1")


def test_the_page_gives_mined_ranks_and_filters_by_split(built_demo, tmp_path):
    tb.inspect(built_demo, html=tmp_path / "page.html")
    dev = read_jsonl(built_demo / "negatives" / "mined" / "dev.jsonl")
    with opened(tmp_path / "page.html") as page:
        page.select_option("[name=split]", "dev")
        assert page.locator("details:visible").count() == len(dev)
        cells = page.locator("details", has_text=dev[0]["query-id"]).locator("td.series2 + td")
        assert cells.all_text_contents() == [str(hit["rank"]) for hit in dev[0]["negatives"]]


@pytest.mark.parametrize("qrels", ["q\tt\t1\n", "query-id\tcorpus-id\tscore\nq\tt\t1.0\n"])
def test_qrels_that_beir_would_misread_are_errors(tmp_path, qrels):
    write_beir(tmp_path, {"t": "Tool"}, {"q": "Query"}, {})
    assert [finding.check for finding in tb.inspect(tmp_path).errors] == ["no_qrels"]
    (tmp_path / "qrels" / "test.tsv").write_text(qrels)
    assert [finding.check for finding in tb.inspect(tmp_path).errors] == ["unfit_for_beir"]


def test_a_catalogue_alone_is_checked_for_what_makes_it_hard_to_search(tmp_path, built_demo):
    others = [json.loads(row["text"]) for row in Converted(built_demo).tools.values()][:80]
    listed = {
        "harbour": [
            {"name": "list_berths", "description": "Lists the berths of a harbour, with their sizes."},
            {"name": "list_berths_2", "description": "Lists the berths of a harbour, with their sizes."},
            {"name": "tides", "description": "查询港口的潮汐时间"},
        ],
        "marina": [{"name": "tides", "description": "Gives the times of high water."}],
        "others": [{"name": f"job{n}", "description": tool_description(other)} for n, other in enumerate(others)],
    }
    (tmp_path / "servers").mkdir()
    for server, tools in listed.items():
        (tmp_path / "servers" / f"{server}.json").write_text(json.dumps({"result": {"tools": tools}}))
    result = tb.inspect(tmp_path / "servers")
    found = {finding.check: finding.examples for finding in result.warnings}
    assert (result.ok, found["clashing_names"]) == (True, ["tides on harbour and marina"])
    assert found["other_scripts"] == ["harbour / tides"]
    assert {"harbour / list_berths", "harbour / list_berths_2"} in [set(p.split(" ~ ")) for p in found["alike_tools"]]
    assert not {"clashing_names", "alike_tools"} & {finding.check for finding in tb.inspect(built_demo).warnings}


def test_a_folder_that_lost_its_queries_is_no_catalogue(demo):
    (demo / "queries.jsonl").unlink()
    with pytest.raises(tb.ToolretError, match=r"has no corpus\.jsonl and queries\.jsonl"):
        tb.inspect(demo)


def test_a_catalogue_is_inspected_without_its_model(hub, tmp_path, caplog):
    (tmp_path / "tools.json").write_text(
        json.dumps([{"name": "moor", "description": text} for text in ("Ties up.", "Heath.")])
    )
    assert [finding.check for finding in tb.inspect(tmp_path / "tools.json").warnings] == ["clashing_names"]
    assert "not checked for likeness or language" in caplog.text
