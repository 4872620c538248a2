"""Fit the hybrid's weights to the suite, write those that the package ships, and score them.

Each catalogue is scored by a fit that left it out. The weights of example requests are fitted second, on the catalogues
that DATA/examples covers, with examples for all their tools and for random halves. Change FUSION with new weights.
"""

import json
import logging
from dataclasses import dataclass
from statistics import mean

import msgspec
import numpy as np
from catalogues import converted
from common import MODEL, parser
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from toolret_beir.commands.search.options import MIN_RELEVANCE
from toolret_beir.converters.opening import open_dataset
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.retrieval.first_stage import ToolTexts
from toolret_beir.retrieval.hybrid import (
    USUAL_BM25_WEIGHT,
    WEIGHTS,
    HybridStage,
    HybridWeights,
    ranked,
    relevance_features,
)
from toolret_beir.retrieval.logistic import Logistic

OWN = ["cosine", "summary_cosine", "below_best_of_a_part", "chance_of_a_part", "words", "name_words"]
OF_EXAMPLES = ["example_cosine", "example_part_cosine", "example_words"]
OF_RELEVANCE = ["summary_cosine", "part_cosine", "words", "example_part_cosine"]
"""None of these depends on how well the other tools do, but for `words`, which does so by half."""
CANDIDATES, HALVES = 100, 4
DISCOUNTS = 1 / np.log2(np.arange(10) + 2)


@dataclass
class Asked:
    """A query's signals for every tool."""

    signals: dict
    named: dict
    positives: list
    has_examples: np.ndarray

    def top(self, weights):
        return ranked(weights.sums(self.signals), USUAL_BM25_WEIGHT, self.named, 10)[0]

    def gains(self, weights):
        """Each positive's discounted gain."""
        found = dict(zip(self.top(weights).tolist(), DISCOUNTS, strict=False))
        return np.array([found.get(tool, 0) for tool in self.positives])


def ask(dataset, embedder, examples=None, without=()):
    """`without` are tools to remove. Then only the queries that are left with no positive are asked."""
    tools = ToolTexts({i: tool for i, tool in dataset.tools.items() if i not in without}, "compact")
    stage, number = HybridStage(tools, embedder, "stem", examples or {}), {i: at for at, i in enumerate(tools.ids)}
    labels = {i: grades for i, grades in dataset.qrels["test"].items() if not without or grades.keys() <= without}
    queries, has_examples = [dataset.queries[i] for i in labels], np.isin(tools.ids, list(examples or ()))
    return [
        Asked(signals, stage.names.find(query.text), [number[i] for i in labels[query.id] if i in number], has_examples)
        for query, signals in zip(queries, stage.signals.of(queries, False, cached=True), strict=True)
    ]


def without_own_tools(dataset, embedder):
    """Up to 100 queries, each against the catalogue less its own tools, and less those of a few others."""
    asked, removed = [], set()
    for grades in list(dataset.qrels["test"].values())[:100]:
        removed |= grades.keys()
        if len(removed) >= len(dataset.tools) / 10:
            asked, removed = asked + ask(dataset, embedder, without=removed), set()
            if len(asked) >= 100:
                break
    return (asked + (ask(dataset, embedder, without=removed) if removed else []))[:100]


def as_weights(fitted, relevance=None):
    words = {name: round(value / USUAL_BM25_WEIGHT, 3) for name, value in fitted.items() if "words" in name}
    meaning = {name: round(value / (1 - USUAL_BM25_WEIGHT), 3) for name, value in fitted.items() if name not in words}
    return HybridWeights(meaning, words, relevance or Logistic(0, {}))


def table_of(asked, names):
    """The signals of each query's likeliest tools, which of them are right, and which rows are only padding."""
    values = np.zeros((len(asked), CANDIDATES, len(names)), np.float32)
    right, padding = np.zeros(values.shape[:2], np.float32), np.ones(values.shape[:2], np.float32)
    for row, query in enumerate(asked):
        own = query.signals
        rough = own["cosine"] + own["below_best_of_a_part"] + own["example_cosine"] + 0.2 * own["words"]
        tools = np.argsort(-rough, kind="stable")[:CANDIDATES]
        values[row, : len(tools)] = np.column_stack([own[name][tools] for name in names])
        right[row, : len(tools)], padding[row, : len(tools)] = np.isin(tools, query.positives), 0
    return values, right, padding, np.array([1 / len(asked) / len(query.positives) for query in asked], np.float32)


def fit(tables, names, fixed):
    """By a contrastive loss of each positive against the wrong tools. `fixed` has the weights of the first signals."""
    values, right, padding, shares = map(np.concatenate, zip(*tables, strict=True))
    offsets = values[..., : len(fixed)] @ np.array(list(fixed.values()), np.float32) - 1e4 * padding
    values, counted = np.ascontiguousarray(values[..., len(fixed) :]), shares[:, None] * right / len(tables)

    def loss_and_gradient(weights):
        scores = values @ weights.astype(np.float32) + offsets
        odds = np.exp(scores - scores.max(1, keepdims=True))
        against = (odds * (1 - right)).sum(1, keepdims=True) + 1e-20
        chances = odds / (odds + against)
        pulls = counted * (1 - chances)
        slopes = (1 - right) * odds / against * pulls.sum(1, keepdims=True) - pulls
        loss = -(counted * np.log(chances + 1e-20)).sum() + 1e-4 * weights @ weights
        return loss, slopes.ravel() @ values.reshape(-1, values.shape[2]) + 2e-4 * weights

    found = minimize(loss_and_gradient, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return fixed | dict(zip(names, found.tolist(), strict=True))


def ndcg(asked, weights):
    return 100 * mean(query.gains(weights).sum() / DISCOUNTS[: len(query.positives)].sum() for query in asked)


def gain_by_group(asked, weights, groups):
    """The mean discounted gain of the positives that have examples in `groups`, and of those that have none."""
    gains = np.concatenate([query.gains(weights) for query in asked])
    has_examples = np.concatenate([query.has_examples[query.positives] for query in groups])
    return 100 * np.array([gains[has_examples].mean(), gains[~has_examples].mean()])


def relevance_rows(asked, weights):
    """For each query, the features of its top 10 and which of those are right."""
    tops = [query.top(weights) for query in asked]
    return [(relevance_features(q.signals, top), np.isin(top, q.positives)) for q, top in zip(asked, tops, strict=True)]


def fit_relevance(rows):
    table = np.concatenate([np.column_stack([features[name] for name in OF_RELEVANCE]) for features, _ in rows])
    model = LogisticRegression(C=10, max_iter=1000).fit(table, np.concatenate([right for _, right in rows]))
    return Logistic(
        round(float(model.intercept_[0]), 3), dict(zip(OF_RELEVANCE, model.coef_[0].round(3).tolist(), strict=True))
    )


def report_ranking(suite, others, left_out):
    print(f"| Catalogue | {' | '.join(others)} |\n|---|{'--:|' * len(others)}")
    scores = {name: [ndcg(asked[name], as_weights(left_out[name])) for asked in others.values()] for name in suite}
    for name, row in (scores | {"mean": np.mean(list(scores.values()), 0)}).items():
        print(f"| {name} | {' | '.join(f'{score:.1f}' for score in row)} |")


def report_examples(suite, with_examples, tables, left_out):
    print("\n| Catalogue | None | For all tools | For half: those with | without |\n|---|--:|--:|--:|--:|")
    rows = {}
    for name, (for_all, *halves) in with_examples.items():
        others = [table for other in tables if other != name for table in tables[other]]
        weights = as_weights(fit(others, OF_EXAMPLES, left_out[name]))
        gains = [gain_by_group(half, weights, half) - gain_by_group(suite[name], weights, half) for half in halves]
        rows[name] = [ndcg(suite[name], weights), ndcg(for_all, weights), *np.mean(gains, 0)]
    for name, row in (rows | {"mean": np.mean(list(rows.values()), 0)}).items():
        print(f"| {name} | {row[0]:.1f} | {row[1]:.1f} | {row[2]:+.1f} | {row[3]:+.1f} |")


def report_relevance(answerable, unanswerable, with_examples):
    kept, empty, right = {}, {}, {}
    for name in answerable:
        others = (
            rows for part in (answerable, unanswerable, with_examples) for other, rows in part.items() if other != name
        )
        model = fit_relevance([row for rows in others for row in rows])
        kept[name], empty[name] = (
            np.array([model.probability(own).max() for own, _ in part[name]]) for part in (answerable, unanswerable)
        )
        right[name] = np.concatenate([model.probability(own)[is_right] for own, is_right in answerable[name]])
    print("\n| Threshold | Right tools of the top 10 kept | No match: with own tools | without |")
    print("|--:|--:|--:|--:|")
    for threshold in (MIN_RELEVANCE, 0.05, 0.1, 0.2, 0.3):
        stay, *none = (mean(np.mean(values < threshold) for values in part.values()) for part in (right, kept, empty))
        print(f"| {threshold} | {1 - stay:.1%} | {none[0]:.1%} | {none[1]:.1%} |")
    areas = [
        roc_auc_score([1] * len(kept[name]) + [0] * len(empty[name]), [*kept[name], *empty[name]]) for name in kept
    ]
    print(f"\nAUC of the best relevance, by catalogue: mean {mean(areas):.2f}, {min(areas):.2f} to {max(areas):.2f}.")


def asked_with_examples(dataset, embedder, path):
    """With examples for all tools, and then for each random half."""
    examples = {row["tool"]: row["queries"] for row in map(json.loads, path.read_text("utf-8").splitlines())}
    draws = [np.random.default_rng(seed).random(len(examples)) < 0.5 for seed in range(HALVES)]
    halves = [
        {tool: own for (tool, own), is_drawn in zip(examples.items(), draw, strict=True) if is_drawn} for draw in draws
    ]
    return [ask(dataset, embedder, some) for some in (examples, *halves)]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--also", nargs="+", default=[], help="other embedders to score with the same weights")
    options = arguments.parse_args()
    logging.basicConfig(level=logging.ERROR)
    names = sorted(path.name for path in (options.data / "suite").glob("*/"))
    datasets = {name: open_dataset(converted(name, options.data, options.work)) for name in names}
    embedders = {model: Embedder(model) for model in (MODEL, *options.also)}
    by_model = {e.model.name: {name: ask(datasets[name], e) for name in names} for e in embedders.values()}
    suite, embedder = by_model[MODEL], embedders[MODEL]

    tables = {name: table_of(asked, OWN) for name, asked in suite.items()}
    left_out = {name: fit([table for other, table in tables.items() if other != name], OWN, {}) for name in names}
    report_ranking(suite, by_model, left_out)

    paths = sorted((options.data / "examples").glob("*.jsonl"))
    with_examples = {path.stem: asked_with_examples(datasets[path.stem], embedder, path) for path in paths}
    example_tables = {
        name: [table_of(asked, OWN + OF_EXAMPLES) for asked in runs] for name, runs in with_examples.items()
    }
    report_examples(suite, with_examples, example_tables, left_out)
    fitted = fit(
        [table for own in example_tables.values() for table in own], OF_EXAMPLES, fit(list(tables.values()), OWN, {})
    )

    weights = as_weights(fitted)
    parts = (
        {name: relevance_rows(asked, weights) for name, asked in suite.items()},
        {name: relevance_rows(without_own_tools(datasets[name], embedder), weights) for name in names},
        {name: relevance_rows(runs[0], weights) for name, runs in with_examples.items()},
    )
    report_relevance(*parts)
    weights = as_weights(fitted, fit_relevance([row for part in parts for rows in part.values() for row in rows]))
    WEIGHTS.write_text(json.dumps(msgspec.to_builtins(weights), indent=2) + "\n")


if __name__ == "__main__":
    main()
