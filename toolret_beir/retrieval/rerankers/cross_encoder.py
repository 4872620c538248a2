"""Pointwise reranking with any sentence-transformers `CrossEncoder`."""

from collections.abc import Sequence
from typing import Any

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.hardware import gpus
from toolret_beir.models.files import ModelFiles
from toolret_beir.models.lengths import length_to_set


def is_saved_as_cross_encoder(model: ModelFiles) -> bool:
    """Such a model brings its own prompt and its own way to score."""
    kind = model.config("config_sentence_transformers.json").get("model_type")
    return kind == "CrossEncoder" and bool(model.config("modules.json"))


def has_scoring_head(model: ModelFiles) -> bool:
    is_classifier = model.architecture.endswith("SequenceClassification")
    return is_classifier or not model.architecture or is_saved_as_cross_encoder(model)


def load_cross_encoder(model: ModelFiles, max_length: int | None, **options: Any) -> Any:
    with model.loading():
        from sentence_transformers import CrossEncoder

        length = length_to_set(model, max_length)
        loaded = CrossEncoder(str(model.folder), max_length=length, **model.load_options, **options)
    if loaded.num_labels != 1:
        raise ToolretError(
            f"{model.name} gives {loaded.num_labels} scores for a pair. Choose a reranker that gives one."
        )
    return loaded


class CrossEncoderReranker:
    def __init__(self, model: ModelFiles, max_length: int | None = None) -> None:
        self.loaded = load_cross_encoder(model, max_length)
        model.take_in(self.loaded.transformers_model, self.loaded.tokenizer)
        with model.loading():
            self.score("A chat template may refuse", ["a pair."])

    def score(self, query: str, documents: Sequence[str]) -> list[float]:
        import torch

        pairs = [(query, document) for document in documents]
        # Logits, because a sigmoid rounds the best scores to a tie at 1. Small batches pad less on a CPU.
        scores = self.loaded.predict(
            pairs, batch_size=64 if gpus() else 8, activation_fn=torch.nn.Identity(), show_progress_bar=False
        )
        return [float(score) for score in scores]
