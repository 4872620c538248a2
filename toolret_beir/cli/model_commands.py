"""The commands that run or score models. Each passes its arguments to the function of its name."""

from typing import Annotated

from typer import Argument, BadParameter, Option

import toolret_beir
from toolret_beir.cli import options, reports
from toolret_beir.cli.running import call
from toolret_beir.models.embedding import DEFAULT_MODEL
from toolret_beir.steps.comparing import TABLE_FORMATS

CompactView = Annotated[str | None, Option(help="raw, repr or compact. Default: the model's own, or compact.")]


def mine_negatives(
    directory: options.Directory,
    model: Annotated[str, Option(help="A sentence-transformers model: a Hub name or a folder.")] = DEFAULT_MODEL,
    num_negatives: Annotated[int, Option(help="How many negatives a query gets.")] = 10,
    split: Annotated[list[str] | None, Option(help="Mine only this split. Repeatable. Default: all.")] = None,
    set: Annotated[str, Option(help="The name to store the negatives under.")] = "mined",
    view: CompactView = None,
    cache_dir: options.CacheDir = None,
    candidates: Annotated[str, Option(help="dense, bm25 or hybrid.")] = "dense",
    tokenizer: options.Tokenizer = "default",
    min_rank: Annotated[int, Option(help="The first rank to take from, counting from 1.")] = 1,
    max_rank: Annotated[int | None, Option(help="The last rank to take from. Default: as deep as needed.")] = None,
    margin: Annotated[float | None, Option(help="Stay this far below the lowest positive's score.")] = None,
    relative_margin: Annotated[
        float | None, Option(help="The same, as a fraction of that score, such as 0.05.")
    ] = None,
    min_score: Annotated[float | None, Option(help="Take nothing that scores lower.")] = None,
    max_score: Annotated[float | None, Option(help="Take nothing that scores higher.")] = None,
    sampling: Annotated[str, Option(help="top, or random among the best eligible candidates.")] = "top",
    seed: options.Seed = 0,
    twins: Annotated[bool, Option(help="Reject rewordings of a positive or of a chosen negative.")] = True,
    cross_encoder: Annotated[
        str | None, Option(help="Score with this model, and reject what it prefers to the best positive.")
    ] = None,
    max_teacher_score: Annotated[float | None, Option(help="Reject above this cross-encoder logit instead.")] = None,
    instruction: options.Instruction = False,
    query_prompt: options.QueryPrompt = None,
    document_prompt: options.DocumentPrompt = None,
    max_length: options.MaxLength = None,
    trust_remote_code: options.TrustRemoteCode = False,
    backend: options.Backend = "auto",
    scheduler: options.Scheduler = None,
    as_json: options.AsJson = False,
) -> None:
    """Find hard negatives for each query."""
    call(toolret_beir.mine_negatives, reports.mined, locals())


def evaluate(
    directory: Annotated[str, Argument(metavar="DIR", help="A dataset folder, or USER/NAME on the Hub.")],
    split: Annotated[str | None, Option(help="Default: test, or the only split.")] = None,
    retriever: Annotated[str, Option(help="bm25, or a sentence-transformers model.")] = "bm25",
    hybrid: Annotated[bool, Option("--hybrid", help="Fuse the model's ranking with BM25's.")] = False,
    reranker: Annotated[str | None, Option(help="A model that reorders the top of each list.")] = None,
    reranker_kind: Annotated[
        str, Option(help="cross-encoder, or first for a listwise language model.")
    ] = "cross-encoder",
    reranker_view: Annotated[str | None, Option(help="A view for the reranker alone.")] = None,
    prompt: Annotated[str | None, Option(metavar="FILE", help="The prompt for --reranker-kind first.")] = None,
    top_k: Annotated[int, Option(help="How many tools the reranker sees.")] = 100,
    fuse: Annotated[bool, Option("--fuse", help="Fuse the reranker's order with the first stage's.")] = False,
    view: Annotated[str | None, Option(help="raw, repr or compact. Default: each model's own, or raw.")] = None,
    instruction: options.Instruction = False,
    tokenizer: options.Tokenizer = "default",
    cutoffs: Annotated[str, Option(help="The ranks at which to score.")] = "1,5,10",
    sample: Annotated[int | None, Option(metavar="N", help="Score N queries, chosen by --seed.")] = None,
    seed: options.Seed = 0,
    run: Annotated[str | None, Option("--run", metavar="FILE", help="Use this TREC run as the first stage.")] = None,
    save_run: Annotated[str | None, Option(metavar="FILE", help="Save the first stage as a TREC run.")] = None,
    out: Annotated[str | None, Option(metavar="FILE", help="Save the result, for compare.")] = None,
    revision: Annotated[str | None, Option(help="The Hub repo's branch, tag or commit.")] = None,
    cache_dir: options.CacheDir = None,
    query_prompt: options.QueryPrompt = None,
    document_prompt: options.DocumentPrompt = None,
    max_length: options.MaxLength = None,
    trust_remote_code: options.TrustRemoteCode = False,
    backend: options.Backend = "auto",
    scheduler: options.Scheduler = None,
    as_json: options.AsJson = False,
) -> None:
    """Score a retriever, with or without a reranker."""
    call(toolret_beir.evaluate, reports.evaluated, locals())


def compare(
    results: Annotated[list[str], Argument(metavar="RESULT...", help="Files from evaluate --out.")],
    metric: Annotated[str, Option(help="The metric to rank by.")] = "ndcg@10",
    average: Annotated[str, Option(help="Rank and test by the mean over queries, tasks or categories.")] = "queries",
    format: Annotated[str, Option(help="table, markdown or csv.")] = "table",
    as_json: options.AsJson = False,
) -> None:
    """Rank saved results, with a paired significance test."""
    if format not in TABLE_FORMATS:
        raise BadParameter(f"choose one of: {', '.join(TABLE_FORMATS)}.", param_hint="--format")
    arguments = {"results": results, "metric": metric, "average": average, "as_json": as_json}
    call(toolret_beir.compare, lambda result: reports.compared(result, format), arguments)


def instruct(
    directory: options.Directory,
    model: Annotated[str, Option(help="The model's name at --endpoint; or else a local chat model.")],
    endpoint: Annotated[str | None, Option(metavar="URL", help="An OpenAI-compatible server's base URL.")] = None,
    for_tools: Annotated[int | None, Option(metavar="N", help="Write N queries for each tool that has none.")] = None,
    split: Annotated[list[str] | None, Option(help="Only this split's queries. Repeatable. Default: all.")] = None,
    prompt: Annotated[str | None, Option(metavar="FILE", help="A TOML file with the prompt and its examples.")] = None,
    limit: Annotated[int | None, Option(help="Stop after this many queries, or tools.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the size of the job and one prompt; send nothing.")
    ] = False,
    concurrency: Annotated[int, Option(help="Requests at once, to an endpoint.")] = 8,
    max_tokens: Annotated[int, Option(help="The longest reply.")] = 200,
    api_key_env: Annotated[
        str, Option(metavar="NAME", help="The environment variable with the key.")
    ] = "OPENAI_API_KEY",
    cache_dir: options.CacheDir = None,
    trust_remote_code: options.TrustRemoteCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Have a language model write instructions for queries, or queries for tools."""
    call(toolret_beir.instruct, reports.instructed, locals())


def train(
    directory: options.Directory,
    out: Annotated[str, Option(metavar="MODEL_DIR", help="Where to save the model.")],
    kind: Annotated[str, Option(help="embedder or reranker.")] = "embedder",
    model: Annotated[str | None, Option(help="The model to start from. Default: a MiniLM of that kind.")] = None,
    split: Annotated[str, Option(help="The split to learn from.")] = "train",
    dev_split: Annotated[str | None, Option(help="The split to score before and after. Default: dev.")] = None,
    dev_sample: Annotated[int, Option(help="The most dev queries to score.")] = 1000,
    set: options.Set = None,
    view: CompactView = None,
    instruction: options.Instruction = False,
    num_negatives: Annotated[
        int | None, Option(help="For each query in a step. Default: 2; for a reranker, 10.")
    ] = None,
    epochs: Annotated[int, Option(help="Passes over the queries.")] = 1,
    batch_size: Annotated[int | None, Option(help="Queries in a step. Default: 32; for a reranker, 4.")] = None,
    learning_rate: Annotated[float | None, Option(help="Default: 1e-4; for a reranker, 2e-5.")] = None,
    max_length: options.MaxLength = None,
    limit: Annotated[int | None, Option(metavar="N", help="Learn from N queries, chosen by --seed.")] = None,
    seed: options.Seed = 0,
    trust_remote_code: options.TrustRemoteCode = False,
    cache_dir: options.CacheDir = None,
    as_json: options.AsJson = False,
) -> None:
    """Fine-tune an embedder or a reranker on a mined dataset."""
    call(toolret_beir.train, reports.trained, locals())
