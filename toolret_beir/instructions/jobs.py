"""What is to be written, and getting it written."""

import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from typing import Literal

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.records import Query, Tool, positives
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.model_written import WrittenText
from toolret_beir.dataset.views import render_tool
from toolret_beir.instructions.replies import ReplyCache, cleaned, fault_of
from toolret_beir.models.language_model import Messages
from toolret_beir.models.prompt_files import PromptFile
from toolret_beir.models.writers import Refused, Writer
from toolret_beir.support.files import digest
from toolret_beir.support.progress import track

ATTEMPTS = 3

_TOOL_CHARS = 1500
_REFUSALS_BEFORE_STOPPING = 10


@dataclass
class Job:
    kind: Literal["instruction", "query"]
    subject: str
    tools: list[Tool]
    query: str = ""
    wanted: int = 1
    earlier: list[str] = field(default_factory=list)
    """The queries that this tool already has."""

    def messages(self, prompt: PromptFile) -> Messages:
        texts = [render_tool(tool, "compact")[:_TOOL_CHARS] for tool in self.tools]
        if self.kind == "query":
            return prompt.messages(tool=texts[0], earlier=self.earlier)
        return prompt.messages(query=self.query, tools=texts)


def instruction_jobs(dataset: Dataset, splits: list[str]) -> list[Job]:
    jobs = {}
    for split in splits:
        for query_id, grades in dataset.split(split).items():
            query, tools = dataset.queries[query_id], [dataset.tools[tool_id] for tool_id in positives(grades)]
            if tools and not query.instruction:
                jobs[query_id] = Job("instruction", query_id, tools, query.text)
    return list(jobs.values())


def query_jobs(dataset: Dataset, count: int) -> list[Job]:
    """For each tool with no query from a source, what it lacks of `count` model-written ones."""
    queries_of: dict[str, list[Query]] = {tool_id: [] for tool_id in dataset.tools}
    for qrels in dataset.qrels.values():
        for query_id, grades in qrels.items():
            for tool_id in positives(grades):
                queries_of[tool_id].append(dataset.queries[query_id])
    jobs = []
    for tool_id, queries in queries_of.items():
        if len(queries) < count and all("written_by" in query.metadata for query in queries):
            earlier = [query.text for query in queries]
            jobs.append(Job("query", tool_id, [dataset.tools[tool_id]], wanted=count - len(queries), earlier=earlier))
    return jobs


class JobRunner:
    """Runs jobs, and holds what they gave even if one of them stops the run."""

    def __init__(self, writer: Writer, prompt: PromptFile, cache: ReplyCache) -> None:
        self.writer, self.prompt, self.cache = writer, prompt, cache
        self.failed: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self._written: dict[int, list[WrittenText]] = {}
        self._counting = threading.Lock()
        self._stopping = threading.Event()

    @property
    def written(self) -> list[WrittenText]:
        """In the order of the jobs, whichever finished first."""
        return [entry for number in sorted(self._written) for entry in self._written[number]]

    def is_cached(self, job: Job) -> bool:
        return self.cache.get(self._cache_key(job)) is not None

    def run(self, jobs: list[Job]) -> None:
        with track("Writing", len(jobs)) as advance, ThreadPoolExecutor(self.writer.concurrency) as pool:
            try:
                for future in as_completed([pool.submit(self._run_job, *numbered) for numbered in enumerate(jobs)]):
                    future.result()
                    advance(1)
            finally:
                # Requests under way are paid for, so they finish and are kept. No new one starts.
                self._stopping.set()

    def _run_job(self, number: int, job: Job) -> None:
        try:
            for text in self._texts(job):
                self._written.setdefault(number, []).append(WrittenText(job.kind, job.subject, text, self.writer.name))
        except BaseException:
            self._stopping.set()
            raise

    def _texts(self, job: Job) -> Iterator[str]:
        for _ in range(job.wanted):
            if self._stopping.is_set():
                return
            key = self._cache_key(job)
            if (text := self.cache.get(key)) is not None:
                self._count("cached")
            elif (text := self._ask(job, key)) is None:
                return
            job.earlier.append(text)
            yield text

    def _cache_key(self, job: Job) -> str:
        return digest(self.writer.identity, job.messages(self.prompt), len(job.earlier))

    def _ask(self, job: Job, key: str) -> str | None:
        messages, fault = job.messages(self.prompt), None
        for attempt in range(ATTEMPTS):
            self._count("requests")
            try:
                reply = self.writer.write(messages, seed=int(key[:8], 16) + attempt)
            except Refused as refusal:
                self._count("refused")
                if self.counts["refused"] >= _REFUSALS_BEFORE_STOPPING and not self.counts["answered"]:
                    raise ToolretError(f"Every request is refused ({refusal}). Check --model and --prompt.") from None
                fault = f"the request was refused ({refusal})"
                break
            self._count("answered")
            text = cleaned(reply)
            fault = fault_of(reply, job.tools) or ("the reply repeated an earlier one" if text in job.earlier else None)
            if fault is None:
                self.cache.put(key, text)
                return text
        self.failed[job.subject] = str(fault)
        return None

    def _count(self, what: str) -> None:
        with self._counting:
            self.counts[what] += 1
