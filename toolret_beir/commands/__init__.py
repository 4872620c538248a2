"""A package for each command. Its `__init__` has its `COMMAND`, and it holds these modules and any work of its own:

- `options`: its flags, which are its function's arguments. It imports nothing heavy, since `--help` is made from it.
- `run`: its function, which is named as the package is.
- `result`: what that returns, and `report`, which prints it.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from toolret_beir.core.options import Flag, Option, Options


@dataclass(frozen=True, kw_only=True)
class Output(Options):
    """The flags that only the terminal has."""

    json: Annotated[bool, Flag("Print the result as JSON.")] = False


@dataclass(frozen=True, kw_only=True)
class TableOutput(Output):
    format: Annotated[str, Flag("How the table is printed.", choices=("table", "markdown", "csv"))] = "table"


@dataclass(frozen=True)
class Command:
    options: type[Options]
    summary: str
    example: str
    output: type[Output] = Output

    @property
    def function(self) -> str:
        """The name of its function and its package."""
        return self.options.__module__.split(".")[-2]

    @property
    def name(self) -> str:
        return self.function.replace("_", "-")

    @property
    def declared(self) -> dict[str, Option]:
        return self.options.declared() | self.output.declared()


def report_of(function: str) -> Callable[[Any], None]:
    report: Callable[[Any], None] = importlib.import_module(f"{__name__}.{function}.result").report
    return report
