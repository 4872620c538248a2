"""Fit the false-negative filter to `labels/fitting/`, and write the weights that the package ships.

Every pair is seen through three embedders whose cosines have different scales. Raise FILTER_VERSION with new weights.
"""

import json
from dataclasses import dataclass
from itertools import product

import numpy as np
from catalogues import LABELS, converted, read_labels
from common import HERE, MODEL, parser
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler

from toolret_beir.converters.opening import open_dataset
from toolret_beir.dataset.views import outline_of, render_tool
from toolret_beir.miners.filtering.filter import LEAST_TWIN_SIMILARITY, FalseNegativeFilter
from toolret_beir.miners.filtering.minimal_pairs import is_minimal_pair
from toolret_beir.miners.filtering.weights import WEIGHTS
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.models.legibility import Illegible
from toolret_beir.models.options import MULTILINGUAL_MODEL
from toolret_beir.retrieval.dense import DenseRanker
from toolret_beir.retrieval.logistic import Logistic

MODELS = {MODEL: 1, MULTILINGUAL_MODEL: 0.35, "intfloat/e5-small-v2": 0.15}
"""Each embedder's weight in the fit."""
BEYOND_THE_MIX = 2
"""The weight of the other catalogues' pairs, which are fewer and more like a user's own."""
TWIN_PRECISION = 0.83
TWIN_PAIRS = HERE.parent / "tests" / "data" / "twin-pairs.tsv"


@dataclass
class Rows:
    features: dict
    truth: np.ndarray
    groups: np.ndarray
    """Rows of one group stay on one side of a cross-validation fold."""
    weight: float

    def where(self, keep):
        features = {name: values[keep] for name, values in self.features.items()}
        return Rows(features, self.truth[keep], self.groups[keep], self.weight)


class Catalogue:
    def __init__(self, folder, labels, model):
        self.dataset, self.labels = open_dataset(folder), labels
        self.weight = MODELS[model] * (1 if folder.name == "mix" else BEYOND_THE_MIX)
        tools = [self.dataset.tools[tool] for tool in sorted(self.dataset.tools)]
        queries = [self.dataset.queries[query] for query in labels]
        self.number = {tool.id: number for number, tool in enumerate(tools)}
        with Embedder(model) as embedder:
            texts = [render_tool(tool, "compact") for tool in tools]
            vectors = DenseRanker(embedder.embed_tools(texts), embedder.embed_queries(queries))
        illegible = Illegible.to(embedder.model, tools, queries)
        self.filter = FalseNegativeFilter.of(tools, list(map(outline_of, tools)), queries, vectors, illegible)
        self.tools = self.filter.tools

    def labelled_rows(self):
        """Rows for each model. What fails a query is no twin of its positive; what serves it may or may not be one."""
        known, table = self.dataset.positives_by_text(), []
        for place, (query, labels) in enumerate(self.labels.items()):
            right = sorted({self.number[tool] for tool in known[query]})
            for tool_id, label in labels.items():
                tool = self.number[tool_id]
                nearest = right[(self.tools.vectors[right] @ self.tools.vectors[tool]).argmax()]
                table.append((place, tool, nearest, len(right), label == "serves", label == "no"))
        table = np.array(table)
        # The rule decides the minimal pairs.
        places, tools, nearest, needs, serves, fails = table[~self.filter.are_best_negatives(*table.T[:3])].T
        groups = np.array(list(self.labels))[places]
        twins = Rows(self.tools.twin_features(tools, nearest), serves, groups, self.weight)
        return (
            Rows(self.filter.queries.serving_features(places, tools, nearest, needs), serves, groups, self.weight),
            twins.where((fails == 1) & (twins.features["similarity"] >= LEAST_TWIN_SIMILARITY)),
        )

    def twin_rows(self):
        lines = [line.split("\t") for line in TWIN_PAIRS.read_text().splitlines() if line.startswith("tuning")]
        table = [(self.number[tool], self.number[other], int(twin)) for _, tool, other, twin in lines]
        words = self.tools.words
        tools, others, truth = np.array([row for row in table if not is_minimal_pair(words[row[0]], words[row[1]])]).T
        return Rows(self.tools.twin_features(tools, others), truth, tools.astype(str), self.weight)


def fitted(name, parts):
    table = np.concatenate([np.column_stack(list(part.features.values())) for part in parts])
    truth, groups = np.concatenate([part.truth for part in parts]), np.concatenate([part.groups for part in parts])
    weight = np.concatenate([np.full(len(part.truth), part.weight) for part in parts])
    scaler, regression = StandardScaler().fit(table), LogisticRegression(C=0.05, max_iter=1000)
    table, folds = scaler.transform(table), GroupKFold(5).split(table, groups=groups)
    unseen = cross_val_predict(
        regression, table, truth, cv=folds, method="decision_function", params={"sample_weight": weight}
    )
    print(f"{name}: {len(truth):,} rows, {truth.mean():.1%} yes, AUC {roc_auc_score(truth, unseen):.3f} over 5 folds")
    regression.fit(table, truth, sample_weight=weight)
    weights = regression.coef_[0] / scaler.scale_
    return {
        "bias": round(regression.intercept_[0] - weights @ scaler.mean_, 3),
        "weights": dict(zip(parts[0].features, weights.round(3).tolist(), strict=True)),
    }


def calibrated(model, pairs):
    """Move the bias so that even odds give the wanted precision on `pairs`, where twins are not scarce."""
    logits = np.concatenate([Logistic(**model).logits(part.features) for part in pairs])
    precision, _, thresholds = precision_recall_curve(np.concatenate([part.truth for part in pairs]), logits)
    return model | {"bias": round(model["bias"] - thresholds[(precision >= TWIN_PRECISION).argmax()], 3)}


def main():
    options = parser(__doc__).parse_args()
    candidates, pairs = [], []
    for path, model in product(sorted(LABELS.glob("fitting/*.tsv")), MODELS):
        catalogue = Catalogue(converted(path.stem, options.data, options.work), read_labels(path), model)
        candidates.append(catalogue.labelled_rows())
        if path.stem == "mix":
            pairs.append(catalogue.twin_rows())
    serving, no_twins = zip(*candidates, strict=True)
    models = {"serves": fitted("serves", serving), "twins": calibrated(fitted("twins", [*pairs, *no_twins]), pairs)}
    WEIGHTS.write_text(json.dumps(models, indent=2) + "\n")


if __name__ == "__main__":
    main()
