import numpy as np
import pytest

from toolret_beir.commands.convert.sampling import diverse_sample
from toolret_beir.retrieval import neighbours
from toolret_beir.retrieval.dense import DenseRanker


@pytest.mark.parametrize("uses_faiss", sorted({False, neighbours.USES_FAISS}))
def test_search_and_sampling_work_with_and_without_faiss(monkeypatch, uses_faiss):
    monkeypatch.setattr(neighbours, "USES_FAISS", uses_faiss)
    monkeypatch.setattr(neighbours, "SCORES_PER_BLOCK", 500)
    vectors = np.random.default_rng(0).standard_normal((100, 16), dtype=np.float32)
    vectors[:50, 0] += 30
    vectors[50:, 1] += 30
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    for depth in (5, 100):
        found = DenseRanker(vectors, vectors).search(np.arange(100), depth)
        expected = np.sort(vectors @ vectors.T)[:, ::-1]
        assert np.array([ranking.scores[:3] for ranking in found]) == pytest.approx(expected[:, :3], abs=1e-5)
        assert [ranking.tools[0] for ranking in found] == list(range(100))
    assert [position // 50 for position in diverse_sample(vectors, 2)] == [0, 1]
