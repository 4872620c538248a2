import pytest

import toolret_beir as tb
from tests.helpers.samples import cli, write_beir
from toolret_beir.retrieval.fusion import fuse, fuse_ranks
from toolret_beir.retrieval.weights import choose_weight


def test_fused_scores_against_sums_done_longhand():
    first, second = {0: 0.9, 1: 0.7}, {2: 30.0, 1: 10.0}
    # Each list's scores are 1 and -1, and what a list lacks scores as its last.
    assert fuse(first, second, 0.25) == {0: 0.5, 2: -0.5, 1: -1}
    assert fuse_ranks(first, second) == pytest.approx({1: 2 / 62, 0: 1 / 61, 2: 1 / 61})


@pytest.mark.parametrize("second", [{}, {0: 4.0, 1: 4.0}])
def test_a_list_that_tells_nothing_changes_no_order(second):
    assert list(fuse({1: 0.9, 0: 0.7}, second, 0.9)) == [1, 0]


@pytest.mark.parametrize(("helped", "expected"), [(1, 0.3), (5, 0.7)])
def test_a_weight_must_win_by_more_than_chance(helped, expected):
    def orders_at(weight):
        return {f"q{n}": {"right" if n < helped and weight >= 0.7 else "wrong": 1.0} for n in range(20)}

    assert choose_weight(orders_at, {f"q{n}": {"right": 1} for n in range(20)}, 0.3) == expected


def test_a_hybrid_score_does_not_depend_on_depth(tiny_embedder, tmp_path):
    tools = {f"t{n}": f"word{n % 7} word{n % 11} word{n % 13}" for n in range(400)}
    queries = {f"q{n}": f"word{n % 7} word{n % 11}" for n in range(20)}
    folder = write_beir(tmp_path / "data", tools, queries, {"test": [(f"q{n}", f"t{n}", 1) for n in range(20)]})

    def first_five(top_k):
        options = {"retriever": tiny_embedder, "hybrid": True, "cutoffs": [5]}
        tb.evaluate(folder, top_k=top_k, save_run=tmp_path / "run", **options)
        return [line for line in (tmp_path / "run").read_text().splitlines() if int(line.split()[3]) <= 5]

    assert first_five(5) == first_five(100) == first_five(300)


class Contrary:
    """It puts the shortest text first, where BM25 has put the longest."""

    def score(self, query, documents):
        return [-len(document) for document in documents]


@pytest.mark.parametrize(("dev_wants", "test_score"), [("short", 0), ("long", 1)])
def test_the_dev_split_chooses_the_weight_and_the_scored_split_has_no_say(tmp_path, dev_wants, test_score):
    tools = {"long": "rain snow hail", "short": "rain", "other": "sun"}
    dev = [(f"d{n}", dev_wants, 1) for n in range(4)]
    queries = dict.fromkeys(["t", *(label[0] for label in dev)], "rain snow hail")
    folder = write_beir(tmp_path, tools, queries, {"dev": dev, "test": [("t", "long", 1)]})
    assert tb.evaluate(folder, reranker=Contrary(), fuse=True).metrics["recall@1"] == test_score
    assert tb.evaluate(folder, split="dev", reranker=Contrary(), fuse=True).settings["reranker"]["weight"] == 0.5


def test_bm25_gets_more_weight_where_the_model_fails_on_dev(tiny_embedder, built_demo):
    assert tb.evaluate(built_demo, retriever=tiny_embedder, hybrid=True).settings["bm25_weight"] > 0.3


def test_the_weight_of_bm25_decides_between_words_and_meaning():
    tools = ["Gives the forecast of showers and storms.", "Lifts heavy crates onto a lorry."]
    first = [
        tb.search(tools, "Is heavy rain expected this weekend?", bm25_weight=weight).matches[0].tool
        for weight in (0, 1)
    ]
    assert first == tools


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--retriever m --bm25-weight 0.3", "needs --hybrid"),
        ("--retriever m --hybrid --bm25-weight 30", "from 0 to 1"),
        ("--retriever m --hybrid --bm25-weight nan", "--bm25-weight"),
        ("--reranker m --reranker-weight 0.3", "needs --fuse"),
    ],
)
def test_a_weight_that_would_do_nothing_is_refused(built_demo, flags, message):
    run = cli("evaluate", built_demo, *flags.split())
    assert (run.exit_code, message in " ".join(run.stderr.split())) == (2, True)


def test_a_lone_dev_split_is_searched_with_the_weight_that_scores_it(tmp_path):
    tools, queries = {"long": "rain snow hail", "short": "rain"}, dict.fromkeys("abcd", "rain snow hail")
    folder = write_beir(tmp_path, tools, queries, {"dev": [(query, "short", 1) for query in queries]})
    assert tb.Retriever(folder, reranker=Contrary(), fuse=True).settings()["reranker"]["weight"] == 0.5
