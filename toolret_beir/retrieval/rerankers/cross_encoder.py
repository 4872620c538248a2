"""Pointwise reranking with any sentence-transformers `CrossEncoder`."""

import re
from collections.abc import Sequence
from typing import Any

from toolret_beir.core.errors import ToolretError
from toolret_beir.models.files import ModelFiles
from toolret_beir.support.hardware import gpus


def has_scoring_head(model: ModelFiles) -> bool:
    architectures = model.config("config.json").get("architectures") or []
    bare = architectures and all(re.search(r"(?<!LMHead)Model$|ForMaskedLM$", name) for name in architectures)
    saved_as_one = model.config("config_sentence_transformers.json").get("model_type") == "CrossEncoder"
    return not bare or saved_as_one or model.trust_remote_code


def load_cross_encoder(model: ModelFiles, **options: Any) -> Any:
    with model.loading():
        from sentence_transformers import CrossEncoder

        loaded = CrossEncoder(str(model.folder), **model.load_options, **options)
    if loaded.num_labels != 1:
        raise ToolretError(
            f"{model.name} gives {loaded.num_labels} scores for a pair. Choose a reranker that gives one."
        )
    return loaded


class CrossEncoderReranker:
    def __init__(self, model: ModelFiles) -> None:
        if not has_scoring_head(model):
            # sentence-transformers would add an untrained head, and score at random.
            raise ToolretError(f"{model.name} has no scoring head. Name a cross-encoder, not an embedding model.")
        self.loaded = load_cross_encoder(model)

    def score(self, query: str, documents: Sequence[str]) -> list[float]:
        import torch

        pairs = [(query, document) for document in documents]
        # Logits, because a sigmoid rounds the best scores to a tie at 1. Small batches pad less on a CPU.
        scores = self.loaded.predict(
            pairs, batch_size=64 if gpus() else 8, activation_fn=torch.nn.Identity(), show_progress_bar=False
        )
        return [float(score) for score in scores]
