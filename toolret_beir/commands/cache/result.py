"""What `cache` returns, and how that reads in a terminal."""

from dataclasses import dataclass

from toolret_beir.core.terminal import say, table
from toolret_beir.core.wording import megabytes


@dataclass(frozen=True)
class CachedModel:
    name: str
    vector_bytes: int
    converted_bytes: int
    last_used: str


@dataclass(frozen=True)
class CacheResult:
    directory: str
    """The cache's folder."""
    models: list[CachedModel]
    """The chosen ones, largest first, each with `name`, `vector_bytes`, `converted_bytes` and `last_used`."""
    reply_bytes: int
    """The size of the language models' replies that remain."""
    bytes: int
    """The size of all that remains."""
    pruned: bool
    """Whether the listed models' files were removed."""
    freed_bytes: int
    """The size of what was removed."""


def report(result: CacheResult) -> None:
    if result.models:
        rows = [[m.name, megabytes(m.vector_bytes), megabytes(m.converted_bytes), m.last_used] for m in result.models]
        table(["Model", "Vectors, MB", "Converted model, MB", "Last used"], rows)
    if result.pruned:
        say(f"Freed {megabytes(result.freed_bytes)} MB.")
    replies = f", with {megabytes(result.reply_bytes)} MB of language models' replies" if result.reply_bytes else ""
    say(f"{result.directory} holds {megabytes(result.bytes)} MB{replies}.")
    if result.models and not result.pruned:
        say("To remove what is listed, add --prune. It is made again when needed.")
