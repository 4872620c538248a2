"""The options of `search` and `Retriever`."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

from toolret_beir.core.errors import UsageError
from toolret_beir.core.options import Flag
from toolret_beir.options.stages import StageOptions
from toolret_beir.support.files import StrPath

DEFAULT_LIMIT = 10


@dataclass(frozen=True)
class RetrieverOptions(StageOptions):
    tools: Annotated[
        StrPath | Iterable[Any],
        Flag(
            "A dataset folder, a catalogue's file, or USER/NAME on the Hub.",
            "DIR",
            argument=True,
            in_python="Or a list of tool definitions: mappings, pydantic models or texts.",
        ),
    ]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reranker is None and self.top_k != StageOptions.top_k:
            raise UsageError("--top-k is how many tools a --reranker sees. For how many to return, pass --limit.")


@dataclass(frozen=True)
class SearchOptions(RetrieverOptions):
    request: Annotated[str, Flag("What the tools are needed for.", "REQUEST", argument=True)]
    _: KW_ONLY
    limit: Annotated[int, Flag("The most tools to return.", least=1)] = DEFAULT_LIMIT
    instruction: Annotated[str | None, Flag("An instruction to go with the request.", "TEXT")] = None
