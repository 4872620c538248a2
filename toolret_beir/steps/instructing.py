"""The `instruct` function."""

import os
import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolret_beir.core.errors import ToolretError, UsageError, check_at_least
from toolret_beir.dataset.applying import apply_written
from toolret_beir.dataset.checks import read_own_folder
from toolret_beir.dataset.model_written import WrittenText, read_model_written
from toolret_beir.dataset.storage import MODEL_WRITTEN, stage_dataset
from toolret_beir.dataset.transaction import transaction
from toolret_beir.instructions.jobs import JobRunner, instruction_jobs, query_jobs
from toolret_beir.instructions.replies import ReplyCache
from toolret_beir.models.files import find_model
from toolret_beir.models.prompt_files import PromptFile
from toolret_beir.models.writers import EndpointWriter, LocalWriter, Writer
from toolret_beir.support.files import StrPath, as_list_of, cache_home, write_jsonl
from toolret_beir.support.progress import log


@dataclass(frozen=True)
class InstructResult:
    directory: str
    model: str
    kind: str
    dry_run: bool
    wanted: int
    """How many texts the dataset lacks, whatever `limit` is."""
    planned: int
    prompt_words: int
    """About how many words the planned requests hold."""
    written: int
    cached: int
    requests: int
    failed: dict[str, str]
    """The reason, by query or tool id."""
    stale_sets: list[str]
    example_prompt: list[dict[str, str]]


def instruct(
    directory: StrPath,
    *,
    model: StrPath,
    endpoint: str | None = None,
    for_tools: int | None = None,
    split: str | Sequence[str] = (),
    prompt: StrPath | None = None,
    limit: int | None = None,
    dry_run: bool = False,
    concurrency: int = 8,
    max_tokens: int = 200,
    api_key_env: str = "OPENAI_API_KEY",
    cache_dir: StrPath | None = None,
    trust_remote_code: bool = False,
) -> InstructResult:
    """Have a language model write an instruction for each query that has none or, with `for_tools`, queries for tools.

    `model` runs locally unless `endpoint` names an OpenAI-compatible server. `limit` counts queries, or tools.
    """
    template = check_instruct_options(locals())
    dataset = read_own_folder(directory)
    if not for_tools and not dataset.queries:
        raise UsageError(f"{directory} has tools and no queries. To write queries, pass --for-tools N.")
    lacking = (
        query_jobs(dataset, for_tools)
        if for_tools
        else instruction_jobs(dataset, as_list_of(split) or list(dataset.qrels))
    )
    jobs = lacking[:limit]
    prompts = [job.messages(template) for job in jobs]
    words = (
        job.wanted * len(message["content"].split())
        for job, chat in zip(jobs, prompts, strict=True)
        for message in chat
    )

    writer: Writer
    if endpoint is None:
        files = find_model(model, trust_remote_code)
        writer, name, identity, concurrency = LocalWriter(files, max_tokens), files.name, files.fingerprint, 1
    else:
        identity = os.fspath(model)
        # Some servers know a model by its path, which has no place in a published manifest.
        name = Path(identity).name if Path(identity).is_absolute() else identity
        writer = EndpointWriter(endpoint, identity, api_key_env, max_tokens, concurrency)

    stale: list[str] = []
    with closing(ReplyCache(cache_home() if cache_dir is None else Path(cache_dir).expanduser())) as cache:
        runner = JobRunner(writer, name, identity, template, cache)
        if dry_run:
            runner.counts["cached"] = sum(map(runner.cached, jobs))
        else:
            try:
                runner.run(jobs, concurrency)
            finally:
                stale = _store(Path(directory), runner.written)

    if runner.failed:
        subject, reason = min(runner.failed.items())
        if not runner.written:
            raise ToolretError(f"Nothing usable was written; for {subject}, {reason}. Try another --model or --prompt.")
        log.warning(
            "%d got no usable reply; for %s, %s. A rerun tries them again.", len(runner.failed), subject, reason
        )
    return InstructResult(
        directory=str(directory),
        model=name,
        kind="queries" if for_tools else "instructions",
        dry_run=dry_run,
        wanted=sum(job.wanted for job in lacking),
        planned=sum(job.wanted for job in jobs),
        prompt_words=sum(words),
        written=len(runner.written),
        cached=runner.counts["cached"],
        requests=runner.counts["requests"],
        failed=dict(sorted(runner.failed.items())),
        stale_sets=stale,
        example_prompt=prompts[0] if prompts else [],
    )


def check_instruct_options(options: dict[str, Any]) -> PromptFile:
    for name in ("for_tools", "limit", "concurrency", "max_tokens"):
        check_at_least(f"--{name.replace('_', '-')}", options[name], 1)
    if options["endpoint"] is not None and not re.match(
        r"https?://([^/@\s]+@)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/\S*)?$", options["endpoint"]
    ):
        raise UsageError("--endpoint is the base URL of an OpenAI-compatible server, such as http://localhost:8000/v1.")
    if options["for_tools"] and options["split"]:
        raise UsageError("--split does not apply to --for-tools: new queries are split like any others.")
    path = Path(options["prompt"]) if options["prompt"] else None
    if options["for_tools"]:
        return PromptFile("query", path, tool="", earlier=[""])
    return PromptFile("instruction", path, query="", tools=[""])


def _store(folder: Path, written: list[WrittenText]) -> list[str]:
    """Add the texts to the folder as it is now. Returns the sets of negatives that are then stale."""
    if not written:
        return []
    with transaction(folder) as change:
        dataset = read_own_folder(folder)
        apply_written(dataset, written)
        dataset.recount()
        stage_dataset(dataset, change)
        write_jsonl(change.staging / MODEL_WRITTEN, dict.fromkeys([*read_model_written(folder), *written]))
    return dataset.warn_of_stale_sets(folder)
