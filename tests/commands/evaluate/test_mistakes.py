import json

import pytest

import toolret_beir as tb
from tests.helpers.browser import MARKUP, opened
from tests.helpers.samples import cli, tool, write_beir

TOOLS = {
    "forecast": tool("get_weather_forecast", "Gets the weather forecast for a city.", "city"),
    "twin": tool("fetch_weather_forecast", "Fetches the weather forecast for a city.", "city"),
    "quote": tool("get_quote", "Gives a share's price.", "ticker"),
    "bread": tool("bake", f"Bakes bread. {MARKUP}"),
}
CASES = {
    "excused": ("What is the weather forecast for Oslo?", "forecast", ["twin", "forecast"]),
    "lost1": ("What is Nokia trading at?", "quote", ["bread", "twin"]),
    "lost2": (MARKUP, "quote", ["bread", "twin", "quote"]),
    "right": ("Bake a loaf", "bread", ["bread"]),
}


@pytest.fixture
def scored(tmp_path):
    tools, queries = {i: json.dumps(tool) for i, tool in TOOLS.items()}, {i: case[0] for i, case in CASES.items()}
    folder = write_beir(tmp_path / "data", tools, queries, {"test": [(i, case[1], 1) for i, case in CASES.items()]})
    lines = [f"{i} Q0 {tool} {n} {-n} x\n" for i, case in CASES.items() for n, tool in enumerate(case[2], 1)]
    (tmp_path / "run").write_text("".join(lines))
    return folder, tmp_path / "run"


def test_the_page_shows_each_kind_of_mistake_and_leaves_the_scores_strict(scored, tmp_path):
    folder, run = scored
    result = tb.evaluate(folder, run=run, cutoffs=[2], html=tmp_path / "page.html")
    assert result.metrics == tb.evaluate(folder, run=run, cutoffs=[2]).metrics
    with opened(tmp_path / "page.html") as page:

        def rows(heading):
            return page.locator(f"#{heading} + p + table tr:has(td)").evaluate_all(
                "rows => rows.map(row => [...row.cells].map(cell => cell.title || cell.textContent))"
            )

        def shown():
            return [text.split(" · ")[1].split()[0] for text in page.locator("summary:visible").all_inner_texts()]

        assert rows("pairs") == [["2", "quote", "bread"], ["1", "forecast", "twin"]]
        assert rows("unfound") == [["2", "3", "quote"]]
        assert (shown(), page.locator("img").count()) == (["lost1", "lost2", "excused"], 0)
        page.select_option("[name=winner]", "probably interchangeable")
        assert shown() == ["excused"]


def test_a_run_with_no_mistakes_has_a_page_too(scored, tmp_path):
    folder, run = scored
    run.write_text("".join(f"{i} Q0 {case[1]} 1 1 x\n" for i, case in CASES.items()))
    assert "page.html" in cli("evaluate", folder, "--run", run, "--html", tmp_path / "page.html").stdout
    assert "0 queries are misses" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize("output", ["html", "out", "save_run"])
def test_a_folder_as_an_output_is_refused_before_the_data_is_read(tmp_path, output):
    with pytest.raises(tb.ToolretError, match="Name a file to write"):
        tb.evaluate(tmp_path / "absent", **{output: tmp_path})


def test_the_page_may_not_replace_the_result(built_demo, tmp_path):
    with pytest.raises(tb.UsageError, match="different files"):
        tb.evaluate(built_demo, out=tmp_path / "same", html=tmp_path / "same")
