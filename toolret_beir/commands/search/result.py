"""What `search` returns, and how that reads in a terminal."""

from dataclasses import dataclass
from typing import Any

import msgspec

from toolret_beir.core.terminal import say, table
from toolret_beir.core.wording import clipped
from toolret_beir.dataset.compact import tool_description
from toolret_beir.retrieval.runs import RunSettings


@dataclass(frozen=True)
class Match:
    tool: Any
    """The very object from your list, or the record that the dataset holds."""
    score: float
    id: str
    name: str
    """Empty if the tool has none."""
    server: str | None
    """The MCP server that a dataset or a catalogue's file names for it."""


@dataclass(frozen=True)
class SearchResult:
    request: str
    """The text that was searched for."""
    matches: list[Match]
    """Best first. Each has its `tool`, `score`, `id`, `name` and `server`."""
    settings: dict[str, Any]
    """The models, view and weights, as `evaluate` records them."""


def report(result: SearchResult) -> None:
    if not result.matches:
        say("No tool shares a word with the request. To search by meaning, add --retriever all-MiniLM-L6-v2.")
        if not str(msgspec.convert(result.settings, RunSettings).view).startswith("compact"):
            say("To read a name such as get_forecast as words, add --view compact.")
        return
    rows = []
    for rank, match in enumerate(result.matches, 1):
        description = tool_description(match.tool) if isinstance(match.tool, dict) else str(match.tool)
        name = " / ".join(filter(None, (match.server, match.name or match.id)))
        rows.append([rank, f"{match.score:.3f}", clipped(name, 60), clipped(description, 80)])
    table(["Rank", "Score", "Tool", "Description"], rows)
