"""Fit the false-negative filter to `labels/fitting/`, and write the weights that the package ships.

Every pair is seen through two embedders whose cosines have different scales. Raise FILTER_VERSION with new weights.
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
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from toolret_beir.converters.opening import open_dataset
from toolret_beir.dataset.views import render_tool
from toolret_beir.miners.filtering.features import ToolComparer
from toolret_beir.miners.filtering.filter import LEAST_TWIN_SIMILARITY
from toolret_beir.miners.filtering.minimal_pairs import is_minimal_pair
from toolret_beir.miners.filtering.weights import WEIGHTS, Logistic
from toolret_beir.models.embedding.embedder import Embedder

MODELS = (MODEL, "intfloat/e5-small-v2")
TWIN_PRECISION = 0.8
TWIN_PAIRS = HERE.parent / "tests" / "data" / "twin-pairs.tsv"


@dataclass
class Rows:
    features: dict
    truth: np.ndarray
    groups: np.ndarray
    """Rows of one group stay on one side of a cross-validation fold."""

    def where(self, keep):
        return Rows({name: x[keep] for name, x in self.features.items()}, self.truth[keep], self.groups[keep])


class Catalogue:
    def __init__(self, folder, model):
        self.dataset = open_dataset(folder)
        tools = [self.dataset.tools[tool] for tool in sorted(self.dataset.tools)]
        self.number = {tool.id: number for number, tool in enumerate(tools)}
        self.embedder = Embedder(model)
        self.tools = ToolComparer(tools, self.embedder.embed_tools([render_tool(tool, "compact") for tool in tools]))

    def labelled_rows(self, labels):
        """Rows for each model. What fails a query is no twin of its positive; what serves it may or may not be one."""
        queries, known = [self.dataset.queries[query] for query in labels], self.dataset.positives_by_text()
        table = []
        for place, query in enumerate(queries):
            right = [self.number[tool] for tool in known[query.id]]
            for tool_id, label in labels[query.id].items():
                tool = self.number[tool_id]
                nearest = right[(self.tools.vectors[right] @ self.tools.vectors[tool]).argmax()]
                if label != "unsure" and self._is_left_to_the_models(tool, nearest):
                    table.append((place, tool, nearest, label == "serves"))
        places, tools, nearest, serves = np.array(table).T
        texts, vectors = [query.text for query in queries], self.embedder.embed_queries(queries)
        groups = np.array(list(labels))[places]
        twins = Rows(self.tools.twin_features(tools, nearest), serves, groups)
        return (
            Rows(self.tools.serving_features(texts, vectors, places, tools, nearest), serves, groups),
            twins.where((serves == 0) & (twins.features["similarity"] >= LEAST_TWIN_SIMILARITY)),
        )

    def twin_rows(self):
        lines = [line.split("\t") for line in TWIN_PAIRS.read_text().splitlines() if line.startswith("tuning")]
        table = [(self.number[tool], self.number[other], int(twin)) for _, tool, other, twin in lines]
        tools, others, truth = np.array([row for row in table if self._is_left_to_the_models(*row[:2])]).T
        return Rows(self.tools.twin_features(tools, others), truth, tools.astype(str))

    def _is_left_to_the_models(self, tool, other):
        return not is_minimal_pair(self.tools.words[tool], self.tools.words[other])


def fitted(name, parts):
    table = np.concatenate([np.column_stack(list(part.features.values())) for part in parts])
    truth, groups = np.concatenate([part.truth for part in parts]), np.concatenate([part.groups for part in parts])
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
    unseen = cross_val_predict(model, table, truth, groups=groups, cv=GroupKFold(5), method="decision_function")
    print(f"{name}: {len(truth):,} rows, {truth.mean():.1%} yes, AUC {roc_auc_score(truth, unseen):.3f} over 5 folds")
    scaler, regression = model.fit(table, truth)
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
        catalogue = Catalogue(converted(path.stem, options.data, options.work), model)
        candidates.append(catalogue.labelled_rows(read_labels(path)))
        if path.stem == "mix":
            pairs.append(catalogue.twin_rows())
    serving, no_twins = zip(*candidates, strict=True)
    models = {"serves": fitted("serves", serving), "twins": calibrated(fitted("twins", [*pairs, *no_twins]), pairs)}
    WEIGHTS.write_text(json.dumps(models, indent=2) + "\n")


if __name__ == "__main__":
    main()
