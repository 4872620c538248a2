"""Picking a diverse subset of queries: one from each cluster of their embeddings, as ToolRet did."""

import numpy as np

from toolret_beir.core.progress import log
from toolret_beir.models.embedding.vectors import Vectors
from toolret_beir.retrieval.neighbours import centroids, nearest


def diverse_sample(vectors: Vectors, size: int) -> list[int]:
    """The positions of exactly `size` vectors, where there are more than that."""
    log.info("Clustering %s queries", f"{len(vectors):,}")
    closeness, clusters = (column[:, 0] for column in nearest(vectors, centroids(vectors, size), 1))
    central_first = np.argsort(-closeness, kind="stable")
    chosen = central_first[np.unique(clusters[central_first], return_index=True)[1]]
    # Empty clusters leave places, which go to the queries that are worst represented.
    spare = central_first[~np.isin(central_first, chosen)][::-1]
    return sorted([*chosen.tolist(), *spare[: size - len(chosen)].tolist()])
