"""Running a checkpoint that scores one pair at a time as its authors do, or not at all."""

from toolret_beir.core.errors import ToolretError
from toolret_beir.models.files import ModelFiles
from toolret_beir.retrieval.rerankers import Reranker
from toolret_beir.retrieval.rerankers.cross_encoder import (
    CrossEncoderReranker,
    has_scoring_head,
    is_saved_as_cross_encoder,
)
from toolret_beir.retrieval.rerankers.prompted import PromptedReranker, pair_prompt_of


def pointwise_reranker(model: ModelFiles, max_length: int | None = None) -> Reranker:
    if not is_saved_as_cross_encoder(model) and (prompt := pair_prompt_of(model)):
        return PromptedReranker(model, prompt, max_length)
    if has_scoring_head(model):
        return CrossEncoderReranker(model, max_length)
    if model.architecture.endswith(("ForCausalLM", "ForConditionalGeneration", "LMHeadModel", "ForRanking")):
        raise ToolretError(
            f"{model.name} is a language model, and does not say which prompt makes it a reranker. Use a revision that "
            "was saved for sentence-transformers, or --reranker-kind first for a listwise one; "
            "from Python, pass an object with a `score` method."
        )
    raise ToolretError(f"{model.name} has no scoring head. Name a cross-encoder, not an embedding model.")
