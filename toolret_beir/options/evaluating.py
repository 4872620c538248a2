"""The options of `evaluate` and `compare`."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Annotated

from toolret_beir.core.errors import UsageError
from toolret_beir.core.options import Flag, Options
from toolret_beir.dataset.views import VIEWS
from toolret_beir.evaluation.result import AVERAGES, EvaluateResult
from toolret_beir.models.options import ModelOptions
from toolret_beir.options.shared import Bm25Tokenizer, Instruction
from toolret_beir.retrieval.rerankers import Reranker
from toolret_beir.retrieval.tokenizers import require_tokenizer
from toolret_beir.support.files import StrPath


@dataclass(frozen=True, kw_only=True)
class FirstStageOptions(Options):
    TITLE = "The first stage"

    retriever: Annotated[StrPath, Flag("bm25, or a sentence-transformers model.", "MODEL")] = "bm25"
    hybrid: Annotated[bool, Flag("Fuse the model's ranking with BM25's.")] = False
    tokenizer: Bm25Tokenizer = "default"
    run: Annotated[StrPath | None, Flag("Use this TREC run as the first stage.", "FILE")] = None
    save_run: Annotated[StrPath | None, Flag("Save the first stage as a TREC run.", "FILE")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_tokenizer(self.tokenizer)
        if self.hybrid and not self.is_dense:
            raise UsageError("--hybrid fuses BM25 with a dense model. Name one with --retriever.")
        if self.run and self.is_dense:
            raise UsageError("--run stands in for the first stage. Leave out --retriever.")
        if self.tokenizer != "default" and self.is_dense and not self.hybrid:
            raise UsageError("--tokenizer is for BM25. Add --hybrid, or leave it out.")
        if self.tokenizer != "default" and self.run:
            raise UsageError("--tokenizer does not apply to a saved --run.")

    @property
    def is_dense(self) -> bool:
        return self.retriever != "bm25"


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
    reranker_view: Annotated[str | None, Flag("A view for the reranker alone.", choices=VIEWS)] = None
    prompt: Annotated[StrPath | None, Flag("The prompt of a listwise reranker.", "FILE")] = None
    top_k: Annotated[int, Flag("How many tools the reranker sees.", least=1)] = 100
    fuse: Annotated[bool, Flag("Fuse the reranker's order with the first stage's.")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        is_listwise = self.reranker_kind == "first"
        if self.reranker is None and (self.fuse or is_listwise or self.reranker_view):
            raise UsageError("--fuse, --reranker-kind and --reranker-view need --reranker.")
        if self.prompt and not is_listwise:
            raise UsageError("--prompt is for --reranker-kind first.")
        if not isinstance(self.reranker, str | os.PathLike | None) and not hasattr(self.reranker, "score"):
            raise UsageError("A reranker is a model's name, or an object with a method score(query, documents).")


@dataclass(frozen=True)
class EvaluateOptions(ModelOptions, RerankOptions, FirstStageOptions):
    directory: Annotated[StrPath, Flag("A dataset folder, or USER/NAME on the Hub.", "DIR", argument=True)]
    _: KW_ONLY
    split: Annotated[str | None, Flag("The split to score. Default: test, or the only one.", "NAME")] = None
    revision: Annotated[str | None, Flag("The Hub repo's branch, tag or commit.", "REVISION")] = None
    protocol: Annotated[
        str | None, Flag("Run and average as this source does, so that scores compare.", choices=("toolret", "mteb"))
    ] = None
    view: Annotated[str | None, Flag("How tools are read. Default: each model's own, or raw.", choices=VIEWS)] = None
    instruction: Instruction = False
    cutoffs: Annotated[str | Sequence[int], Flag("The ranks at which to score.", "K,K...")] = "1,5,10"
    sample: Annotated[int | None, Flag("Score only this many queries.", least=1)] = None
    seed: Annotated[int, Flag("The seed of that sample.")] = 0
    out: Annotated[StrPath | None, Flag("Save the result, for compare.", "FILE")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.run and self.reranker is None and (self.view or self.instruction):
            raise UsageError("With --run, only a --reranker reads --view or --instruction.")
        if self.endpoint and not self.is_dense:
            raise UsageError("--endpoint embeds with a dense model. Name the server's with --retriever.")
        if not self.ranks or self.ranks[0] < 1:
            raise UsageError(f"--cutoffs takes whole numbers above 0, such as 1,5,10, not {self.cutoffs!r}.")

    @cached_property
    def ranks(self) -> list[int]:
        """The cutoffs in order, or none if one is not a whole number."""
        given = self.cutoffs.split(",") if isinstance(self.cutoffs, str) else list(map(str, self.cutoffs))
        return sorted(set(map(int, given))) if all(cutoff.strip().isdecimal() for cutoff in given) else []

    @property
    def depth(self) -> int:
        """How many tools the first stage must find for a query."""
        return max(self.top_k, *self.ranks)


@dataclass(frozen=True)
class CompareOptions(Options):
    results: Annotated[
        Sequence[StrPath | EvaluateResult],
        Flag("Saved results of evaluate.", "RESULT...", argument=True, repeatable=True, in_python="Or the objects."),
    ]
    _: KW_ONLY
    metric: Annotated[str, Flag("The metric to rank by.", "NAME")] = "ndcg@10"
    average: Annotated[
        str | None, Flag("The mean to rank and test by. Default: the protocol's, or queries.", choices=AVERAGES)
    ] = None
