"""The `search` function, and the `Retriever` that it is one use of."""

import os
from contextlib import ExitStack
from threading import Lock
from typing import Any, Self

from toolret_beir.commands.search.options import DEFAULT_LIMIT, RetrieverOptions, SearchOptions, check_request
from toolret_beir.commands.search.result import Match, SearchResult
from toolret_beir.converters.listed_tools import read_definitions
from toolret_beir.converters.opening import open_dataset
from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.core.literals import encodable, structure_of
from toolret_beir.core.options import built_from, takes
from toolret_beir.core.records import Query
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.views import name_of_tool
from toolret_beir.retrieval.pipeline import PipelinePlan


class Retriever:
    """Finds the tools for a request, in the order that `evaluate` scores with the same options.

    It indexes the tools and loads the models once, and then needs none of their files. Threads may share it,
    and as a context manager it closes itself.
    """

    @built_from(RetrieverOptions)
    def __init__(self, options: RetrieverOptions) -> None:
        """Index the tools, and load the models.

        Raises:
            UsageError: An option is wrong or contradicts another.
            ToolretError: There are no tools, or they or a model cannot be read.
        """
        self._definitions: dict[str, Any] = {}
        self._dataset = self._open(options)
        if not self._dataset.tools:
            raise ToolretError("There are no tools to search. Name a dataset or a catalogue, or list some.")
        self._cleanup = ExitStack()
        plan = PipelinePlan(self._dataset, options.pipeline)
        plan.check_legibility([], may_stop=True)
        self._pipeline = self._cleanup.enter_context(plan.open(load_now=True))
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def search(self, request: str, limit: int = DEFAULT_LIMIT, *, instruction: str | None = None) -> list[Match]:
        """The best tools, each with its `tool` (your own record), `score`, `id`, `name` and `server`."""
        check_request(request, limit)
        query = Query(id="", text=encodable(request), metadata={"instruction": encodable(instruction or "")})
        with self._lock:
            found = self._pipeline.search(query, limit)
        return [self._match(tool_id, score) for tool_id, score in found.items()]

    def settings(self) -> dict[str, Any]:
        """The models, view and weights, as `evaluate` records them."""
        return self._pipeline.settings()

    def close(self) -> None:
        """End the connection to a server or a cluster, if there is one."""
        self._cleanup.close()

    def _open(self, options: RetrieverOptions) -> Dataset:
        if isinstance(options.tools, str | os.PathLike):
            return open_dataset(options.tools, options.revision)
        if options.revision is not None:
            raise UsageError("A revision applies only to a Hub repo.")
        listed = list(read_definitions(options.tools))
        self._definitions = {tool.id: definition for tool, definition in listed}
        return Dataset({tool.id: tool for tool, _ in listed}, {}, {})

    def _match(self, tool_id: str, score: float) -> Match:
        tool = self._dataset.tools[tool_id]
        record = self._definitions[tool_id] if self._definitions else structure_of(tool.text)
        return Match(record, score, tool_id, name_of_tool(tool), tool.metadata.get("server"))


@takes(SearchOptions)
def search(options: SearchOptions) -> SearchResult:
    """Find the best tools for one request, ranked as `evaluate` ranks them. For many requests, use `Retriever`.

    Returns:
        The tools, best first.

    Raises:
        UsageError: An option is wrong or contradicts another, or the request is empty.
        ToolretError: There are no tools, or they or a model cannot be read.
    """
    with Retriever(**options.index.flat()) as retriever:
        matches = retriever.search(options.request, options.limit, instruction=options.instruction)
        return SearchResult(options.request, matches, retriever.settings())
