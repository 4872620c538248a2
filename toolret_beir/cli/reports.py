"""How each command's result reads in a terminal."""

from pathlib import Path

from toolret_beir.cli.terminal import clipped, counts, say, table
from toolret_beir.dataset.storage import DROPPED
from toolret_beir.evaluation.result import EvaluateResult
from toolret_beir.inspection.result import InspectResult
from toolret_beir.inspection.samples import Sample
from toolret_beir.steps.building import BuildResult
from toolret_beir.steps.comparing import CompareResult
from toolret_beir.steps.converting import ConvertResult
from toolret_beir.steps.exporting import ExportResult
from toolret_beir.steps.instructing import InstructResult
from toolret_beir.steps.mining import MineResult
from toolret_beir.steps.pushing import PushResult
from toolret_beir.steps.training import TrainResult


def converted(result: ConvertResult) -> None:
    table(
        ["Source", "Format", "Rows read", "Used", "Dropped", "Reasons"],
        [[s.name, s.format, s.rows_read, s.rows_used, s.rows_dropped, counts(s.drop_reasons)] for s in result.sources],
    )
    splits = f" ({counts(result.splits)})" if result.splits else ""
    say(
        f"Wrote {result.queries:,} queries{splits}, {result.tools:,} tools and {result.labels:,} labels"
        f" to {result.out}."
    )
    if result.excluded:
        say(f"Excluded {result.excluded:,} queries as copies or near copies.")
    if result.changes:
        say(f"Changed from the sources: {counts(result.changes)}.")
    if turns := sum(source.faulty_turns for source in result.sources):
        say(f"Dropped {turns:,} bad turns of dialogues that were otherwise used.")
    if turns or any(source.rows_dropped for source in result.sources):
        say(f"{Path(result.out, DROPPED)} gives the reason for each drop.")
    if not result.queries:
        say("These sources hold tools alone. To write queries for them, see: toolret-beir instruct --help")


def mined(result: MineResult) -> None:
    spreads = [
        [name, *(f"{value:.3f}" for value in spread.values())] for name, spread in result.scores.items() if spread
    ]
    table(["Scores", *result.scores["positives"]], spreads)
    say(
        f"Mined {result.negatives:,} negatives for {result.queries:,} queries"
        f" into {Path(result.directory, 'negatives', result.set)}."
    )
    rejected = counts({rule: count for rule, count in result.rejected.items() if count})
    say(f"Examined {result.examined:,} candidates. Rejected: {rejected or 'none'}.")
    say(f"Embedded {result.embedded:,} texts; {result.cached:,} came from the cache.")
    if result.short:
        say(f"{len(result.short):,} queries fell short; --json lists them.")
    if result.without_positive:
        say(f"{result.without_positive:,} queries have no positive, and got no negatives.")


def exported(result: ExportResult) -> None:
    say(f"Wrote {result.rows:,} {result.format} rows for {result.queries:,} {result.split} queries to {result.out}.")


def pushed(result: PushResult) -> None:
    table(["Config", "Rows"], [[config, counts(rows)] for config, rows in result.configs.items()])
    size = f"{len(result.files)} files ({result.bytes / 1e6:.1f} MB)"
    if result.dry_run:
        say(f"Dry run: {size} would go to {result.repo}.")
    else:
        say(
            f"Pushed {size} to {result.url}"
            if result.changed
            else f"{result.url} already holds this data; no commit was made"
        )
        say(f"Commit {result.commit} on {result.revision}.")
    if result.keys_found:
        say(f"Key-shaped strings, handled as --keys said: {result.keys_found:,}.")
    if result.stage_dir:
        say(f"The files are in {result.stage_dir}.")


def built(result: BuildResult) -> None:
    converted(result.convert)
    if result.instruct:
        instructed(result.instruct)
    if result.mine_negatives:
        mined(result.mine_negatives)
    if result.export:
        exported(result.export)
    if result.push:
        pushed(result.push)
    if result.example:
        _sample(result.example)


def _sample(sample: Sample, negatives: int | None = None) -> None:
    say(f"\nQuery ({sample.split}): {clipped(sample.text, 300)}")
    for kind, tools in (("tool", sample.positives), ("negative", sample.negatives[:negatives])):
        for tool in tools:
            say(f"  {kind:<8} {'' if tool.score is None else f'{tool.score:.3f}  '}{clipped(tool.text)}")


def inspected(result: InspectResult) -> None:
    say(f"{result.directory}: {result.queries:,} queries, {result.tools:,} tools, {result.labels:,} labels.")
    say(f"Splits: {counts(result.splits) or 'none'}.")
    for name, splits in result.negatives.items():
        say(f"Negatives {name!r}: {counts(splits)}.")
    if result.sources:
        rows = [
            [name, *found.values(), counts(result.drop_reasons.get(name, {}))] for name, found in result.sources.items()
        ]
        table(["Source", *next(iter(result.sources.values())), "Dropped rows"], rows)
    for sample in result.samples:
        _sample(sample, negatives=3)
    say()
    if shared := result.against:
        say(f"Queries also in {shared.dataset}: {shared.exact_queries:,} exact, {shared.near_queries:,} near copies.")
        say(f"Tools also in it: {shared.tools:,}. Queries with such a tool: {shared.queries_with_shared_tool:,}.")
    for level, findings in (("warning", result.warnings), ("error", result.errors)):
        for finding in findings:
            say(f"{level}: {finding}")
    if result.html:
        say(f"Wrote {result.html}.")
    repair = f"For repaired ids and labels, run: toolret-beir convert {result.directory} --out NEW_DIR"
    only_negatives = all(finding.check.endswith("negatives") for finding in result.errors)
    say("No errors." if result.ok else f"The folder is broken. {'Run mine-negatives.' if only_negatives else repair}")


def evaluated(result: EvaluateResult) -> None:
    system = result.retriever + (f", reranked by {result.reranker}" if result.reranker else "")
    instruction = {True: ", with instructions", False: ", no instructions", None: ""}[result.instruction]
    view = f", {result.view} view" if result.view else ""
    say(f"{system} on {result.dataset} ({result.split}, {result.queries:,} queries{view}{instruction})")
    columns = {"Over queries": result.metrics, "Over tasks": result.task_mean, "Over categories": result.category_mean}
    columns |= {"First stage, over queries": result.first_stage} if result.reranker else {}
    table(
        ["Metric", *columns], [[name, *(f"{100 * c[name]:.2f}" for c in columns.values())] for name in result.metrics]
    )
    if len(result.tasks) > 1:
        deepest = [name for name in result.metrics if name.startswith(("ndcg", "recall", "completeness"))][-3:]
        table(
            ["Task", *deepest],
            [[task, *(f"{100 * m[name]:.2f}" for name in deepest)] for task, m in result.tasks.items()],
        )
    say(f"First-stage recall@{result.settings['top_k']}, a reranker's ceiling: {100 * result.first_stage_recall:.2f}")
    if result.without_positive:
        say(f"{result.without_positive:,} queries have no positive, and were left out.")


def compared(result: CompareResult, format: str) -> None:
    if format != "table":
        print(result.text(format), end="")
        return
    header, *rows = result.cells()
    say(f"{result.dataset} ({result.split}), ranked by {result.metric} over {result.average}")
    table(header, rows)


def instructed(result: InstructResult) -> None:
    if not result.dry_run:
        say(f"{result.model} wrote {result.written:,} of the {result.wanted:,} missing {result.kind}.")
        say(f"Requests: {result.requests:,}. From the cache: {result.cached:,}. Failed: {len(result.failed):,}.")
        return
    for message in result.example_prompt:
        say(f"[{message['role']}] {message['content']}\n")
    say(f"Dry run: {result.model} would write {result.planned:,} of the {result.wanted:,} missing {result.kind}.")
    say(f"The prompts hold about {result.prompt_words:,} words. Replies already cached: {result.cached:,}.")


def trained(result: TrainResult) -> None:
    say(f"Trained {result.model} for {result.steps:,} steps on {result.queries:,} queries, in the {result.view} view.")
    if result.dev_after is not None:
        before = "none" if result.dev_before is None else f"{100 * result.dev_before:.2f}"
        say(f"Dev nDCG@10: {before} before, {100 * result.dev_after:.2f} after.")
    say(f"Saved to {result.out}.")
