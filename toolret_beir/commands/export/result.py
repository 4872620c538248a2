"""What `export` returns, and how that reads in a terminal."""

from dataclasses import dataclass

from toolret_beir.core.terminal import say
from toolret_beir.core.wording import counted


@dataclass(frozen=True)
class ExportResult:
    out: str
    """The file that was written."""
    format: str
    """The shape of its rows."""
    split: str
    """The split that they come from."""
    set: str
    """The set of negatives that they hold."""
    rows: int
    """How many were written."""
    queries: int
    """Queries that gave at least one row."""
    left_out: list[str]
    """Queries with too few negatives for the format."""
    leaking: list[str]
    """Queries left out because they would give away what is held out."""
    redacted: int
    """Tools and queries of the dataset in which a key was replaced."""


def report(result: ExportResult) -> None:
    rows, queries = counted(result.rows, f"{result.format} row"), counted(result.queries, f"{result.split} query")
    say(f"Wrote {rows} for {queries} to {result.out}.")
