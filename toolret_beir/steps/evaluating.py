"""The `evaluate` function."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from toolret_beir.converters.opening import open_dataset
from toolret_beir.core.errors import ToolretError, UsageError, check_at_least, check_choice
from toolret_beir.core.records import positives, seeded_sample
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.storage import check_not_a_dataset_file
from toolret_beir.dataset.views import VIEWS
from toolret_beir.evaluation.first_stage import retrieve
from toolret_beir.evaluation.metrics import score_queries, task_and_category, weighted, weights
from toolret_beir.evaluation.reranking import rerank
from toolret_beir.evaluation.result import EvaluateResult, PerQuery
from toolret_beir.evaluation.runs import read_run, write_run
from toolret_beir.models.embedding.embedder import Embedder, check_embedding_options
from toolret_beir.models.files import ModelFiles, choose_view, find_model
from toolret_beir.retrieval.lexical import Tokenizer, check_tokenizer
from toolret_beir.retrieval.rerankers import Reranker
from toolret_beir.retrieval.rerankers.cross_encoder import CrossEncoderReranker
from toolret_beir.retrieval.rerankers.first import FirstReranker
from toolret_beir.support.files import StrPath, portable_name, write_json
from toolret_beir.support.progress import log

RERANKER_KINDS = ("cross-encoder", "first")


def evaluate(
    directory: StrPath,
    *,
    split: str | None = None,
    retriever: StrPath = "bm25",
    hybrid: bool = False,
    reranker: StrPath | Reranker | None = None,
    reranker_kind: str = "cross-encoder",
    reranker_view: str | None = None,
    prompt: StrPath | None = None,
    top_k: int = 100,
    fuse: bool = False,
    view: str | None = None,
    instruction: bool = False,
    tokenizer: Tokenizer = "default",
    cutoffs: str | Sequence[int] = "1,5,10",
    sample: int | None = None,
    seed: int = 0,
    run: StrPath | None = None,
    save_run: StrPath | None = None,
    out: StrPath | None = None,
    revision: str | None = None,
    cache_dir: StrPath | None = None,
    query_prompt: str | None = None,
    document_prompt: str | None = None,
    max_length: int | None = None,
    trust_remote_code: bool = False,
    backend: str = "auto",
    scheduler: str | None = None,
) -> EvaluateResult:
    """Score a first stage, and optionally a reranker, on a dataset folder or Hub repo.

    `split` defaults to `test`, or to the only split. `tokenizer` may be any function from text to words, and
    `reranker` any object with the method of `Reranker`.
    """
    depths = _check_options(locals())
    dataset = open_dataset(directory, revision)
    split = dataset.default_split(split)
    qrels = dataset.split(split)
    answerable = _answerable(dataset, split)
    queries = [dataset.queries[query_id] for query_id in seeded_sample(answerable, sample, seed)]
    query_ids = [query.id for query in queries]
    if instruction:
        dataset.require_instructions(query_ids)
    # Found now, so that a wrong name does not wait for the first stage.
    second = find_model(reranker, trust_remote_code) if isinstance(reranker, str | os.PathLike) else reranker

    if run is not None:
        first = read_run(Path(run), dataset, query_ids)
        if first.settings.get("depth", 2**62) < max(top_k, *depths):
            raise ToolretError(
                f"{run} holds only {first.settings['depth']} tools a query. Lower --top-k and --cutoffs."
            )
    else:
        options: dict[str, Any] = {"query_prompt": query_prompt, "document_prompt": document_prompt}
        options |= {"cache_dir": cache_dir, "max_length": max_length, "backend": backend, "scheduler": scheduler}
        dense = (
            nullcontext()
            if retriever == "bm25"
            else Embedder(retriever, trust_remote_code=trust_remote_code, **options)
        )
        with dense as embedder:
            lexical = tokenizer if hybrid or embedder is None else None
            first = retrieve(
                dataset,
                queries,
                max(top_k, *depths),
                embedder=embedder,
                tokenizer=lexical,
                view=view,
                instruction=instruction,
            )
    if save_run is not None:
        write_run(first, Path(save_run), dataset)

    orders = {query_id: first.order(query_id) for query_id in query_ids}
    columns = before = score_queries(qrels, orders, depths)
    ceiling = score_queries(qrels, orders, [top_k])[f"recall@{top_k}"]
    settings: dict[str, Any] = first.settings | {
        "top_k": top_k,
        "sample": sample,
        "seed": None if sample is None else seed,
    }
    instructed, reranker_name = first.settings.get("instruction"), None
    if second is not None:
        files = second if isinstance(second, ModelFiles) else None
        second_view = choose_view(reranker_view or view, files, "raw")
        orders = rerank(
            orders,
            _load_reranker(second, reranker_kind, prompt),
            lambda query_id: dataset.queries[query_id].model_input(instruction),
            dataset.renderer(second_view),
            top_k,
            fuse,
        )
        columns = score_queries(qrels, orders, depths)
        instructed, reranker_name = instructed or instruction, files.name if files else type(second).__name__
        settings["reranker"] = {"view": second_view, "instruction": instruction, "fuse": fuse}
        settings["reranker"] |= {"kind": reranker_kind, "model": files.record()} if files else {}

    tasks, categories = map(list, zip(*map(task_and_category, queries), strict=True))
    evenly = weights(tasks, categories, "queries")
    result = EvaluateResult(
        dataset=portable_name(directory),
        fingerprint=dataset.fingerprint(),
        split=split,
        queries=len(queries),
        without_positive=len(qrels) - len(answerable),
        view=first.settings.get("view"),
        instruction=instructed,
        instruction_fingerprint=dataset.fingerprint(instructions=True) if instructed else None,
        retriever=first.settings["retriever"],
        reranker=reranker_name,
        settings=settings,
        metrics=weighted(columns, evenly),
        task_mean=weighted(columns, weights(tasks, categories, "tasks")),
        category_mean=weighted(columns, weights(tasks, categories, "categories")),
        tasks={task: weighted(columns, _within(task, tasks)) for task in sorted(set(tasks))},
        first_stage_recall=sum(ceiling) / len(ceiling),
        first_stage=weighted(before, evenly),
        per_query=PerQuery(
            query_ids, tasks, categories, {name: [round(v, 6) for v in values] for name, values in columns.items()}
        ),
    )
    if out is not None:
        write_json(Path(out), result)
    return result


def _check_options(options: dict[str, Any]) -> list[int]:
    """Refuse a wrong call before anything loads. Returns the cutoffs."""
    check_choice("--reranker-kind", options["reranker_kind"], RERANKER_KINDS)
    check_choice("--view", options["view"] or "raw", VIEWS)
    check_choice("--reranker-view", options["reranker_view"] or "raw", VIEWS)
    check_at_least("--top-k", options["top_k"], 1)
    check_at_least("--sample", options["sample"], 1)
    for path in filter(None, (options["out"], options["save_run"])):
        check_not_a_dataset_file(path)
    check_tokenizer(options["tokenizer"])
    check_embedding_options(options["max_length"], options["backend"])
    reranker, dense, listwise = options["reranker"], options["retriever"] != "bm25", options["reranker_kind"] == "first"
    mistakes = {
        "--hybrid fuses BM25 with a dense model. Name one with --retriever.": options["hybrid"] and not dense,
        "--run stands in for the first stage. Leave out --retriever.": options["run"] and dense,
        "--tokenizer is for BM25. Add --hybrid, or leave it out.": dense
        and not options["hybrid"]
        and options["tokenizer"] != "default",
        "--fuse, --reranker-kind and --reranker-view need --reranker.": reranker is None
        and (options["fuse"] or listwise or options["reranker_view"]),
        "With --run, only a --reranker reads --view or --instruction.": options["run"]
        and reranker is None
        and (options["view"] or options["instruction"]),
        "--tokenizer does not apply to a saved --run.": options["run"] and options["tokenizer"] != "default",
        "--prompt is for --reranker-kind first.": options["prompt"] and not listwise,
        "A reranker is a model's name, or an object with a method score(query, documents).": not (
            reranker is None or isinstance(reranker, str | os.PathLike) or hasattr(reranker, "score")
        ),
    }
    for message, made in mistakes.items():
        if made:
            raise UsageError(message)
    given = options["cutoffs"].split(",") if isinstance(options["cutoffs"], str) else options["cutoffs"]
    if not given or not all(str(cutoff).strip().isdecimal() and int(cutoff) > 0 for cutoff in given):
        raise UsageError(f"--cutoffs takes whole numbers above 0, such as 1,5,10, not {options['cutoffs']!r}.")
    return sorted(set(map(int, given)))


def _answerable(dataset: Dataset, split: str) -> list[str]:
    qrels = dataset.qrels[split]
    dataset.require_queries(qrels)
    if absent := sum(tool_id not in dataset.tools for grades in qrels.values() for tool_id in positives(grades)):
        log.warning("%d labels name a tool that the corpus lacks. They count as missed.", absent)
    answerable = [query_id for query_id, grades in qrels.items() if positives(grades)]
    if not answerable or not dataset.tools:
        raise ToolretError(f"No query of the split {split} has a positive. Choose another --split.")
    return answerable


def _load_reranker(reranker: ModelFiles | Reranker, kind: str, prompt: StrPath | None) -> Reranker:
    if not isinstance(reranker, ModelFiles):
        return reranker
    return (
        FirstReranker(reranker, Path(prompt) if prompt else None) if kind == "first" else CrossEncoderReranker(reranker)
    )


def _within(task: str, tasks: list[str]) -> list[float]:
    share = 1 / tasks.count(task)
    return [share * (other == task) for other in tasks]
