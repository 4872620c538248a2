"""The `toolret-beir` command."""

import importlib
import os
import signal
import sys
from typing import Annotated

import typer

import toolret_beir
from toolret_beir.cli.help import with_grouped_help
from toolret_beir.cli.running import typer_callback

COMMANDS = [importlib.import_module(f"toolret_beir.commands.{name}").COMMAND for name in toolret_beir._COMMANDS]

app = typer.Typer(
    help="Convert tool-use data to BEIR, mine hard negatives, and publish the result. Try: toolret-beir build demo",
    no_args_is_help=True,
    add_completion=False,
    add_help_option=False,  # Typer's own imports pydantic when it is not given, which slows every command's help.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)

for command in COMMANDS:
    app.command(command.name, cls=with_grouped_help(command), help=command.summary)(typer_callback(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("toolret-beir"))
        raise typer.Exit


def _show_help(context: typer.Context, wanted: bool) -> None:
    if wanted:
        print(context.get_help())
        raise typer.Exit


@app.callback()
def _root(
    help: Annotated[
        bool, typer.Option("-h", "--help", callback=_show_help, is_eager=True, help="Show this message.")
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Left alone, SIGTERM ends the process on the spot, and its temporary files stay.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        try:
            app(prog_name="toolret-beir")
        finally:
            sys.stdout.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        is_unread = isinstance(error, BrokenPipeError)
        sys.exit(1 if is_unread else f"error: The output could not be written ({error}). Check the free space.")
