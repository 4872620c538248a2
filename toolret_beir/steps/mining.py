"""The `mine_negatives` function."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from toolret_beir.core.errors import ToolretError, UsageError, check_choice
from toolret_beir.core.records import is_plain_name, positives, split_precedence
from toolret_beir.dataset.checks import read_own_folder
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.manifest import MANIFEST, SetRecord, read_manifest
from toolret_beir.dataset.storage import negatives_path
from toolret_beir.dataset.transaction import transaction
from toolret_beir.dataset.views import COMPACT_VERSION, VIEWS, render_tool
from toolret_beir.miners.mining import Miner, PairScorer
from toolret_beir.miners.rules import MiningRules
from toolret_beir.miners.selection import REASONS
from toolret_beir.miners.twins import TwinFinder
from toolret_beir.models.embedding import DEFAULT_MODEL
from toolret_beir.models.embedding.embedder import Embedder, check_embedding_options
from toolret_beir.models.files import ModelFiles, choose_view, find_model
from toolret_beir.retrieval import Ranker
from toolret_beir.retrieval.dense import DenseRanker
from toolret_beir.retrieval.fusion import HybridRanker
from toolret_beir.retrieval.lexical import LexicalRanker, Tokenizer, check_tokenizer, tokenizer_name
from toolret_beir.retrieval.rerankers.cross_encoder import CrossEncoderReranker
from toolret_beir.support.files import StrPath, as_list_of, write_json, write_jsonl
from toolret_beir.support.progress import log, track


@dataclass(frozen=True)
class MineResult:
    directory: str
    set: str
    queries: int
    negatives: int
    splits: dict[str, int]
    short: dict[str, int]
    """The queries that got fewer negatives than asked for, and how many each got."""
    without_positive: int
    examined: int
    """Candidates that were considered: the negatives, plus those in `rejected`."""
    rejected: dict[str, int]
    scores: dict[str, dict[str, float]]
    embedded: int
    cached: int


def mine_negatives(
    directory: StrPath,
    *,
    model: StrPath = DEFAULT_MODEL,
    num_negatives: int = 10,
    split: str | Sequence[str] = (),
    set: str = "mined",
    view: str | None = None,
    cache_dir: StrPath | None = None,
    candidates: str = "dense",
    tokenizer: Tokenizer = "default",
    min_rank: int = 1,
    max_rank: int | None = None,
    margin: float | None = None,
    relative_margin: float | None = None,
    min_score: float | None = None,
    max_score: float | None = None,
    sampling: str = "top",
    seed: int = 0,
    twins: bool = True,
    cross_encoder: StrPath | None = None,
    max_teacher_score: float | None = None,
    instruction: bool = False,
    query_prompt: str | None = None,
    document_prompt: str | None = None,
    max_length: int | None = None,
    trust_remote_code: bool = False,
    backend: str = "auto",
    scheduler: str | None = None,
) -> MineResult:
    """Find hard negatives for each query of a dataset folder, and store them as `negatives/<set>/<split>.jsonl`."""
    rules = check_mining_options(locals())
    dataset = read_own_folder(directory)
    splits = list(dict.fromkeys(as_list_of(split))) or list(dataset.qrels)
    labelled = [
        (query_id, bool(positives(grades))) for name in splits for query_id, grades in dataset.split(name).items()
    ]
    query_ids = list(dict.fromkeys(query_id for query_id, usable in labelled if usable))
    if not query_ids:
        raise ToolretError(f"{directory} has no query with a positive. To write queries, see `instruct --for-tools`.")
    if instruction:
        dataset.require_instructions(query_ids)
    queries, tool_ids = [dataset.queries[query_id] for query_id in query_ids], sorted(dataset.tools)
    query_texts = [query.model_input(instruction) for query in queries]
    teacher = None if cross_encoder is None else find_model(cross_encoder, trust_remote_code)

    with Embedder(
        model,
        cache_dir=cache_dir,
        max_length=max_length,
        query_prompt=query_prompt,
        document_prompt=document_prompt,
        trust_remote_code=trust_remote_code,
        backend=backend,
        scheduler=scheduler,
    ) as embedder:
        chosen_view = choose_view(view, embedder.model, "compact")
        texts = [render_tool(dataset.tools[tool_id], chosen_view) for tool_id in tool_ids]
        tool_vectors = embedder.embed_tools(texts)
        ranker: Ranker
        if candidates == "bm25":
            ranker = LexicalRanker(texts, query_texts, tokenizer)
        else:
            ranker = DenseRanker(tool_vectors, embedder.embed_queries(queries, instruction))
        if candidates == "hybrid":
            ranker = HybridRanker(ranker, LexicalRanker(texts, query_texts, tokenizer))

    finder = TwinFinder([dataset.tools[tool_id] for tool_id in tool_ids], tool_vectors) if twins else None
    scorer = None
    if teacher is not None:
        scorer = _pair_scorer(teacher, dataset, tool_ids, query_texts, choose_view(view, teacher, chosen_view))
    miner = Miner(dataset, tool_ids, query_ids, ranker, rules, finder, scorer)
    settings = asdict(rules) | {
        "view": chosen_view,
        "view_version": COMPACT_VERSION if chosen_view == "compact" else None,
        "instruction": instruction,
        "max_length": max_length,
        "tokenizer": None if candidates == "dense" else tokenizer_name(tokenizer),
        "cross_encoder": teacher and teacher.name,
        "trust_remote_code": trust_remote_code,
    }
    record = SetRecord(
        fingerprint=dataset.fingerprint(instructions=instruction), settings=settings, model=embedder.record()
    )
    counts = {name: sum(bool(positives(grades)) for grades in dataset.qrels[name].values()) for name in splits}
    _store(miner, Path(directory), set, record, counts)

    stats = miner.stats
    if stats.short:
        log.warning(
            "%s queries have fewer than %d negatives, such as %s: the corpus has no more that pass the rules.",
            f"{len(stats.short):,}",
            num_negatives,
            next(iter(stats.short)),
        )
    return MineResult(
        directory=str(directory),
        set=set,
        queries=sum(counts.values()),
        negatives=len(stats.negative_scores),
        splits=counts,
        short=stats.short,
        without_positive=len(labelled) - sum(counts.values()),
        examined=stats.examined,
        rejected={reason: stats.rejected[reason] for reason in REASONS},
        scores={"positives": _spread(stats.positive_scores), "negatives": _spread(stats.negative_scores)},
        embedded=embedder.embedded,
        cached=embedder.cached,
    )


def check_mining_options(options: dict[str, Any]) -> MiningRules:
    """Check the arguments of `mine_negatives`, so that a mistake costs no download and no embedding."""
    if not is_plain_name(options["set"]) or options["set"] == "given":
        raise UsageError(
            f"--set takes letters, digits and underscores, and not 'given'; {options['set']!r} will not do."
        )
    if options["view"] is not None:
        check_choice("--view", options["view"], VIEWS)
    if options["max_teacher_score"] is not None and options["cross_encoder"] is None:
        raise UsageError("--max-teacher-score needs --cross-encoder.")
    check_tokenizer(options["tokenizer"])
    check_embedding_options(options["max_length"], options["backend"])
    return MiningRules(**{field.name: options[field.name] for field in fields(MiningRules)})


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
