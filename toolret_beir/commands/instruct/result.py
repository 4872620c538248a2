"""What `instruct` returns, and how that reads in a terminal."""

from dataclasses import dataclass

from toolret_beir.core.terminal import say
from toolret_beir.core.wording import counted


@dataclass(frozen=True)
class InstructResult:
    directory: str
    """The dataset folder."""
    model: str
    """The language model that writes."""
    kind: str
    """Either `instructions` or `queries`."""
    dry_run: bool
    """Whether the work was only planned."""
    wanted: int
    """How many texts the dataset lacks, whatever `limit` is."""
    planned: int
    """How many of them `limit` allows."""
    prompt_words: int
    """About how many words the planned requests hold."""
    written: int
    """How many texts were added to the dataset."""
    combined: int
    """How many more queries were added that need two or three tools."""
    cached: int
    """How many replies came from the cache."""
    requests: int
    """How many were asked of the model."""
    failed: dict[str, str]
    """The reason, by query or tool id."""
    stale_sets: list[str]
    """The sets of negatives that must be mined again."""
    example_prompt: list[dict[str, str]]
    """The messages of the first request, each with a `role` and `content`."""


def report(result: InstructResult) -> None:
    missing = counted(result.wanted, "missing query" if result.kind == "queries" else "missing instruction")
    if not result.dry_run:
        more = f", and {result.combined:,} more for several tools at once" if result.combined else ""
        say(f"{result.model} wrote {result.written:,} of {missing}{more}.")
        say(f"Requests: {result.requests:,}. From the cache: {result.cached:,}. Failed: {len(result.failed):,}.")
        return
    for message in result.example_prompt:
        say(f"[{message['role']}] {message['content']}\n")
    say(f"Dry run: {result.model} would write {result.planned:,} of {missing}.")
    say(f"The prompts hold about {counted(result.prompt_words, 'word')}. Replies already cached: {result.cached:,}.")
