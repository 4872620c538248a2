"""The `evaluate` function."""

from dataclasses import replace
from pathlib import Path

from toolret_beir.converters.opening import open_dataset
from toolret_beir.core.errors import ToolretError
from toolret_beir.core.options import takes
from toolret_beir.core.records import positives, seeded_sample
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.storage import check_output_file
from toolret_beir.evaluation.metrics import QueryGroups, score_queries
from toolret_beir.evaluation.result import EvaluateResult, PerQuery
from toolret_beir.evaluation.runs import Run, read_run, write_run
from toolret_beir.options.evaluating import EvaluateOptions
from toolret_beir.steps.evaluating.mistakes import write_mistakes
from toolret_beir.steps.stages import Stages
from toolret_beir.support.files import portable_name, write_json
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
    for path in filter(None, (options.out, options.save_run, options.html)):
        check_output_file(path)
    dataset = open_dataset(options.directory, options.revision)
    split = dataset.default_split(options.split)
    qrels = dataset.split(split)
    answerable = _answerable(dataset, split)
    query_ids = seeded_sample(answerable, options.sample, options.seed)
    if options.instruction:
        dataset.require_instructions(query_ids)
    stages = Stages(options, dataset, protocol=options.protocol, instruction=options.instruction, to_score=qrels)
    _note_shortcuts(options, stages)
    run = _searched(options, stages, query_ids) if options.run is None else _saved(options, stages, query_ids)
    if options.save_run is not None:
        write_run(run, Path(options.save_run), dataset)
    found = {query_id: run.found(query_id) for query_id in query_ids}
    scores = first_scores = score_queries(qrels, found, options.ranks)
    ceiling = score_queries(qrels, found, [options.top_k])[f"recall@{options.top_k}"]
    seed = None if options.sample is None else options.seed
    settings = run.settings | {"top_k": options.top_k, "sample": options.sample, "seed": seed}
    instructed, reranker_name = run.settings.get("instruction"), None
    if second := stages.second():
        found, settings["reranker"] = second.run(run, stages.reranker_queries(query_ids)), second.settings
        scores = score_queries(qrels, found, options.ranks)
        instructed = instructed or options.instruction
        reranker_name = stages.reranker_name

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
        departures=stages.departures,
        average=stages.protocol.average,
        protocol_mean=groups.mean(scores, stages.protocol.average),
    )
    if options.out is not None:
        write_json(Path(options.out), result)
    if options.html is not None:
        write_mistakes(Path(options.html), options, result, dataset, found)
        return replace(result, html=str(options.html))
    return result


def _note_shortcuts(options: EvaluateOptions, stages: Stages) -> None:
    if options.protocol and options.sample is not None:
        stages.depart("--sample")
    if options.protocol and options.reranker is not None:
        stages.under_protocol(top_k=100)


def _searched(options: EvaluateOptions, stages: Stages, query_ids: list[str]) -> Run:
    with stages.first() as stage:
        run = stage.run(stages.first_stage_queries(query_ids), options.depth, options.instruction)
    run.settings["protocol"] = options.protocol
    return run


def _saved(options: EvaluateOptions, stages: Stages, query_ids: list[str]) -> Run:
    run = read_run(Path(str(options.run)), stages.dataset, query_ids)
    if (depth := run.settings.get("depth", options.depth)) < options.depth:
        raise ToolretError(f"{options.run} holds only {counted(depth, 'tool')} a query. Lower --top-k and --cutoffs.")
    if options.protocol not in (None, run.settings.get("protocol")):
        stages.depart("--run")
    return run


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
