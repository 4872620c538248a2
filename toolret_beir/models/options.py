"""How models are run."""

import re
from dataclasses import dataclass
from typing import Annotated

from toolret_beir.core.errors import UsageError
from toolret_beir.core.files import StrPath
from toolret_beir.core.options import Flag, Options

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
"""The default for text in other languages. It has the same layers, so it is about as fast."""
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"

_BASE_URL = re.compile(r"https?://([^/@\s]+@)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?([/?]\S*)?$")

LEAST_MAX_LENGTH = 8

CacheDir = Annotated[StrPath | None, Flag("Where results are cached. Default: ~/.cache/toolret-beir.", "DIR")]
MaxLength = Annotated[
    int | None, Flag("The most tokens read of a text. Default: the model's, up to 2048.", least=LEAST_MAX_LENGTH)
]
TrustRemoteCode = Annotated[bool, Flag("Let a model run code of its own.")]


@dataclass(frozen=True, kw_only=True)
class EndpointOptions(Options):
    TITLE = "Using an OpenAI-compatible server"

    endpoint: Annotated[str | None, Flag("The server's base URL. Default: the model runs here.", "URL")] = None
    api_key_env: Annotated[str, Flag("The environment variable with the key.", "NAME")] = "OPENAI_API_KEY"
    concurrency: Annotated[int, Flag("How many requests are sent at once.", least=1)] = 8

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.endpoint is not None and not _BASE_URL.match(self.endpoint):
            raise UsageError(
                "--endpoint is the base URL of an OpenAI-compatible server, such as http://localhost:8000/v1."
            )


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    TITLE = "Running the model"

    query_prompt: Annotated[
        str | None, Flag("Text before each query; may hold {instruction}. Default: the model's.", "TEXT")
    ] = None
    document_prompt: Annotated[str | None, Flag("Text before each tool. Default: the model's.", "TEXT")] = None
    max_length: MaxLength = None
    trust_remote_code: TrustRemoteCode = False
    backend: Annotated[
        str, Flag("The fastest runtime, or plain torch, by default in fp32.", choices=("auto", "torch"))
    ] = "auto"
    precision: Annotated[
        str,
        Flag(
            "The model's arithmetic. Only in mining may auto be int8.", choices=("auto", "fp32", "bf16", "fp16", "int8")
        ),
    ] = "auto"
    scheduler: Annotated[str | None, Flag("Embed on the Dask cluster at this address.", "ADDRESS")] = None
    cache_dir: CacheDir = None
    server: EndpointOptions = EndpointOptions()

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("max_length", "backend", "precision", "scheduler"):
            option = self.declared()[name]
            if self.server.endpoint and getattr(self, name) != option.parameter.default:
                raise UsageError(f"--{option.key} is for a model that runs here. Leave it or --endpoint out.")
        if self.backend == "torch" and self.precision == "int8":
            raise UsageError("--backend torch cannot run in int8. Leave one out.")
