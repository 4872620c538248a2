"""Finding the tools that a request names, in any spelling, with or without their server."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from toolret_beir.core.records import Tool
from toolret_beir.dataset.compact import Outline, split_words

_PIECE = re.compile(r"[A-Za-z0-9_.:/{}-]+|[^\W\x00-\x7f]+")
_NAMESPACE = re.compile(r"__|[.:/]")
_NO_LETTER = re.compile(r"[\W_]+")
_HARNESS_PREFIX = re.compile(r"mcp__(.+?)__(.+)")
_SAYS_LITTLE = {"mcp", "server", "remote", "api"}
_CUES = {"use", "run", "call", "invoke", "tool", "function"}
_QUOTES = "`'\"“‘"
_MOST_PIECES = 16


class _Named(NamedTuple):
    tool: int
    spelling: str
    is_one_word: bool


class NameIndex:
    def __init__(self, tools: Sequence[Tool], outlines: Sequence[Outline]) -> None:
        self._tools: dict[str, list[_Named]] = {}
        self._servers = [_key(_brand(server_of(tool, outline))) for tool, outline in zip(tools, outlines, strict=True)]
        for number, (tool, outline) in enumerate(zip(tools, outlines, strict=True)):
            for spelling in filter(_key, dict.fromkeys(_spellings(tool, outline))):
                named = _Named(number, spelling, " " not in split_words(spelling))
                self._tools.setdefault(_key(spelling), []).append(named)

    def find(self, request: str) -> dict[int, int]:
        """The tools that it names. Each scores 1, 1 more for its very spelling, and 2 more if its server is named."""
        pieces, letters = list(_PIECE.finditer(request)), _key(request)
        keys = [_key(piece[0]) for piece in pieces]
        found: dict[int, int] = {}
        start = 0
        while start < len(pieces):
            end, matches = self._longest_name(pieces[start][0], keys, start)
            text = request[pieces[start].start() : pieces[end - 1].end()].strip(".:")
            is_quoted = pieces[start].start() > 0 and request[pieces[start].start() - 1] in _QUOTES
            is_cued = is_quoted or len(pieces) == 1 or not _CUES.isdisjoint(keys[max(0, start - 1) : end + 1])
            # A name such as `search` is also a plain word.
            for match in (match for match in matches if is_cued or not match.is_one_word or not text.isalpha()):
                server = self._servers[match.tool]
                strength = 1 + text.endswith(match.spelling) + 2 * bool(server and server in letters)
                found[match.tool] = max(found.get(match.tool, 0), strength)
            start = end
        return found

    def _longest_name(self, piece: str, keys: list[str], start: int) -> tuple[int, list[_Named]]:
        """Where the longest name that starts here ends. `list_users` does not name a tool called `list`."""
        for end in range(min(len(keys), start + _MOST_PIECES), start, -1):
            if matches := self._tools.get("".join(keys[start:end])):
                return end, matches
        # A harness may put a namespace of its own in front.
        rests = (_key(piece[mark.end() :]) for mark in islice(_NAMESPACE.finditer(piece), _MOST_PIECES))
        named = (match for rest in rests for match in self._tools.get(rest, ()))
        return start + 1, [match for match in named if not match.is_one_word or "__" in piece]


def server_of(tool: Tool, outline: Outline) -> str:
    prefixed = _HARNESS_PREFIX.fullmatch(outline.names[-1]) if outline.names else None
    return str(tool.metadata.get("server") or (prefixed[1] if prefixed else ""))


def _spellings(tool: Tool, outline: Outline) -> Iterator[str]:
    server = server_of(tool, outline)
    # Without a server, the names before the last are a service's or a category's.
    own = [name for name in outline.names if name != server] if server else outline.names[-1:]
    yield from (tool.title, " ".join(outline.names), " ".join(outline.names[-2:]))
    for name in own:
        yield name
        bare = prefixed[2] if (prefixed := _HARNESS_PREFIX.fullmatch(name)) else name
        if server:
            bare = re.sub(rf"^(?:{re.escape(server)}|{re.escape(_brand(server))})[\W_]+", "", bare, flags=re.IGNORECASE)
            yield from (bare, *(f"{prefix} {rest}" for prefix in (server, _brand(server)) for rest in (name, bare)))


def _brand(server: str) -> str:
    """What people call a server such as `okta-mcp-server`."""
    return " ".join(word for word in _NO_LETTER.split(server) if word.lower() not in _SAYS_LITTLE) or server


def _key(text: str) -> str:
    return _NO_LETTER.sub("", text).casefold()
