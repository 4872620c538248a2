"""The `toolret-beir` command."""

from importlib.metadata import version
from typing import Annotated

import typer

from toolret_beir.cli import data_commands, model_commands

app = typer.Typer(
    help="Convert tool-use data to BEIR, mine hard negatives, and publish the result. Try: toolret-beir build demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)

for command in (
    data_commands.convert,
    model_commands.mine_negatives,
    data_commands.push,
    data_commands.build,
    data_commands.inspect,
    data_commands.export,
    model_commands.evaluate,
    model_commands.compare,
    model_commands.instruct,
    model_commands.train,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(version("toolret-beir"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    app(prog_name="toolret-beir")
