"""Streaming JSON arrays and JSON Lines.

The standard decoder does the parsing, one record at a time. Unlike ijson it keeps lone surrogates and large integers,
and it lets us bound the size of a record.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.literals import JSON, MAX_NESTING, MAX_RECORD_CHARS, TOO_LARGE

Numbered = tuple[int, Any]

_CHUNK_CHARS = 2**20
_MAX_SURPLUS_OF_BLANKS = 1_100_000  # A spreadsheet may save all its 1,048,576 rows.
_TOO_DEEP = f"it nests deeper than {MAX_NESTING} levels"
_NOT_BLANK = re.compile(r"[^\s\ufeff]")


@dataclass(frozen=True)
class Unreadable:
    """Stands in for a record that could not be parsed, in a file whose other records can."""

    problem: str


def lines_of(text: IO[str], path: Path, longest: int) -> Iterator[str]:
    """The lines, in pieces of at most `longest` characters. A few kilobytes of gzip can hold millions of blank ones."""
    surplus_of_blanks = 0
    while line := text.readline(longest):
        surplus_of_blanks += 1 if line.isspace() else -1
        if surplus_of_blanks > _MAX_SURPLUS_OF_BLANKS:
            raise ToolretError(f"{path} has over {_MAX_SURPLUS_OF_BLANKS:,} blank lines. Remove them.")
        yield line


def read_json(text: IO[str], path: Path) -> Iterator[Numbered]:
    line_based = _is_line_based(text, path)
    text.seek(0)
    return _read_lines(text, path) if line_based else enumerate(_Values(text, path), 1)


def _is_line_based(text: IO[str], path: Path) -> bool:
    """Whether one of the first lines, which may include bad ones, is a whole object at the margin."""
    filled_lines = filter(str.strip, lines_of(text, path, _CHUNK_CHARS))
    for seen, line in enumerate(islice(filled_lines, 5)):
        if not seen and line.lstrip().startswith("["):
            return False
        whole_line = line.endswith("\n") or len(line) < _CHUNK_CHARS
        if not whole_line:
            return True
        if not seen and line.strip() == "{":
            return False
        if (not seen or line.startswith("{")) and not isinstance(_parse_line(line), Unreadable):
            return True
    return False


def _read_lines(text: IO[str], path: Path) -> Iterator[Numbered]:
    for number, line in enumerate(lines_of(text, path, MAX_RECORD_CHARS + 1), 1):
        if len(line) > MAX_RECORD_CHARS:
            piece = line
            while piece and not piece.endswith("\n"):
                piece = text.readline(_CHUNK_CHARS)
            yield number, Unreadable(TOO_LARGE)
        elif _NOT_BLANK.search(line):
            record = _parse_line(line)
            if isinstance(record, Unreadable) and not line.endswith("\n") and not line.rstrip().endswith("}"):
                raise ToolretError(f"{path} is cut short in line {number}. Fetch it again, or remove that line.")
            yield number, record


def _parse_line(line: str) -> Any:
    try:
        return JSON.decode(line.lstrip("\ufeff"))
    except RecursionError:
        return Unreadable(_TOO_DEEP)
    except ValueError as error:
        return Unreadable(f"it is not JSON ({getattr(error, 'msg', error)})")


class _Values:
    """The members of each top-level array, and any other top-level value. There is no resuming after a fault."""

    def __init__(self, text: IO[str], path: Path) -> None:
        self.text, self.path = text, path
        self.buffer, self.at, self.number = "", 0, 1

    def __iter__(self) -> Iterator[Any]:
        while char := self._peek():
            if char != "[":
                yield self._value()
                continue
            self.at += 1
            while self._peek() != "]":
                yield self._value()
                if self._peek() == ",":
                    self.at += 1
                elif self._peek() != "]":
                    raise self._fault("a comma is missing before it") if self._peek() else self._cut_short()
            self.at += 1

    def _peek(self) -> str:
        while not (found := _NOT_BLANK.search(self.buffer, self.at)):
            self.at = len(self.buffer)
            if not self._fill():
                return ""
        self.at = found.start()
        return found[0]

    def _fill(self) -> bool:
        more = self.text.read(max(_CHUNK_CHARS, len(self.buffer) - self.at))
        if more:
            self.buffer, self.at = self.buffer[self.at :] + more, 0
        return bool(more)

    def _value(self) -> Any:
        while True:
            try:
                value, end = JSON.raw_decode(self.buffer, self.at)
            except RecursionError:
                raise self._fault(_TOO_DEEP) from None
            except json.JSONDecodeError as error:
                ran_out = error.msg.startswith("Unterminated") or error.pos >= len(self.buffer) - 12
                if not ran_out:
                    raise self._fault(f"{error.msg}, near {self.buffer[error.pos : error.pos + 40]!r}") from None
                if len(self.buffer) - self.at > MAX_RECORD_CHARS:
                    raise self._fault(TOO_LARGE) from None
                if not self._fill():
                    raise self._cut_short() from None
                continue
            except ValueError as error:
                raise self._fault(str(error)) from None
            if end - self.at > MAX_RECORD_CHARS:
                raise self._fault(TOO_LARGE)
            # A bare number may go on in the next chunk.
            if isinstance(value, int | float) and len(self.buffer) - end < 3 and self._fill():
                continue
            self.at, self.number = end, self.number + 1
            return value

    def _fault(self, problem: str) -> ToolretError:
        return ToolretError(f"{self.path}, record {self.number} cannot be read: {problem}. Fix or remove that record.")

    def _cut_short(self) -> ToolretError:
        return ToolretError(f"{self.path} is cut short, or broken, at record {self.number}. Fetch or save it again.")
