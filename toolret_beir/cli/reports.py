"""How each command's result reads in a terminal."""

from collections import Counter
from functools import singledispatch
from pathlib import Path

from toolret_beir.cli.terminal import counts, say, table
from toolret_beir.core.private_text import NOT_FOUND
from toolret_beir.core.wording import clipped, counted
from toolret_beir.dataset.compact import tool_description
from toolret_beir.dataset.earlier import Growth
from toolret_beir.dataset.privacy import in_words
from toolret_beir.dataset.storage import DROPPED
from toolret_beir.evaluation.result import EvaluateResult
from toolret_beir.evaluation.significance import caution
from toolret_beir.inspection.result import InspectResult
from toolret_beir.inspection.samples import Sample
from toolret_beir.steps.building import BuildResult
from toolret_beir.steps.caching import CacheResult
from toolret_beir.steps.comparing import CompareResult
from toolret_beir.steps.converting import MASKED_VALUES, ConvertResult
from toolret_beir.steps.exporting import ExportResult
from toolret_beir.steps.instructing import InstructResult
from toolret_beir.steps.mining import MineResult
from toolret_beir.steps.pushing import PushResult
from toolret_beir.steps.searching import SearchResult
from toolret_beir.training.result import TrainResult


@singledispatch
def show(result: object) -> None:
    raise NotImplementedError(type(result))


@show.register
def _converted(result: ConvertResult) -> None:
    table(
        ["Source", "Format", "Rows read", "Used", "Dropped", "Reasons"],
        [[s.name, s.format, s.rows_read, s.rows_used, s.rows_dropped, counts(s.drop_reasons)] for s in result.sources],
    )
    splits = f" ({counts(result.splits)})" if result.splits else ""
    tools, labels = counted(result.tools, "tool"), counted(result.labels, "label")
    say(f"Wrote {counted(result.queries, 'query')}{splits}, {tools} and {labels} to {result.out}.")
    if result.growth:
        _grown(result.growth)
    if result.excluded:
        say(f"Excluded {counted(result.excluded, 'query')} with a copy or near copy in --exclude.")
    if result.masked is not None:
        say(f"Masked {in_words(result.masked) or 'nothing'}. {NOT_FOUND}")
    if changes := {change: count for change, count in result.changes.items() if change != MASKED_VALUES}:
        say(f"Changed from the sources: {counts(changes)}.")
    if turns := sum(source.faulty_turns for source in result.sources):
        reasons = counts(sum((Counter(source.fault_reasons) for source in result.sources), Counter[str]()))
        say(f"Dropped {counted(turns, 'bad turn or call|bad turns or calls')} of rows that were used: {reasons}.")
    if turns or any(source.rows_dropped for source in result.sources):
        say(f"{Path(result.out, DROPPED)} gives the reason for each drop.")
    if not result.queries:
        say("These sources hold tools alone. To write queries for them, see: toolret-beir instruct --help")


def _grown(growth: Growth) -> None:
    def listed(queries: dict[str, int], tools: int) -> str:
        splits = f" ({counts(queries)})" if queries else ""
        return f"{counted(sum(queries.values()), 'query')}{splits} and {counted(tools, 'tool')}"

    added, removed = listed(growth.added, growth.added_tools), listed(growth.removed, growth.removed_tools)
    say(f"Since the last conversion: added {added}, removed {removed}.")
    moved = f" Moved: {counts(growth.moved)}." if growth.moved else ""
    say(f"{counted(growth.kept, 'query kept its split|queries kept their splits')}.{moved}")


@show.register
def _mined(result: MineResult) -> None:
    if result.dry_run and (judge := result.judge):
        calls, words = counted(judge.requests, "call"), counted(judge.prompt_words, "word")
        say(f"Dry run: {judge.model} would decide {counted(judge.doubtful, 'doubtful candidate')}.")
        say(f"That takes {calls} of about {words} in all. Verdicts already cached: {judge.cached:,}.")
        return
    spreads = [
        [name, *(f"{value:.3f}" for value in spread.values())] for name, spread in result.scores.items() if spread
    ]
    table(["Scores", *result.scores["positives"]], spreads)
    folder = Path(result.directory, "negatives", result.set)
    say(f"Mined {counted(result.negatives, 'negative')} for {counted(result.queries, 'query')} into {folder}.")
    rejected = counts({rule: count for rule, count in result.rejected.items() if count})
    say(f"Examined {counted(result.examined, 'candidate')}. Rejected: {rejected or 'none'}.")
    if result.max_risk is None:
        say("The false-negative filter was off.")
    else:
        reviewers = f"The filter, at --max-risk {result.max_risk:g},{' and the judge' if result.judge else ''}"
        say(f"{reviewers} set aside {_suspects(result)}.")
    if judge := result.judge:
        decided = counted(judge.doubtful - judge.undecided, "doubtful candidate")
        say(f"{judge.model} decided {decided} ({judge.cached:,} cached), and said yes to {judge.serving:,}.")
    say(f"Embedded {counted(result.embedded, 'text')}; {result.cached:,} came from the cache.")
    if result.short:
        say(f"{counted(len(result.short), 'query')} fell short; --json lists them.")
    if result.without_positive:
        say(f"{counted(result.without_positive, 'query has|queries have')} no positive, and got no negatives.")


def _suspects(result: MineResult | InspectResult) -> str:
    likely = f" ({result.likely_suspects:,} likely)" if result.suspects else ""
    return f"{counted(result.suspects, 'suspect')}{likely} that may be missing labels"


@show.register
def _exported(result: ExportResult) -> None:
    rows, queries = counted(result.rows, f"{result.format} row"), counted(result.queries, f"{result.split} query")
    say(f"Wrote {rows} for {queries} to {result.out}.")


@show.register
def _pushed(result: PushResult) -> None:
    table(["Config", "Rows"], [[config, counts(rows)] for config, rows in result.configs.items()])
    size = f"{len(result.files)} files ({_megabytes(result.bytes)} MB)"
    if result.dry_run:
        say(f"Dry run: {size} would go to {result.repo}.")
    else:
        unchanged = f"{result.url} already holds this data; no commit was made"
        say(f"Pushed {size} to {result.url}" if result.changed else unchanged)
        say(f"Commit {result.commit} on {result.revision}.")
    if result.keys_found:
        say(f"Key-shaped strings, handled as --keys said: {result.keys_found:,}.")
    if result.stage_dir:
        say(f"The files are in {result.stage_dir}.")


@show.register
def _built(result: BuildResult) -> None:
    for step in filter(None, (result.convert, result.instruct, result.mine_negatives, result.export, result.push)):
        show(step)
    if result.example:
        _sample(result.example, most=10)


def _sample(sample: Sample, most: int) -> None:
    say(f"\nQuery ({sample.split}): {clipped(sample.text, 300)}")
    for kind, tools in (("tool", sample.positives), ("negative", sample.negatives[:most])):
        for tool in tools:
            say(f"  {kind:<8} {'' if tool.score is None else f'{tool.score:.3f}  '}{clipped(tool.text)}")
    for suspect in sample.suspects[:most]:
        say(f"  suspect  {suspect.score:.3f}  {clipped(f'({suspect.note}) {suspect.text}')}")


@show.register
def _inspected(result: InspectResult) -> None:
    sizes = counted(result.queries, "query"), counted(result.tools, "tool"), counted(result.labels, "label")
    say(f"{result.directory}: {', '.join(sizes)}.")
    say(f"Splits: {counts(result.splits) or 'none'}.")
    for name, splits in result.negatives.items():
        say(f"Negatives {name!r}: {counts(splits)}.")
    if result.suspects:
        say(f"The set that is shown has {_suspects(result)}.")
    if result.sources:
        rows = [
            [name, *found.values(), counts(result.drop_reasons.get(name, {}))] for name, found in result.sources.items()
        ]
        table(["Source", *next(iter(result.sources.values())), "Dropped rows"], rows)
    for sample in result.samples:
        _sample(sample, most=3)
    say()
    if shared := result.against:
        say(f"Queries also in {shared.dataset}: {shared.exact_queries:,} exact, {shared.near_queries:,} near.")
        say(f"Tools also in it: {shared.tools:,}. Queries with such a tool: {shared.queries_with_shared_tool:,}.")
    for level, findings in (("warning", result.warnings), ("error", result.errors)):
        for finding in findings:
            say(f"{level}: {result.describe(finding)}")
    if result.private_text:
        say(f"`convert --mask` replaces private text, and --json lists every row. {NOT_FOUND}")
    if result.html:
        say(f"Wrote {result.html}.")
    repair = f"For repaired ids and labels, run: toolret-beir convert {result.directory} --out NEW_DIR"
    only_negatives = all(finding.check.endswith("negatives") for finding in result.errors)
    say("No errors." if result.ok else f"The folder is broken. {'Run mine-negatives.' if only_negatives else repair}")


@show.register
def _evaluated(result: EvaluateResult) -> None:
    instruction = {True: ", with instructions", False: ", no instructions", None: ""}[result.instruction]
    view = f", {result.view} view" if result.view else ""
    queries = counted(result.queries, "query")
    say(f"{result.system} on {result.dataset} ({result.split}, {queries}{view}{instruction})")
    columns = {"Over queries": result.metrics, "Over tasks": result.task_mean, "Over categories": result.category_mean}
    if result.reranker:
        columns["First stage, over queries"] = result.first_stage
    rows = [[metric, *(_percent(means[metric]) for means in columns.values())] for metric in result.metrics]
    table(["Metric", *columns], rows)
    deepest = [metric for metric in result.metrics if metric.startswith(("ndcg", "recall", "completeness"))][-3:]
    if len(result.tasks) > 1:
        rows = [[task, *(_percent(means[metric]) for metric in deepest)] for task, means in result.tasks.items()]
        table(["Task", *deepest], rows)
    if len(result.categories) > 1:
        rows = [[name, *(_percent(means[metric]) for metric in deepest)] for name, means in result.categories.items()]
        table(["Category", *deepest], rows)
    if result.protocol:
        but_for = f", but for {', '.join(result.departures)}" if result.departures else ""
        score = f"{deepest[0]} {_percent(result.protocol_mean[deepest[0]])}"
        say(f"By the {result.protocol} protocol{but_for}: {score}, the mean over {result.average}.")
    if (weight := result.settings.get("bm25_weight")) is not None:
        say(f"BM25's share of the hybrid score, --bm25-weight: {weight:g}")
    if (weight := result.settings.get("reranker", {}).get("weight")) is not None:
        say(f"The reranker's share of the fused score, --reranker-weight: {weight:g}")
    say(f"First-stage recall@{result.settings['top_k']}, a reranker's ceiling: {_percent(result.first_stage_recall)}")
    if note := caution(deepest[0], result.metrics[deepest[0]], result.queries):
        say(note)
    if result.model_written:
        say(f"{counted(result.model_written, 'query is|queries are')} model-written, and easier than real ones.")
    if result.without_positive:
        say(f"{counted(result.without_positive, 'query has|queries have')} no positive, and cannot be scored.")
    if result.html:
        say(f"Wrote {result.html}.")


@show.register
def _compared(result: CompareResult) -> None:
    header, *rows = result.cells()
    say(f"{result.dataset} ({result.split}), ranked by {result.metric} over {result.average}")
    table(header, rows)
    if note := caution(f"the best {result.metric}", result.rows[0].queries, result.queries):
        say(note)


@show.register
def _instructed(result: InstructResult) -> None:
    missing = counted(result.wanted, "missing query" if result.kind == "queries" else "missing instruction")
    if not result.dry_run:
        say(f"{result.model} wrote {result.written:,} of {missing}.")
        say(f"Requests: {result.requests:,}. From the cache: {result.cached:,}. Failed: {len(result.failed):,}.")
        return
    for message in result.example_prompt:
        say(f"[{message['role']}] {message['content']}\n")
    say(f"Dry run: {result.model} would write {result.planned:,} of {missing}.")
    say(f"The prompts hold about {counted(result.prompt_words, 'word')}. Replies already cached: {result.cached:,}.")


@show.register
def _trained(result: TrainResult) -> None:
    steps, queries = counted(result.steps, "step"), counted(result.queries, "query")
    say(f"Trained {result.model} for {steps} on {queries}, in the {result.view} view.")
    if result.dev_trained is not None:
        before = "none" if result.dev_before is None else _percent(result.dev_before)
        scored = counted(result.dev_queries, "query")
        say(f"Dev nDCG@10: {before} before, {_percent(result.dev_trained)} after, on {scored}.")
        if note := caution("the score after", result.dev_trained, result.dev_queries):
            say(note)
    if result.kept_previous:
        theirs = f"{result.out} holds a model that scores {_percent(result.dev_after or 0)}"
        say(f"{theirs}, and this run did not improve on it, so it stays. To override, rerun with --no-keep-best.")
        return
    if result.kept_base:
        say("Training lowered the score, so the starting weights are kept. To override, rerun with --no-keep-best.")
    say(f"Saved to {result.out}.")


@show.register
def _searched(result: SearchResult) -> None:
    if not result.matches:
        say("No tool shares a word with the request. To search by meaning, add --retriever all-MiniLM-L6-v2.")
        if not result.settings["view"].startswith("compact"):
            say("To read a name such as get_forecast as words, add --view compact.")
        return
    rows = []
    for rank, match in enumerate(result.matches, 1):
        description = tool_description(match.tool) if isinstance(match.tool, dict) else str(match.tool)
        name = " / ".join(filter(None, (match.server, match.name or match.id)))
        rows.append([rank, f"{match.score:.3f}", clipped(name, 60), clipped(description, 80)])
    table(["Rank", "Score", "Tool", "Description"], rows)


@show.register
def _cached(result: CacheResult) -> None:
    if result.models:
        rows = [[m.name, _megabytes(m.vector_bytes), _megabytes(m.converted_bytes), m.last_used] for m in result.models]
        table(["Model", "Vectors, MB", "Converted model, MB", "Last used"], rows)
    if result.pruned:
        say(f"Freed {_megabytes(result.freed_bytes)} MB.")
    replies = f", with {_megabytes(result.reply_bytes)} MB of language models' replies" if result.reply_bytes else ""
    say(f"{result.directory} holds {_megabytes(result.bytes)} MB{replies}.")
    if result.models and not result.pruned:
        say("To remove what is listed, add --prune. It is made again when needed.")


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f}"


def _percent(score: float) -> str:
    return f"{100 * score:.2f}"
