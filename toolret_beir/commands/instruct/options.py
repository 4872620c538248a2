"""The options of `instruct`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from toolret_beir.core.errors import UsageError
from toolret_beir.core.files import StrPath
from toolret_beir.core.options import Flag, Options
from toolret_beir.models.options import (
    CacheDir,
    EndpointOptions,
    TrustRemoteCode,
)
from toolret_beir.models.prompt_files import PromptFile

USUAL_QUERIES = 4


@dataclass(frozen=True)
class InstructOptions(Options):
    directory: Annotated[StrPath, Flag("A dataset folder or, with --out, a catalogue.", "DIR", argument=True)]
    _: KW_ONLY
    model: Annotated[StrPath, Flag("The model's name at the endpoint, or else a local chat model.", "MODEL")]
    out: Annotated[StrPath | None, Flag("Convert the catalogue into this folder, and write queries there.", "DIR")] = (
        None
    )
    for_tools: Annotated[
        int | None,
        Flag(f"Write this many queries for each tool that has none. Default: with --out, {USUAL_QUERIES}.", least=1),
    ] = None
    split: Annotated[
        str | Sequence[str], Flag("Only this split's queries. Default: all.", "NAME", repeatable=True)
    ] = ()
    prompt: Annotated[StrPath | None, Flag("A TOML file with the prompt and its examples.", "FILE")] = None
    limit: Annotated[int | None, Flag("Stop after this many queries, or tools.", least=1)] = None
    dry_run: Annotated[bool, Flag("Show the size of the job and one prompt; send nothing.")] = False
    max_tokens: Annotated[int | None, Flag("The longest reply. Default: 200; for queries, 800.", least=1)] = None
    trust_remote_code: TrustRemoteCode = False
    cache_dir: CacheDir = None
    server: EndpointOptions = EndpointOptions()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.queries_a_tool and self.split:
            raise UsageError("--split does not apply to --for-tools: the folder decides where new queries go.")
        self.read_prompt()

    @property
    def queries_a_tool(self) -> int:
        """0 if it is instructions that are wanted."""
        return self.for_tools or (0 if self.out is None else USUAL_QUERIES)

    @property
    def longest_reply(self) -> int:
        return self.max_tokens or (800 if self.queries_a_tool else 200)

    def read_prompt(self) -> PromptFile:
        if self.queries_a_tool:
            return PromptFile("query", self.prompt, tool="", siblings=[""], count=1, earlier=[""])
        return PromptFile("instruction", self.prompt, query="", tools=[""])
