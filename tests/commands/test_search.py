import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from pydantic import BaseModel

import toolret_beir as tb
from tests.helpers.samples import MINILM, STOCKS, WEATHER, Converted, cli, write_beir

SYSTEMS = {
    "bm25": {"retriever": "bm25"},
    "dense": {"retriever": MINILM},
    "hybrid": {},
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_retriever_lists_what_evaluate_scored(built_demo, tmp_path, system):
    tb.evaluate(built_demo, save_run=tmp_path / "run", **SYSTEMS[system])
    listed = {}
    for query, _, tool_id, _, score, _ in map(str.split, (tmp_path / "run").read_text().splitlines()):
        listed.setdefault(query, {})[tool_id] = float(score)
    queries = Converted(built_demo).queries
    with tb.Retriever(built_demo, **SYSTEMS[system]) as retriever, ThreadPoolExecutor(3) as threads:
        found = threads.map(partial(retriever.search, min_relevance=0), (queries[query]["text"] for query in listed))
        for matches, scored in zip(found, listed.values(), strict=True):
            # Tools that tie to the sixth decimal may swap, since a batch rounds otherwise than one text.
            best = pytest.approx(list(scored.values())[:10], abs=3e-4)
            assert [match.score for match in matches] == best
            assert [scored[match.id] for match in matches] == best


@pytest.mark.parametrize("fuse", [False, True])
def test_a_reranked_search_gets_the_score_of_evaluate(built_demo, tiny_reranker, fuse):
    options, demo = {"retriever": "bm25", "reranker": tiny_reranker, "top_k": 5, "fuse": fuse}, Converted(built_demo)
    scored, retriever = tb.evaluate(built_demo, **options).per_query, tb.Retriever(built_demo, **options)
    for query, expected in zip(scored.ids, scored.scores["mrr@10"], strict=True):
        matches = enumerate(retriever.search(demo.queries[query]["text"]), 1)
        found = next((1 / rank for rank, match in matches if match.id in demo.labels[query]), 0)
        assert found == pytest.approx(expected, abs=1e-6)


class McpTool(BaseModel):
    name: str
    description: str


@pytest.mark.parametrize(
    "own",
    [
        WEATHER,
        {"type": "function", "function": WEATHER},
        json.dumps(WEATHER),
        McpTool(name="get_weather", description="Gives the forecast."),
    ],
)
def test_a_list_gives_back_the_very_objects_in_it(own):
    best = tb.Retriever([STOCKS, own], retriever=MINILM, view="compact").search("Will it rain in Oslo?")[0]
    assert best.tool is own
    assert best.name == "get_weather"


def test_a_built_in_is_found_by_its_type_and_a_tools_code_is_not_its_text():
    class ChainTool(McpTool):
        func: object

    tools = [{"type": "web_search"}, ChainTool(name="get_quote", description="Gives a price.", func=lambda: None)]
    retriever = tb.Retriever(tools, retriever="bm25")
    assert [match.name for match in retriever.search("search the web")] == ["web_search"]
    [bare] = tb.Retriever([McpTool(name="get_quote", description="Gives a price.")]).search("price")
    assert [match.id for match in retriever.search("price")] == [bare.id]


def test_geminis_built_in_is_found_by_its_key():
    [match] = tb.Retriever([STOCKS, {"googleSearch": {}}], retriever="bm25").search("search the web")
    assert (match.tool, match.name) == ({"googleSearch": {}}, "googleSearch")


@pytest.mark.parametrize("spelled", [str, lambda path: path])
def test_a_list_of_files_is_not_taken_for_texts(tmp_path, spelled):
    (path := tmp_path / "tools.json").write_text("[]")
    with pytest.raises(tb.UsageError, match=r"tools\[1\] is a file.*Pass it alone"):
        tb.Retriever(["Opens " + "any " * 200 + "file.txt", spelled(path)])


@pytest.mark.parametrize(
    "nameless",
    [
        {"description": "Counts the digits of a number."},
        {"name": "", "description": "", "func_description": "Counts the digits of a number."},
        {"type": "function", "function": {"description": "Counts the digits of a number."}},
    ],
)
def test_a_tool_without_a_name_is_found_by_its_description(nameless):
    [match] = tb.Retriever([STOCKS, nameless], retriever="bm25").search("count digits")
    assert (match.tool, match.name) == (nameless, "")


def test_a_list_is_embedded_as_its_folder_is_however_many_queries_that_has(tmp_path):
    queries = {f"q{n}": "rain" for n in range(600)}
    folder = write_beir(tmp_path, {"t": "rain"}, queries, {"test": [(query, "t", 1) for query in queries]})
    listed = tb.Retriever(["rain"], retriever=MINILM).settings()["model"]
    assert tb.evaluate(folder, retriever=MINILM).settings["model"] == listed


def test_scores_fall_all_the_way_down_a_list_that_is_reranked_in_part(built_demo, tiny_reranker):
    matches = tb.Retriever(built_demo, reranker=tiny_reranker, top_k=2).search("Book a flight to the city", 6)
    scores = [match.score for match in matches]
    assert (len(scores), scores) == (6, sorted(set(scores), reverse=True))


def test_of_equal_definitions_one_is_returned():
    tools = [WEATHER, dict(WEATHER), STOCKS]
    assert [match.tool for match in tb.Retriever(tools, retriever="bm25").search("forecast")] == [WEATHER]


@pytest.mark.parametrize(
    ("tools", "words", "message"),
    [
        ({"tools": [WEATHER]}, "rain", "Pass a list"),
        (McpTool(name="a", description="reply"), "rain", "Pass a list"),
        (json.dumps([WEATHER] * 9), "rain", "JSON text"),
        ([{"functionDeclarations": [WEATHER]}], "rain", "under its `functionDeclarations`"),
        ([{"toolSpec": {"functionDeclarations": [WEATHER, {"description": "Nameless."}]}}], "rain", "holds 2 tools"),
        ([{"json_schema": 5}], "rain", "where an object belongs"),
        ([WEATHER, print], "rain", r"tools\[1\] cannot be read"),
        ([WEATHER], " ", "not an empty one"),
        ([WEATHER], ["rain", 5], "must be a text"),
    ],
)
def test_wrong_input_is_named(tools, words, message):
    with pytest.raises(tb.ToolretError, match=message):
        tb.Retriever(tools, retriever="bm25").search(words)


def test_the_command_searches_a_catalogue_file(tmp_path):
    path = tmp_path / "tools.json"
    stocks, weather = (
        {"name": tool["name"], "description": tool["description"], "inputSchema": {}} for tool in (STOCKS, WEATHER)
    )
    path.write_text(json.dumps({"serverInfo": {"name": "daily"}, "tools": [stocks, weather]}))
    found = json.loads(cli("search", path, "Will it rain?", "--retriever", MINILM, "--limit", 1, "--json").stdout)
    assert [(match["tool"], match["server"]) for match in found["matches"]] == [(weather, "daily")]
    assert "daily / get_quote" in cli("search", path, "share price").stdout
    assert "No tool fits" in cli("search", path, "share price", "--min-relevance", 1).stdout
    assert len(json.loads(cli("search", path, "share price", "rain", "--json").stdout)["matches"]) == 2
    assert "--limit" in cli("search", path, "share", "--top-k", 1).stderr
