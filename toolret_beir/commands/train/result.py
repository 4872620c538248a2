"""What `train` returns, and how that reads in a terminal."""

from dataclasses import dataclass

from toolret_beir.core.terminal import say
from toolret_beir.core.wording import counted, percent
from toolret_beir.retrieval.significance import caution


@dataclass(frozen=True)
class TrainResult:
    out: str
    """The folder that holds the model."""
    kind: str
    """The kind of model that was trained."""
    model: str
    """The model that training started from."""
    view: str
    """How tools were written for it."""
    queries: int
    """How many queries it was trained on."""
    steps: int
    """The number of optimiser steps."""
    resumed_at: int
    """The step that the run resumed from, or 0."""
    dev_before: float | None
    """nDCG@10 on the dev split before training, or None without a dev split."""
    dev_after: float | None
    """The dev score of the model that `out` holds."""
    dev_trained: float | None = None
    """The dev score of the trained weights, whether or not they were saved."""
    dev_queries: int = 0
    """How many queries those scores are over."""
    kept_base: bool = False
    """Whether training lowered the dev score, and the starting weights were saved instead."""
    kept_previous: bool = False
    """Whether `out` held a model that this run did not improve on. It stays, and `dev_after` is its score."""
    leaking: int = 0
    """Queries left out because they would give away what is held out."""


def report(result: TrainResult) -> None:
    steps, queries = counted(result.steps, "step"), counted(result.queries, "query")
    say(f"Trained {result.model} for {steps} on {queries}, in the {result.view} view.")
    if result.dev_trained is not None:
        before = "none" if result.dev_before is None else percent(result.dev_before)
        scored = counted(result.dev_queries, "query")
        say(f"Dev nDCG@10: {before} before, {percent(result.dev_trained)} after, on {scored}.")
        if note := caution("the score after", result.dev_trained, result.dev_queries):
            say(note)
    if result.kept_previous:
        theirs = f"{result.out} holds a model that scores {percent(result.dev_after or 0)}"
        say(f"{theirs}, and this run did not improve on it, so it stays. To override, rerun with --no-keep-best.")
        return
    if result.kept_base:
        say("Training lowered the score, so the starting weights are kept. To override, rerun with --no-keep-best.")
    say(f"Saved to {result.out}.")
