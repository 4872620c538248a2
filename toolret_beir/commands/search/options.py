"""The options of `search` and `Retriever`."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

from toolret_beir.commands.shared_options import Revision
from toolret_beir.core.errors import UsageError
from toolret_beir.core.files import StrPath
from toolret_beir.core.options import Flag, Options
from toolret_beir.retrieval.options import PipelineOptions, RerankOptions

DEFAULT_LIMIT = 10


@dataclass(frozen=True)
class RetrieverOptions(Options):
    tools: Annotated[
        StrPath | Iterable[Any],
        Flag(
            "A dataset folder, a catalogue's file, or USER/NAME on the Hub.",
            "DIR",
            argument=True,
            in_python="Or a list of tool definitions: mappings, pydantic objects or texts.",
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
class SearchOptions(Options):
    index: RetrieverOptions
    request: Annotated[str, Flag("What the tools are needed for.", "REQUEST", argument=True)]
    _: KW_ONLY
    limit: Annotated[int, Flag("The most tools to return.", least=1)] = DEFAULT_LIMIT
    instruction: Annotated[str | None, Flag("An instruction to go with the request.", "TEXT")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_request(self.request, self.limit)


def check_request(request: object, limit: object) -> None:
    if not isinstance(request, str) or not request.strip():
        raise UsageError("The request must be one text, and not an empty one.")
    if not isinstance(limit, int) or limit < 1:
        raise UsageError(f"--limit must be a whole number of at least 1, not {limit!r}.")
