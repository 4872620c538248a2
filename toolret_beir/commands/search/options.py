"""The options of `search` and `Retriever`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

from toolret_beir.commands.shared_options import Revision
from toolret_beir.core.errors import UsageError
from toolret_beir.core.files import StrPath
from toolret_beir.core.options import Flag, Options
from toolret_beir.retrieval.options import PipelineOptions, RerankOptions

DEFAULT_LIMIT = 10
MIN_RELEVANCE = 0.015
"""Below this a tool has next to nothing in common with the request."""


@dataclass(frozen=True)
class IndexOptions(Options):
    tools: Annotated[
        StrPath | Iterable[Any],
        Flag(
            "A dataset folder, a catalogue's file, or USER/NAME on the Hub.",
            "DIR",
            argument=True,
            in_python="Or a list of tool definitions: mappings, pydantic objects or texts. Or such lists by server.",
        ),
    ]
    _: KW_ONLY
    revision: Revision = None
    pipeline: PipelineOptions = PipelineOptions()

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.tools, str) and self.tools.lstrip().startswith(("[{", '{"', "[\n", "{\n")):
            raise UsageError("The tools are JSON text. Pass the name of a file or, from Python, the parsed list.")
        if self.pipeline.second.reranker is None and self.pipeline.second.top_k != RerankOptions.top_k:
            raise UsageError("--top-k is how many tools a --reranker sees. For how many to return, pass --limit.")


@dataclass(frozen=True)
class RetrieverOptions(Options):
    index: IndexOptions
    _: KW_ONLY
    examples: Annotated[
        Mapping[str, Sequence[str]] | None,
        Flag("Requests that each tool is right for, by its `name`, `server.name` or id. They add to a folder's own."),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.examples is None:
            return
        if not self.index.pipeline.first.is_hybrid:
            raise UsageError("Only the hybrid uses `examples`. Pass hybrid=True with a model, or no `retriever`.")
        if not isinstance(self.examples, Mapping) or not all(map(_are_texts, self.examples.values())):
            raise UsageError("`examples` maps a tool's name to a list of requests, none of them empty.")


@dataclass(frozen=True)
class SearchOptions(Options):
    index: IndexOptions
    request: Annotated[
        str | Sequence[str],
        Flag("What the tools are needed for. Several share the results.", "REQUEST...", argument=True, repeatable=True),
    ]
    _: KW_ONLY
    limit: Annotated[int, Flag("The most tools to return.", least=1)] = DEFAULT_LIMIT
    min_relevance: Annotated[float, Flag("Leave out the tools that are less relevant, from 0 to 1.", "P")] = (
        MIN_RELEVANCE
    )
    instruction: Annotated[str | None, Flag("An instruction to go with the request.", "TEXT")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checked_requests(self.request, self.limit, self.min_relevance)


def checked_requests(request: str | Sequence[str], limit: object, min_relevance: float) -> list[str]:
    requests = [request] if isinstance(request, str) else request
    if not _are_texts(requests) or not requests:
        raise UsageError("A request must be a text, and not an empty one. For several, pass a list.")
    if not isinstance(limit, int) or limit < 1:
        raise UsageError(f"--limit must be a whole number of at least 1, not {limit!r}.")
    if not 0 <= min_relevance <= 1:
        raise UsageError(f"--min-relevance is from 0 to 1, such as 0.1, not {min_relevance:g}.")
    return list(requests)


def _are_texts(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(text, str) and text.strip() for text in value)
