"""Notices and progress, both on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

log = logging.getLogger("toolret_beir")

Item = TypeVar("Item")

_SECONDS_TO_FIRST_LINE, _SECONDS_BETWEEN_LINES = 1.0, 10.0


@contextmanager
def track(stage: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount done. A terminal gets a bar, and a log gets occasional lines."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress, TextColumn

        columns = (TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:])
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(stage, total=total)
            yield lambda amount: bar.advance(task, amount)
        return

    started = time.monotonic()
    due = started + _SECONDS_TO_FIRST_LINE
    done = 0

    def advance(amount: int) -> None:
        nonlocal done, due
        done += amount
        now = time.monotonic()
        if 0 < done < total and now >= due:
            due = now + _SECONDS_BETWEEN_LINES
            left = timedelta(seconds=round((now - started) * (total - done) / done))
            log.info("%s: %d%%, %s left", stage, 100 * done // total, left)

    yield advance


def counting(items: Iterable[Item], advance: Callable[[int], None]) -> Iterator[Item]:
    for item in items:
        yield item
        advance(1)


@contextmanager
def without_transformers_bars() -> Iterator[None]:
    """Hide the bars that flash by as weights are loaded or saved, and leave the caller's setting as it was."""
    from transformers.utils.logging import set_tqdm_hook

    previous = set_tqdm_hook(lambda bar, arguments, options: bar(*arguments, **options | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(previous)
