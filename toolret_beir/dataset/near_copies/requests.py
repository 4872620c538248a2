"""Telling two requests that share a wording, such as "send it by Gmail" and "send it by Slack", from two copies."""

import re
import zlib
from functools import lru_cache

from toolret_beir.core.literals import structure_of
from toolret_beir.core.records import Request, Tool
from toolret_beir.dataset.compact import split_words, tool_description

_WORD = re.compile(r"[^\W\d_]+")
_STEM_LETTERS = 5
_MEANS = re.compile(r"\b(?:by|via|using|through|per|über) ([A-Z][^\W\d_]+)")
# German gives every noun a capital. One after an article or a possessive is a thing, and a name seldom has either.
_GERMAN_NOUN = re.compile(
    r"\b(?:d(?:er|ie|as|en|em|es)|(?:k?ein|mein|dein|sein|ihr|unser|dies)(?:e[mnrs]?)?|alle|zu[mr]|[iv]o?m|ins)"
    r"(?: [a-zäöüß]+e[mnrs]?)* ([A-ZÄÖÜ][^\W\d_]+)"
)
_FUNCTION_WORDS = frozenset({"and", "for", "from", "that", "the", "this", "with", "you", "your"})


def tools_hash(request: Request) -> int:
    return sum(zlib.crc32(tool.id.encode("utf-8", "replace")) for tool in request.tools) % 2**32


def ask_for_different_things(one: Request, other: Request) -> bool:
    """Whether they have no tool in common, and each has a word of its own that says what it wants."""
    if not one.tools or not other.tools or not set(map(tool_key, one.tools)).isdisjoint(map(tool_key, other.tools)):
        return False
    ours, theirs = _stems(one.text), _stems(other.text)
    return _says_what_it_wants(one, ours - theirs) and _says_what_it_wants(other, theirs - ours)


def tool_key(tool: Tool) -> str:
    """What a tool has in common with its other versions, and with itself in another dataset."""
    return str(tool.metadata.get("name") or tool.id).casefold()


def _says_what_it_wants(request: Request, own_words: set[str]) -> bool:
    wanted = _stems(" ".join(_MEANS.findall(request.text) + _GERMAN_NOUN.findall(request.text)))
    return any(not own_words.isdisjoint(words) for words in (wanted, *map(_words_of_tool, request.tools)))


@lru_cache(maxsize=4096)
def _words_of_tool(tool: Tool) -> set[str]:
    """Not those of its parameters, which give values as examples."""
    name = f"{tool.metadata.get('server', '')} {tool.metadata.get('name') or tool.title}"
    return _stems(f"{name} {split_words(name)} {tool_description(structure_of(tool.text))}")


def _stems(text: str) -> set[str]:
    words = _WORD.findall(text.upper().casefold())
    return {word[:_STEM_LETTERS] for word in words if len(word) > 2 and word not in _FUNCTION_WORDS}
