"""The notations in which a ToolACE system prompt lists its tools. One prompt may mix them."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from toolret_beir.converters.formats.base import Skip
from toolret_beir.converters.formats.toolace.outline import parse_markdown, parse_xml, parse_yaml_like
from toolret_beir.core.literals import structure_of

_START = re.compile(
    r"""^(?:(?P<json>\[\s*\{\s*"|\{"(?:tool_)?name")|(?P<html><table\b)|(?P<latex>\\begin\{tabular\})"""
    r"""|(?P<xml><tool_name>)|(?P<markdown>- \*\*tool_name\*\*:)|(?P<yaml>tool_name:))"""
    r"""|(?<=[:：] )(?P<inline>\[\{"name")""",
    re.MULTILINE,
)
_AFTER_TOOLS = re.compile(r"^Please use the following format", re.MULTILINE)
_DECODER = json.JSONDecoder(strict=False)


def read_tools(prompt: str) -> Iterator[Any]:
    prompt = _AFTER_TOOLS.split(prompt.replace("\r\n", "\n"), maxsplit=1)[0]
    start = _START.search(prompt)
    while start:
        notation = str(start.lastgroup)
        try:
            if notation in ("json", "inline"):
                value, end = _DECODER.raw_decode(prompt, start.start())
                yield from value if isinstance(value, list) else [value]
                start = _START.search(prompt, end)
            else:
                following = _START.search(prompt, start.end())
                yield from _PARSERS[notation](prompt[start.start() : following.start() if following else None])
                start = following
        except (ValueError, RecursionError) as error:
            raise Skip("malformed", f"a tool in the system prompt is not readable as {notation}: {error}") from None


def _parse_html(block: str) -> list[Any]:
    # Cells are not escaped, so an HTML parser would swallow any tags that a description mentions.
    rows = [row.partition("</tr>")[0].strip() for row in block.split("<tr>")[1:]]
    return _table([re.split(r"</t[hd]>\s*<t[hd]>", row[len("<td>") : -len("</td>")]) for row in rows])


def _parse_latex(block: str) -> list[Any]:
    body = block.partition("\\hline")[2].partition("\\end{tabular}")[0]
    rows = [row.strip().split(" & ") for row in body.split("\\\\ \\hline") if row.strip()]
    return _table([_rejoin(cells, len(rows[0])) for cells in rows])


def _rejoin(pieces: list[str], width: int) -> list[str]:
    """Undo the splits at an unescaped `&` in a cell. The cells after the name and the definition are literals."""
    if len(pieces) <= width:
        return pieces
    cells: list[str] = []
    pending: list[str] = []
    for piece in reversed(pieces[2:]):
        pending.insert(0, piece)
        if len(cells) < width - 2 and not isinstance(structure_of(" & ".join(pending)), str):
            cells.insert(0, " & ".join(pending))
            pending = []
    return [pieces[0], " & ".join([pieces[1], *pending]), *cells]


def _table(rows: list[list[str]]) -> list[Any]:
    if len(rows) < 2 or any(len(cells) != len(rows[0]) for cells in rows):
        raise ValueError("its rows do not match its header")
    return [{key: structure_of(cell.strip()) for key, cell in zip(rows[0], cells, strict=True)} for cells in rows[1:]]


_PARSERS: dict[str, Callable[[str], list[Any]]] = {
    "html": _parse_html,
    "latex": _parse_latex,
    "xml": lambda block: [parse_xml(block)],
    "markdown": lambda block: [parse_markdown(block)],
    "yaml": lambda block: [parse_yaml_like(block)],
}
