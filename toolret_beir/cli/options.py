"""Arguments and options that several commands have."""

from typing import Annotated

from typer import Argument, Option

Directory = Annotated[str, Argument(metavar="DIR", help="A dataset folder.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Set = Annotated[str | None, Option(help="The set of negatives. Default: mined, or the only one.")]
Seed = Annotated[int, Option(help="The seed of every random choice.")]
Instruction = Annotated[bool, Option("--instruction", help="Put each query's instruction before it.")]
Tokenizer = Annotated[str, Option(help="For BM25: default, stem, mecab or kiwi.")]
CacheDir = Annotated[
    str | None, Option(metavar="DIR", help="Where results are cached. Default: ~/.cache/toolret-beir.")
]
TrustRemoteCode = Annotated[bool, Option("--trust-remote-code", help="Let a model run code of its own.")]
MaxLength = Annotated[int | None, Option(help="The most tokens read of a text. Default: the model's.")]
QueryPrompt = Annotated[
    str | None, Option(help="Text before each query; may hold {instruction}. Default: the model's.")
]
DocumentPrompt = Annotated[str | None, Option(help="Text before each tool. Default: the model's.")]
Backend = Annotated[str, Option(help="auto for the fastest faithful runtime, or torch for full precision.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Embed on the Dask cluster at this address.")]
