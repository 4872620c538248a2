"""The options of `instruct`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from toolret_beir.commands.shared_options import Directory
from toolret_beir.core.errors import UsageError
from toolret_beir.core.files import StrPath
from toolret_beir.core.options import Flag, Options
from toolret_beir.models.options import (
    CacheDir,
    EndpointOptions,
    TrustRemoteCode,
)
from toolret_beir.models.prompt_files import PromptFile


@dataclass(frozen=True)
class InstructOptions(Options):
    directory: Directory
    _: KW_ONLY
    model: Annotated[StrPath, Flag("The model's name at the endpoint, or else a local chat model.", "MODEL")]
    for_tools: Annotated[int | None, Flag("Write this many queries for each tool that has none.", least=1)] = None
    split: Annotated[
        str | Sequence[str], Flag("Only this split's queries. Default: all.", "NAME", repeatable=True)
    ] = ()
    prompt: Annotated[StrPath | None, Flag("A TOML file with the prompt and its examples.", "FILE")] = None
    limit: Annotated[int | None, Flag("Stop after this many queries, or tools.", least=1)] = None
    dry_run: Annotated[bool, Flag("Show the size of the job and one prompt; send nothing.")] = False
    max_tokens: Annotated[int, Flag("The longest reply.", least=1)] = 200
    trust_remote_code: TrustRemoteCode = False
    cache_dir: CacheDir = None
    server: EndpointOptions = EndpointOptions()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.for_tools and self.split:
            raise UsageError("--split does not apply to --for-tools: the folder decides where new queries go.")
        self.read_prompt()

    def read_prompt(self) -> PromptFile:
        if self.for_tools:
            return PromptFile("query", self.prompt, tool="", earlier=[""])
        return PromptFile("instruction", self.prompt, query="", tools=[""])
