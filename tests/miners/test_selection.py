"""Search and selection over made-up vectors, against brute force."""

import numpy as np
import pytest

from toolret_beir.core.records import Query, Tool
from toolret_beir.dataset.contents import Dataset
from toolret_beir.miners.mining import Miner
from toolret_beir.miners.rules import MiningRules
from toolret_beir.retrieval.dense import DenseRanker


def unit(vectors):
    vectors = np.asarray(vectors, dtype=np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def mine(tools, queries, qrels, texts=None, twins=None, teacher=None, **rules):
    tool_ids, query_ids = [f"t{n:04}" for n in range(len(tools))], [f"q{n}" for n in range(len(queries))]
    dataset = Dataset(
        {i: Tool(id=i, text=i) for i in tool_ids},
        {i: Query(id=i, text=text) for i, text in zip(query_ids, texts or query_ids, strict=True)},
        {
            split: {f"q{q}": {f"t{t:04}": 1 for t in found} for q, found in labels.items()}
            for split, labels in qrels.items()
        },
    )
    miner = Miner(
        dataset, tool_ids, query_ids, DenseRanker(unit(tools), unit(queries)), MiningRules(**rules), twins, teacher
    )
    rows = list(miner.mine("train", lambda _: None))
    assert miner.stats.examined == sum(len(row.negatives) for row in rows) + miner.stats.rejected.total()
    return [[int(hit.tool_id[1:]) for hit in row.negatives] for row in rows], miner.stats


class SameTens:
    """Tools whose numbers differ only in the last digit are twins."""

    def suspects(self, tools, others):
        return {tool: [other for other in others if other != tool] for tool in tools}

    def are_twins(self, tool, other):
        return other // 10 == tool // 10


@pytest.mark.parametrize("twins", [None, SameTens()])
@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"relative_margin": 0.05},
        {"margin": 0.1},
        {"min_rank": 30, "max_rank": 42},
        {"min_score": 0.3, "max_score": 0.45},
        {"num_negatives": 70},
    ],
)
def test_selection_agrees_with_brute_force(rules, twins):
    random = np.random.default_rng(0)
    # Each vector stands three times, so that ties meet the end of every search.
    tools, queries = unit(np.tile(random.normal(size=(200, 16)), (3, 1))), unit(random.normal(size=(40, 16)))
    labels = {query: random.choice(600, 3, replace=False).tolist() for query in range(40)}
    expected = []
    for query, right in labels.items():
        scores = (tools.astype(float) @ queries[query].astype(float)).round(6)
        lowest = scores[right].min()
        ceiling = min(
            rules.get("max_score", 9),
            lowest - rules.get("margin", -9),
            lowest - rules.get("relative_margin", -9e9) * abs(lowest),
        )
        chosen = []
        for tool in sorted(range(600), key=lambda t: (-scores[t], t))[
            rules.get("min_rank", 1) - 1 : rules.get("max_rank")
        ]:
            is_twin = twins and any(tool // 10 == other // 10 for other in right + chosen)
            if tool not in right and not is_twin and rules.get("min_score", -9) <= scores[tool] <= ceiling:
                chosen.append(tool)
        expected.append(chosen[: rules.get("num_negatives", 10)])
    assert mine(tools, queries, {"train": labels}, twins=twins, **rules)[0] == expected


FAN = [[np.cos(angle), np.sin(angle)] for angle in np.linspace(0, 3, 100)]
"""Tool n is the n-th nearest to the query [1, 0]."""


def test_a_small_corpus_leaves_a_query_short_but_never_padded():
    found, stats = mine(FAN[:4], [[1, 0]], {"train": {0: [1]}})
    assert (found, stats.short) == ([[0, 2, 3]], {"q0": 3})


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
