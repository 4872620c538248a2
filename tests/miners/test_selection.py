"""Search and selection over made-up vectors, against brute force."""

import numpy as np
import pytest

from toolret_beir.core.records import Query, Tool
from toolret_beir.dataset.contents import Dataset
from toolret_beir.miners.mining import Miner, Reviewers, no_filter
from toolret_beir.miners.rules import MiningRules
from toolret_beir.miners.selection import Assessment
from toolret_beir.retrieval.dense import DenseRanker
from toolret_beir.retrieval.fusion import HybridRanker
from toolret_beir.retrieval.lexical import LexicalIndex, LexicalRanker


def unit(vectors):
    vectors = np.asarray(vectors, dtype=np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def mined_rows(ranker, size, qrels, texts, reviewers, **rules):
    tool_ids, query_ids = [f"t{n:04}" for n in range(size)], [f"q{n}" for n in range(len(texts))]
    dataset = Dataset(
        {i: Tool(id=i, text=i) for i in tool_ids},
        {i: Query(id=i, text=text) for i, text in zip(query_ids, texts, strict=True)},
        {
            split: {f"q{q}": {f"t{t:04}": 1 for t in found} for q, found in labels.items()}
            for split, labels in qrels.items()
        },
    )
    miner = Miner(dataset, tool_ids, query_ids, ranker, MiningRules(**rules), reviewers)
    return list(miner.mine("train", lambda _: None)), miner.stats


def numbers(hits):
    return [int(hit.tool_id[1:]) for hit in hits]


def mine(tools, queries, qrels, texts=None, filter=no_filter, teacher=None, **rules):
    ranker, texts = DenseRanker(unit(tools), unit(queries)), texts or list(map(str, range(len(queries))))
    rows, stats = mined_rows(ranker, len(tools), qrels, texts, Reviewers(filter, teacher=teacher), **rules)
    return [numbers(row.negatives) for row in rows], stats


def by_number(groups):
    """Tools whose numbers differ only in the last digit are twins, and every seventh tool may serve."""
    assessments = []
    for group in groups:
        earlier, twins = [*group.positives, *group.chosen], {}
        for tool in group.tools:
            twins[tool] = {other for other in earlier if other // 10 == tool // 10}
            earlier.append(tool)
        assessments.append(Assessment([0.3 * (tool % 7 == 0) for tool in group.tools], twins))
    return assessments


RULES = [
    {},
    {"relative_margin": 0.05},
    {"margin": 0.1},
    {"min_rank": 30, "max_rank": 42},
    {"min_rank": 30, "max_rank": 300, "margin": 0},
    {"min_score": 0.3, "max_score": 0.45},
    {"num_negatives": 70},
]


@pytest.fixture(scope="module")
def rankers():
    random = np.random.default_rng(0)
    # Each tool stands three times, so that ties meet the end of every search.
    dense = DenseRanker(unit(np.tile(random.normal(size=(200, 16)), (3, 1))), unit(random.normal(size=(40, 16))))
    texts = [" ".join(f"word{n}" for n in random.choice(60, random.integers(3, 12))) for _ in range(240)]
    lexical = LexicalRanker(LexicalIndex(texts[:200] * 3), texts[200:])
    return {"dense": dense, "bm25": lexical, "hybrid": HybridRanker(dense, lexical)}


def brute_force(ranking, right, lowest, rules, filtered):
    """The ranks of the negatives and of the suspects, and how far the walk went."""
    ceiling = min(
        rules.get("max_score", 99),
        lowest - rules.get("margin", -99),
        lowest - rules["relative_margin"] * abs(lowest) if "relative_margin" in rules else 99,
    )
    chosen, suspects, rank = {}, {}, 0
    for rank, (tool, score) in enumerate(
        list(zip(ranking.tools, ranking.scores, strict=True))[: rules.get("max_rank")], 1
    ):
        if tool in right or rank < rules.get("min_rank", 1) or not rules.get("min_score", -9) <= score <= ceiling:
            continue
        if filtered and (tool % 7 == 0 or any(tool // 10 == other // 10 for other in right)):
            suspects[tool] = rank
        elif not (filtered and any(tool // 10 == other // 10 for other in chosen)):
            chosen[tool] = rank
        if len(chosen) == rules.get("num_negatives", 10):
            break
    return chosen, suspects, rank


@pytest.mark.parametrize("filtered", [False, True])
@pytest.mark.parametrize("candidates", ["dense", "bm25", "hybrid"])
@pytest.mark.parametrize("rules", RULES)
def test_selection_agrees_with_brute_force(rankers, rules, candidates, filtered):
    ranker, random = rankers[candidates], np.random.default_rng(1)
    labels = {query: random.choice(600, 2, replace=False).tolist() for query in range(40)}
    reviewers = Reviewers(by_number if filtered else no_filter)
    rows, stats = mined_rows(
        ranker, 600, {"train": labels}, list(map(str, labels)), reviewers, candidates=candidates, **rules
    )
    examined = 0
    for row, (query, right), ranking in zip(rows, labels.items(), ranker.search(np.arange(40), 600), strict=True):
        chosen, suspects, reach = brute_force(
            ranking, right, ranker.score(query, np.array(right)).min(), rules, filtered
        )
        assert [(int(hit.tool_id[1:]), hit.rank) for hit in row.negatives] == list(chosen.items())
        assert {int(hit.tool_id[1:]): hit.rank for hit in row.suspects} == suspects
        assert all(ranking.tools[hit.rank - 1] == int(hit.tool_id[1:]) for hit in row.positives if hit.rank)
        examined += reach
    if "min_score" not in rules:
        assert len(stats.negative_scores) + stats.rejected.total() == examined


def test_a_dense_ranking_is_the_order_of_exact_cosines_and_then_of_ids(rankers):
    dense = rankers["dense"]
    for query, ranking in zip(dense.queries, dense.search(np.arange(40), 600), strict=True):
        scores = (dense.tools.astype(float) @ query.astype(float)).round(6)
        assert ranking.scores == pytest.approx(scores[ranking.tools], abs=2e-6)
        assert ranking.tools[:50].tolist() == sorted(range(600), key=lambda tool: (-scores[tool], tool))[:50]


FAN = [[np.cos(angle), np.sin(angle)] for angle in np.linspace(0, 3, 100)]
"""Tool n is the n-th nearest to the query [1, 0]."""


def test_a_small_corpus_leaves_a_query_short_but_never_padded():
    found, stats = mine(FAN[:4], [[1, 0]], {"train": {0: [1]}})
    assert (found, stats.short) == ([[0, 2, 3]], {"q0": 3})


def test_a_higher_risk_gives_harder_negatives():
    def negatives(max_risk):
        return mine(FAN, [[1, 0]], {"train": {0: [99]}}, filter=by_number, num_negatives=2, max_risk=max_risk)[0]

    assert (negatives(0.29), negatives(0.3)) == ([[1, 10]], [[0, 10]])


def test_many_positives_do_not_use_up_the_candidates():
    assert mine(FAN, [[1, 0]], {"train": {0: range(60)}})[0] == [list(range(60, 70))]


def test_positives_of_other_splits_and_of_the_same_text_are_barred():
    qrels = {"train": {0: [0]}, "test": {0: [1], 1: [2], 2: [3]}}
    assert mine(FAN, [[1, 0]] * 3, qrels, texts=["a b", "a  b", "c"], num_negatives=2)[0] == [[3, 4]]


def test_a_relative_margin_lowers_a_negative_score_too():
    (found,), _ = mine(FAN, [[1, 0]], {"train": {0: [70]}}, relative_margin=0.2, num_negatives=1)
    assert FAN[found[0]][0] <= 1.2 * FAN[70][0] < FAN[found[0] - 1][0] < 0


def test_a_random_choice_is_seeded_and_stays_in_its_window():
    draws = [
        mine(FAN, [[1, 0]], {"train": {0: [20]}}, sampling="random", seed=seed, min_rank=11, max_rank=60)[0][0]
        for seed in (1, 1, 2)
    ]
    assert draws[0] == draws[1] != draws[2]
    assert all(len(draw) == 10 and set(draw) <= set(range(10, 60)) - {20} for draw in draws)


def test_the_teacher_rejects_what_it_prefers_to_the_best_positive():
    def teacher(query, tools):
        return [{0: 1.0, 1: 5.0, 2: 6.0, 3: 4.0}.get(tool, 0.0) for tool in tools]

    assert mine(FAN, [[1, 0]], {"train": {0: [0, 1]}}, teacher=teacher, num_negatives=2)[0] == [[3, 4]]
    assert mine(FAN, [[1, 0]], {"train": {0: [0, 1]}}, teacher=teacher, num_negatives=2, max_teacher_score=3)[0] == [
        [4, 5]
    ]
