"""Calling a public function for a command: its notices, its output and its exit code."""

import logging
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any, TypeVar

import typer

from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.core.literals import encodable
from toolret_beir.support.files import json_line
from toolret_beir.support.progress import log

Result = TypeVar("Result")


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar swaps the stream in order to print above itself.
        print(
            f"{'warning: ' if record.levelno >= logging.WARNING else ''}{printable(record.getMessage())}",
            file=sys.stderr,
        )


def printable(text: str) -> str:
    """Text from the data cannot send escape sequences to the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in encodable(text))


def call(function: Callable[..., Result], show: Callable[[Result], None], arguments: dict[str, Any]) -> Result:
    """`arguments` are the command's own. One that was not given takes the function's default."""
    given = {name: value for name, value in arguments.items() if value is not None and name != "as_json"}
    handler, level, propagate = _Notices(), log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with redirect_stdout(sys.stderr):  # Some libraries print.
            result = function(**given)
    except (ToolretError, OSError) as error:
        advice = "" if isinstance(error, ToolretError) else ". Check the path, its permissions and the free space."
        print(f"error: {printable(str(error))}{advice}", file=sys.stderr)
        raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate
    if arguments["as_json"]:
        typer.echo(json_line(result), nl=False)
    else:
        show(result)
    return result
