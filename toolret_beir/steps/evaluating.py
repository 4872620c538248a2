"""The `evaluate` function."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from toolret_beir.converters.opening import open_dataset
from toolret_beir.core.errors import ToolretError
from toolret_beir.core.options import takes
from toolret_beir.core.records import positives, seeded_sample
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.storage import check_not_a_dataset_file
from toolret_beir.evaluation.first_stage import retrieve
from toolret_beir.evaluation.metrics import QueryGroups, score_queries
from toolret_beir.evaluation.protocols import PROTOCOLS
from toolret_beir.evaluation.reranking import rerank
from toolret_beir.evaluation.result import EvaluateResult, PerQuery
from toolret_beir.evaluation.runs import Run, read_run, write_run
from toolret_beir.models.embedding.embedder import Embedder, find_embedder
from toolret_beir.models.files import ModelFiles, choose_view, find_model
from toolret_beir.options.evaluating import EvaluateOptions
from toolret_beir.retrieval.rerankers import Reranker
from toolret_beir.retrieval.rerankers.first import FirstReranker
from toolret_beir.retrieval.rerankers.pointwise import pointwise_reranker
from toolret_beir.support.files import portable_name, write_json
from toolret_beir.support.hardware import gpus
from toolret_beir.support.progress import log


@takes(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> EvaluateResult:
    """Score a first stage, and optionally a reranker, on a dataset folder or Hub repo.

    Returns:
        Each metric, from 0 to 1: averaged in three ways, by task, and for each query.

    Raises:
        UsageError: An option is wrong or contradicts another, or the dataset has no such split.
        ToolretError: The dataset, a model or the saved run cannot be used.
    """
    for path in filter(None, (options.out, options.save_run)):
        check_not_a_dataset_file(path)
    dataset = open_dataset(options.directory, options.revision)
    split = dataset.default_split(options.split)
    qrels = dataset.split(split)
    answerable = _answerable(dataset, split)
    query_ids = seeded_sample(answerable, options.sample, options.seed)
    if options.instruction:
        dataset.require_instructions(query_ids)
    # Found now, so that a wrong name does not wait for the first stage.
    reranker = _find_reranker(options)
    protocol, departures = PROTOCOLS[options.protocol], _Departures(options)

    run = _first_stage(options, dataset, query_ids, departures)
    if options.save_run is not None:
        write_run(run, Path(options.save_run), dataset)
    orders = {query_id: run.order(query_id) for query_id in query_ids}
    scores = first_scores = score_queries(qrels, orders, options.ranks)
    ceiling = score_queries(qrels, orders, [options.top_k])[f"recall@{options.top_k}"]
    seed = None if options.sample is None else options.seed
    settings = run.settings | {"top_k": options.top_k, "sample": options.sample, "seed": seed}
    instructed, reranker_name = run.settings.get("instruction"), None
    if reranker is not None:
        orders, settings["reranker"] = _second_stage(options, dataset, orders, reranker, departures)
        scores = score_queries(qrels, orders, options.ranks)
        instructed = instructed or options.instruction
        reranker_name = reranker.name if isinstance(reranker, ModelFiles) else type(reranker).__name__

    groups = QueryGroups.of([dataset.queries[query_id] for query_id in query_ids])
    rounded = {metric: [round(value, 6) for value in values] for metric, values in scores.items()}
    result = EvaluateResult(
        dataset=portable_name(options.directory),
        fingerprint=dataset.fingerprint(),
        split=split,
        queries=len(query_ids),
        without_positive=len(qrels) - len(answerable),
        view=run.settings.get("view"),
        instruction=instructed,
        instruction_fingerprint=dataset.fingerprint(instructions=True) if instructed else None,
        retriever=run.settings["retriever"],
        reranker=reranker_name,
        settings=settings,
        metrics=groups.mean(scores, "queries"),
        task_mean=groups.mean(scores, "tasks"),
        category_mean=groups.mean(scores, "categories"),
        tasks=groups.mean_by_task(scores),
        first_stage_recall=sum(ceiling) / len(ceiling),
        first_stage=groups.mean(first_scores, "queries"),
        per_query=PerQuery(query_ids, groups.tasks, groups.categories, rounded),
        categories=groups.mean_by_category(scores),
        protocol=options.protocol,
        departures=departures.flags,
        average=protocol.average,
        protocol_mean=groups.mean(scores, protocol.average),
    )
    if options.out is not None:
        write_json(Path(options.out), result)
    return result


class _Departures:
    """Applies a protocol's settings, and notes the flags that override them."""

    def __init__(self, options: EvaluateOptions) -> None:
        self._options = options
        self.flags: list[str] = []

    def under_protocol(self, **settings: Any) -> EvaluateOptions:
        settings = {name: value for name, value in settings.items() if value is not None}
        options = self._options.or_else(**settings)
        for name, value in settings.items():
            if getattr(options, name) != value:
                self.note(f"--{options.declared()[name].key}")
        return options

    def note(self, flag: str) -> None:
        if flag not in self.flags:
            self.flags.append(flag)
            log.warning("%s departs from the protocol, so this score may not compare with its figures.", flag)


def _answerable(dataset: Dataset, split: str) -> list[str]:
    qrels = dataset.qrels[split]
    dataset.require_queries(qrels)
    if absent := sum(tool_id not in dataset.tools for grades in qrels.values() for tool_id in positives(grades)):
        log.warning(
            "%s a tool that the corpus lacks, which counts as missed.", counted(absent, "label names|labels name")
        )
    answerable = dataset.answerable(split)
    if not answerable or not dataset.tools:
        raise ToolretError(f"No query of the split {split} has a positive. Choose another --split.")
    return answerable


def _first_stage(options: EvaluateOptions, dataset: Dataset, query_ids: list[str], departures: _Departures) -> Run:
    if options.run is not None:
        run = read_run(Path(options.run), dataset, query_ids)
        if (depth := run.settings.get("depth", options.depth)) < options.depth:
            raise ToolretError(
                f"{options.run} holds only {counted(depth, 'tool')} a query. Lower --top-k and --cutoffs."
            )
        if options.protocol not in (None, run.settings.get("protocol")):
            departures.note("--run")
        return run
    protocol, uses_bm25 = PROTOCOLS[options.protocol], options.hybrid or not options.is_dense
    model = find_embedder(options.retriever, options) if options.is_dense else None
    settings = protocol.embedder_settings(model, options.instruction) if model else {}
    if options.endpoint:
        settings.pop("max_length", None)
    tokenizer = protocol.tokenizer if options.protocol and uses_bm25 else None
    options = departures.under_protocol(view=protocol.view, tokenizer=tokenizer, **settings)
    if options.protocol and not options.endpoint and not gpus():
        options = options.or_else(precision="fp32")  # bf16 moves a score by about 0.2.
    texts = len(dataset.tools) + len(dataset.queries)
    with Embedder(model, options, texts=texts) if model else nullcontext() as embedder:
        run = retrieve(
            dataset,
            [protocol.first_stage_query(dataset.queries[query_id], options.instruction) for query_id in query_ids],
            options.depth,
            embedder=embedder,
            tokenizer=options.tokenizer if uses_bm25 else None,
            view=options.view,
            instruction=options.instruction,
        )
    run.settings["protocol"] = options.protocol
    return run


def _find_reranker(options: EvaluateOptions) -> ModelFiles | Reranker | None:
    if isinstance(options.reranker, str | os.PathLike):
        return find_model(options.reranker, options.trust_remote_code)
    return options.reranker


def _second_stage(
    options: EvaluateOptions,
    dataset: Dataset,
    orders: dict[str, list[str]],
    reranker: ModelFiles | Reranker,
    departures: _Departures,
) -> tuple[dict[str, list[str]], dict[str, Any]]:
    """The new order of each query's tools, and the settings to record."""
    files = reranker if isinstance(reranker, ModelFiles) else None
    protocol = PROTOCOLS[options.protocol]
    length = protocol.reranker_length(files) if files and not options.endpoint else None
    options = departures.under_protocol(view=protocol.view, reranker_view=protocol.view, max_length=length)
    view = choose_view(options.reranker_view or options.view, files, "raw")
    settings: dict[str, Any] = {"view": view, "instruction": options.instruction, "fuse": options.fuse}
    if isinstance(reranker, ModelFiles):
        settings |= {"kind": options.reranker_kind, "model": reranker.record(), "max_length": options.max_length}
        if options.reranker_kind == "first":
            reranker = FirstReranker(reranker, options.prompt)
        else:
            reranker = pointwise_reranker(reranker, options.max_length)
    queries = {query_id: protocol.reranker_query(dataset.queries[query_id], options.instruction) for query_id in orders}
    return rerank(orders, reranker, queries, dataset.renderer(view), options.top_k, options.fuse), settings
