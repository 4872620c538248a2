"""Lines and tables on standard output. Text from the data is never read as markup."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from toolret_beir.core.literals import encodable


def printable(text: str) -> str:
    """Text from the data cannot send escape sequences to the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in encodable(text))


def say(text: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "replace").decode(encoding))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    body = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for at, name in enumerate(header):
        numeric = all(row[at].strip("-0123456789.,") == "" for row in body)
        drawn.add_column(Text(printable(name)), justify="right" if numeric else "left", overflow="fold")
    for row in body:
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 200)
    console.print()
    console.print(drawn)
    console.print()


def counts(values: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in values.items())
