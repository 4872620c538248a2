"""Nearest neighbours and clusters of unit vectors."""

import os
import sys
import warnings
from typing import Any

import numpy as np

from toolret_beir.core.hardware import cpu_flags
from toolret_beir.models.embedding.vectors import Vectors
from toolret_beir.retrieval.ranking import Numbers

USES_FAISS = sys.platform != "darwin"
"""On macOS, FAISS and torch each bring an OpenMP runtime, and a process that loads both may crash."""

SCORES_PER_BLOCK = 2**23
_ROUNDS, _SEED = 15, 1


def import_faiss() -> Any:
    """Import FAISS with the right kernel. Its bundled OpenBLAS takes newer processors for very old ones."""
    name_kernel = "OPENBLAS_CORETYPE" not in os.environ and {"avx2", "fma"} <= cpu_flags()
    if name_kernel:
        os.environ["OPENBLAS_CORETYPE"] = "Haswell"
    try:
        import faiss
    finally:
        if name_kernel:
            del os.environ["OPENBLAS_CORETYPE"]
    return faiss


def nearest(queries: Vectors, vectors: Vectors, count: int) -> tuple[Vectors, Numbers]:
    """The inner products and the positions of each query's `count` nearest vectors, best first."""
    if USES_FAISS:
        faiss = import_faiss()
        scores, places = faiss.knn(queries, vectors, count, metric=faiss.METRIC_INNER_PRODUCT)
        return scores, places
    step = max(1, SCORES_PER_BLOCK // len(vectors))
    blocks = [_highest(queries[start : start + step] @ vectors.T, count) for start in range(0, len(queries), step)]
    scores, places = map(np.concatenate, zip(*blocks, strict=True))
    return scores, places


def centroids(vectors: Vectors, count: int) -> Vectors:
    """By k-means, and of unit length."""
    if USES_FAISS:
        sizes = {"min_points_per_centroid": 1, "max_points_per_centroid": 64}
        kmeans = import_faiss().Kmeans(vectors.shape[1], count, niter=_ROUNDS, seed=_SEED, spherical=True, **sizes)
        kmeans.train(vectors)
        return np.asarray(kmeans.centroids)
    from scipy.cluster.vq import kmeans2

    with warnings.catch_warnings(action="ignore"):  # Of empty clusters.
        found = kmeans2(vectors, count, _ROUNDS, minit="points", seed=_SEED)[0]
    return np.asarray(found / np.linalg.norm(found, axis=1, keepdims=True))


def _highest(scores: Vectors, count: int) -> tuple[Vectors, Numbers]:
    places = np.argpartition(-scores, count - 1)[:, :count]
    places = np.take_along_axis(places, np.argsort(-np.take_along_axis(scores, places, 1)), 1)
    return np.take_along_axis(scores, places, 1), places
