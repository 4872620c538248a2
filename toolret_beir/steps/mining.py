"""The `mine_negatives` function."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.options import takes
from toolret_beir.core.records import Query, split_precedence
from toolret_beir.core.wording import counted
from toolret_beir.dataset.checks import read_own_folder
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.manifest import MANIFEST, SetRecord, read_manifest
from toolret_beir.dataset.storage import negatives_path
from toolret_beir.dataset.transaction import transaction
from toolret_beir.dataset.views import render_tool, view_version
from toolret_beir.miners.mining import Miner, PairScorer
from toolret_beir.miners.rules import MiningRules
from toolret_beir.miners.selection import REASONS
from toolret_beir.miners.twins import TwinFinder
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.models.embedding.vectors import Vectors
from toolret_beir.models.files import ModelFiles, choose_view, find_model
from toolret_beir.options.mining import MineOptions
from toolret_beir.retrieval.dense import DenseRanker
from toolret_beir.retrieval.fusion import HybridRanker
from toolret_beir.retrieval.lexical import LexicalRanker
from toolret_beir.retrieval.ranking import Ranker
from toolret_beir.retrieval.rerankers.cross_encoder import CrossEncoderReranker
from toolret_beir.retrieval.tokenizers import tokenizer_name
from toolret_beir.support.files import as_list_of, write_json, write_jsonl
from toolret_beir.support.progress import log, track


@dataclass(frozen=True)
class MineResult:
    directory: str
    set: str
    queries: int
    negatives: int
    splits: dict[str, int]
    """The number of queries mined in each split."""
    short: dict[str, int]
    """The queries that got fewer negatives than asked for, and how many each got."""
    without_positive: int
    """Queries that got no negatives, because no tool is right for them."""
    examined: int
    """Candidates that were considered: the negatives, plus those in `rejected`."""
    rejected: dict[str, int]
    """How many candidates each rule rejected."""
    scores: dict[str, dict[str, float]]
    """The quartiles of the positives' scores, and of the negatives'."""
    embedded: int
    """Texts that the model embedded."""
    cached: int
    """Texts whose vectors came from the cache."""


@takes(MineOptions)
def mine_negatives(options: MineOptions) -> MineResult:
    """Find hard negatives for each query of a dataset folder, and store them as `negatives/<set>/<split>.jsonl`.

    Returns:
        The number of negatives, each rule's rejections, and the queries that fell short.

    Raises:
        UsageError: An option is wrong, or the dataset has no such split.
        ToolretError: The folder is broken or has no labelled query, or a model cannot be loaded.
    """
    dataset = read_own_folder(options.directory)
    splits = {split: dataset.answerable(split) for split in as_list_of(options.split) or dataset.qrels}
    query_ids = list(dict.fromkeys(chain.from_iterable(splits.values())))
    if not query_ids:
        raise ToolretError(
            f"{options.directory} has no query with a positive. To write queries, see `instruct --for-tools`."
        )
    if options.instruction:
        dataset.require_instructions(query_ids)
    queries, tool_ids = [dataset.queries[query_id] for query_id in query_ids], sorted(dataset.tools)
    teacher = None if options.cross_encoder is None else find_model(options.cross_encoder, options.trust_remote_code)

    with Embedder(options.model, options) as embedder:
        view = choose_view(options.view, embedder.model, "compact")
        texts = [render_tool(dataset.tools[tool_id], view) for tool_id in tool_ids]
        tool_vectors = embedder.embed_tools(texts)
        ranker = _ranker(options, embedder, texts, tool_vectors, queries)

    finder = TwinFinder([dataset.tools[tool_id] for tool_id in tool_ids], tool_vectors) if options.twins else None
    scorer = None
    if teacher is not None:
        query_texts = [query.model_input(options.instruction) for query in queries]
        scorer = _pair_scorer(teacher, dataset, tool_ids, query_texts, choose_view(options.view, teacher, view))
    miner = Miner(dataset, tool_ids, query_ids, ranker, options, finder, scorer)
    record = SetRecord(
        fingerprint=dataset.fingerprint(instructions=options.instruction),
        settings=_recorded_settings(options, view, teacher),
        model=embedder.record(),
    )
    counts = {split: len(ids) for split, ids in splits.items()}
    _store(miner, Path(options.directory), options.set, record, counts)

    stats = miner.stats
    if stats.short:
        log.warning(
            "%s fewer than %s, such as %s: the corpus has no more that pass the rules.",
            counted(len(stats.short), "query has|queries have"),
            counted(options.num_negatives, "negative"),
            dataset.name_of(next(iter(stats.short))),
        )
    return MineResult(
        directory=str(options.directory),
        set=options.set,
        queries=sum(counts.values()),
        negatives=len(stats.negative_scores),
        splits=counts,
        short=stats.short,
        without_positive=sum(len(dataset.qrels[split]) - count for split, count in counts.items()),
        examined=stats.examined,
        rejected={reason: stats.rejected[reason] for reason in REASONS},
        scores={"positives": _spread(stats.positive_scores), "negatives": _spread(stats.negative_scores)},
        embedded=embedder.embedded,
        cached=embedder.cached,
    )


def _ranker(
    options: MineOptions, embedder: Embedder, tools: list[str], tool_vectors: Vectors, queries: list[Query]
) -> Ranker:
    def dense() -> Ranker:
        return DenseRanker(tool_vectors, embedder.embed_queries(queries, options.instruction))

    def lexical() -> Ranker:
        return LexicalRanker(tools, [query.model_input(options.instruction) for query in queries], options.tokenizer)

    if options.candidates == "hybrid":
        return HybridRanker(dense(), lexical())
    return dense() if options.candidates == "dense" else lexical()


def _recorded_settings(options: MineOptions, view: str, teacher: ModelFiles | None) -> dict[str, Any]:
    return options.values_of(MiningRules) | {
        "view": view,
        "view_version": view_version(view),
        "instruction": options.instruction,
        "max_length": options.max_length,
        "tokenizer": None if options.candidates == "dense" else tokenizer_name(options.tokenizer),
        "cross_encoder": teacher and teacher.name,
        "trust_remote_code": options.trust_remote_code,
    }


def _pair_scorer(model: ModelFiles, dataset: Dataset, tool_ids: list[str], queries: list[str], view: str) -> PairScorer:
    reranker, tool_text = CrossEncoderReranker(model), dataset.renderer(view)
    return lambda query, tools: reranker.score(queries[query], [tool_text(tool_ids[tool]) for tool in tools])


def _store(miner: Miner, folder: Path, name: str, record: SetRecord, counts: dict[str, int]) -> None:
    with transaction(folder) as change, track("Choosing negatives", sum(counts.values())) as advance:
        for split in counts:
            write_jsonl(negatives_path(change.staging, name, split), miner.mine(split, advance))
        # Read again under the lock: another run may have added a set in the meantime.
        manifest = read_manifest(folder) or miner.dataset.manifest
        earlier = manifest.negatives.get(name)
        if earlier and replace(earlier, splits={}) == record:
            record.splits = earlier.splits
        elif earlier:
            change.replaces.append(f"negatives/{name}/*.jsonl")
            if lost := [split for split in earlier.splits if split not in counts]:
                log.warning("Removed the negatives of %s from %r: they were mined differently.", ", ".join(lost), name)
        record.splits = dict(sorted((record.splits | counts).items(), key=lambda item: split_precedence(item[0])))
        manifest.negatives[name] = record
        write_json(change.staging / MANIFEST, manifest)


def _spread(scores: Sequence[float]) -> dict[str, float]:
    if not scores:
        return {}
    points = np.percentile(np.asarray(scores), [0, 25, 50, 75, 100]).tolist()
    return {name: round(value, 4) for name, value in zip(("min", "p25", "median", "p75", "max"), points, strict=True)}
