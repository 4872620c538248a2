"""Calling a public function for a command: its notices, its output and its exit code."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from inspect import Parameter, Signature
from typing import Any, get_args

import typer

import toolret_beir
from toolret_beir.commands import Command, TableOutput, report_of
from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.core.files import json_line
from toolret_beir.core.options import Option
from toolret_beir.core.progress import log
from toolret_beir.core.terminal import printable


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        # The stream is looked up each time, since a progress bar swaps it in order to print above itself.
        print(prefix + printable(record.getMessage()), file=sys.stderr)


def typer_callback(command: Command) -> Callable[..., None]:
    def run(**arguments: Any) -> None:
        # A flag that was not given takes the function's default.
        given = {name: value for name, value in arguments.items() if value is not None}
        terminal_flags = {name: given.pop(name) for name in command.output.declared() if name in given}
        with _notices_and_exit_codes():
            output = command.output.of(**terminal_flags)
            result = getattr(toolret_beir, command.function)(**given)
        if output.json:
            typer.echo(json_line(result), nl=False)
        elif isinstance(output, TableOutput) and output.format != "table":
            print(result.text(output.format), end="")
        else:
            report_of(command.function)(result)
        if not getattr(result, "ok", True):
            raise typer.Exit(1)

    run.__signature__ = Signature(list(map(_typer_parameter, command.declared.values())))  # type: ignore[attr-defined]
    return run


def _typer_parameter(option: Option) -> Parameter:
    accepted = get_args(option.parameter.annotation) or [option.parameter.annotation]
    value_type: Any = next((kind for kind in (bool, int, float) if kind in accepted), str)
    default = ... if option.required else None
    if option.flag.argument:
        declaration = typer.Argument(default, metavar=option.flag.metavar)
    else:
        declaration = typer.Option(default, option.switch if option.is_switch else f"--{option.key}")
    annotation = list[str] if option.flag.repeatable else value_type
    return Parameter(option.parameter.name, Parameter.KEYWORD_ONLY, default=declaration, annotation=annotation)


@contextmanager
def _notices_and_exit_codes() -> Iterator[None]:
    handler, level, propagate = _Notices(), log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with redirect_stdout(sys.stderr):  # Some libraries print.
            yield
    except (ToolretError, OSError) as error:
        advice = "" if isinstance(error, ToolretError) else ". Check the path, its permissions and the free space."
        print(f"error: {printable(str(error))}{advice}", file=sys.stderr)
        raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
    except MemoryError:
        print("error: Out of memory. Give the command more, or less data at once.", file=sys.stderr)
        raise typer.Exit(1) from None
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate
