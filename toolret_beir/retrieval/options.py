"""The options that say how tools are ranked, which `evaluate` and `search` share."""

import os
from dataclasses import dataclass
from typing import Annotated

from toolret_beir.core.errors import UsageError
from toolret_beir.core.files import StrPath
from toolret_beir.core.options import Flag, Options
from toolret_beir.dataset.views import view_flag
from toolret_beir.models.options import ModelOptions
from toolret_beir.retrieval.rerankers import Reranker
from toolret_beir.retrieval.tokenizers import TOKENIZERS, Tokenizer, require_tokenizer


def _check_weight(flag: str, weight: float | None, switch: str, is_on: bool) -> None:
    if weight is not None and not 0 <= weight <= 1:
        raise UsageError(f"{flag} is a share from 0 to 1, such as 0.3, not {weight:g}.")
    if weight is not None and not is_on:
        raise UsageError(f"{flag} needs {switch}.")


@dataclass(frozen=True, kw_only=True)
class FirstStageOptions(Options):
    TITLE = "The first stage"

    retriever: Annotated[
        StrPath | None,
        Flag("Rank by this alone: bm25, or a sentence-transformers model. Default: the hybrid of both.", "MODEL"),
    ] = None
    hybrid: Annotated[bool, Flag("Put the --retriever model in the hybrid, in place of the default one.")] = False
    tokenizer: Annotated[
        Tokenizer | None,
        Flag(
            "How BM25 splits words. Unless you choose, it stems them, except alone on raw records.",
            choices=TOKENIZERS,
            in_python="Or any function from text to words.",
        ),
    ] = None
    bm25_weight: Annotated[
        float | None, Flag("BM25's share of a hybrid score. Default: the best on dev, or the usual.", "SHARE")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_weight("--bm25-weight", self.bm25_weight, "--hybrid", self.is_hybrid)
        if self.hybrid and not self.is_dense:
            raise UsageError("--hybrid fuses BM25 with a dense model. Name one with --retriever, or leave that out.")
        if self.tokenizer is not None:
            require_tokenizer(self.tokenizer)
        if self.tokenizer not in (None, "default") and self.is_dense and not self.is_hybrid:
            raise UsageError("--tokenizer is for BM25. Add --hybrid, or leave it out.")

    @property
    def is_dense(self) -> bool:
        return self.retriever != "bm25"

    @property
    def is_hybrid(self) -> bool:
        return self.hybrid or self.retriever is None


@dataclass(frozen=True, kw_only=True)
class RerankOptions(Options):
    TITLE = "Reranking"

    reranker: Annotated[
        StrPath | Reranker | None,
        Flag("A model that reorders the top of each list.", "MODEL", in_python="Or any `Reranker` object."),
    ] = None
    reranker_kind: Annotated[
        str, Flag("A cross-encoder, or a listwise language model.", choices=("cross-encoder", "first"))
    ] = "cross-encoder"
    reranker_view: Annotated[str | None, view_flag("A view for the reranker alone.")] = None
    prompt: Annotated[StrPath | None, Flag("The prompt of a listwise reranker.", "FILE")] = None
    top_k: Annotated[int, Flag("How many tools the reranker sees.", least=1)] = 100
    fuse: Annotated[bool, Flag("Fuse the reranker's scores with the first stage's.")] = False
    reranker_weight: Annotated[
        float | None, Flag("The reranker's share of a fused score. Default: the best on dev, or 0.5.", "SHARE")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_weight("--reranker-weight", self.reranker_weight, "--fuse", self.fuse)
        is_listwise = self.reranker_kind == "first"
        if self.reranker is None and (self.fuse or is_listwise or self.reranker_view):
            raise UsageError("--fuse, --reranker-kind and --reranker-view need --reranker.")
        if self.prompt and not is_listwise:
            raise UsageError("--prompt is for --reranker-kind first.")
        if not isinstance(self.reranker, str | os.PathLike | None) and not hasattr(self.reranker, "score"):
            raise UsageError("A reranker is a model's name, or an object with a method score(query, documents).")


@dataclass(frozen=True, kw_only=True)
class PipelineOptions(Options):
    view: Annotated[str | None, view_flag("How tools are read. Default: each model's own, or compact.")] = None
    first: FirstStageOptions = FirstStageOptions()
    second: RerankOptions = RerankOptions()
    running: ModelOptions = ModelOptions()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.running.server.endpoint and self.first.retriever in (None, "bm25"):
            raise UsageError("--endpoint embeds with a dense model. Name the server's with --retriever.")
