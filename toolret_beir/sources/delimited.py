"""CSV and TSV as spreadsheets save them."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.literals import MAX_RECORD_CHARS, TOO_LARGE
from toolret_beir.sources.json_stream import Numbered, Unreadable, lines_of

HeaderGuess = Callable[[list[str]], list[str] | None]
"""Given a row near the top: the row itself if it is a known header, names for it if the file has none, else None."""

_DELIMITERS = ("\t", ",", ";", "|")
_HEADER_SEARCH_ROWS = 20


def read_delimited(text: IO[str], path: Path, guess_header: HeaderGuess) -> Iterator[Numbered]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    delimiter, skip, header = _find_header(text.read(2**18), guess_header)
    text.seek(0)
    named = [name.casefold() for name in header if name]
    if len(set(named)) < len(named):
        raise ToolretError(f"{path} has two columns of one name: {', '.join(header)}. Rename one.")
    lines = _Lines(text, path)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True)
    for _ in range(skip):
        next(lines)
    while True:
        number, lines.record = skip + reader.line_num + 1, []
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if len(lines.record) > 1 or lines.ended:
                # The lines that the open quote took in may be rows of their own, so no row after it can be trusted.
                raise ToolretError(
                    f"{path}, line {number} opens a quote that is never properly closed ({error}). "
                    "Fix the quote; if the file is cut short, save it again."
                ) from None
            # Plain TSV does not quote, so a cell may simply begin with a quotation mark.
            cells = lines.record[0].rstrip("\n").split(delimiter)
        each_line_is_a_row = len(lines.record) > 1 and all(line.count("\t") == len(header) - 1 for line in lines.record)
        if delimiter == "\t" and each_line_is_a_row:
            raise ToolretError(
                f"{path}, line {number} opens a quote that takes in whole rows. Double it, and quote the cell."
            )
        if not any(cell.strip() for cell in cells) or [cell.strip() for cell in cells] == header:
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            yield number, Unreadable(f"it has {len(cells)} cells for {len(header)} columns; quote its {delimiter!r}")
        elif len(cells) < len(named) and not lines.record[-1].endswith("\n"):
            raise ToolretError(f"{path} is cut short in line {number}. Save it again, or remove that line.")
        else:
            yield number, {name: cell for name, cell in zip(header, cells, strict=False) if name}


class _Lines:
    """The file's lines, remembering those of the current record."""

    def __init__(self, text: IO[str], path: Path) -> None:
        self.lines, self.path = lines_of(text, path, MAX_RECORD_CHARS + 1), path
        self.record: list[str] = []
        self.size, self.ended = 0, False

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = next(self.lines, "")
        self.size = len(line) + self.size * bool(self.record)
        if self.size > MAX_RECORD_CHARS:
            raise ToolretError(f"{self.path} has a row that cannot be read: {TOO_LARGE}. Remove that row.")
        if not line:
            self.ended = True
            raise StopIteration
        self.record.append(line)
        return line


def _find_header(sample: str, guess_header: HeaderGuess) -> tuple[str, int, list[str]]:
    """The delimiter, how many lines come before the data, and the column names."""
    widest: tuple[str, int, list[str]] = ",", 0, []
    for number, line in enumerate(islice(io.StringIO(sample), _HEADER_SEARCH_ROWS)):
        for delimiter in _DELIMITERS:
            reader = csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != "\t")
            cells = [cell.strip() for cell in next(reader, [])]
            if header := guess_header(cells):
                return delimiter, number + (header == cells), header
            if any(cells) and min(sum(map(bool, cells)), 2) > len(widest[2]):
                widest = delimiter, number + 1, cells
    return widest
