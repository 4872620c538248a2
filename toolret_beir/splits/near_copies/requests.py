"""Telling two requests that share a wording, such as "send it by Gmail" and "send it by Slack", from two copies."""

import re
import zlib
from functools import lru_cache

from toolret_beir.core.literals import structure_of
from toolret_beir.core.records import Request, Tool
from toolret_beir.dataset.compact import split_words, tool_description

_WORD = re.compile(r"[^\W\d_]+")
_STEM_LETTERS = 5
# A word with a capital is no mere value if it is the means, or a German noun, which unlike a name follows an article.
_BEFORE_A_THING = re.compile(
    r"\b(?:by|via|using|through|per|über"
    r"|(?:d(?:er|ie|as|en|em|es)|(?:k?ein|mein|dein|sein|ihr|unser|dies)(?:e[mnrs]?)?|alle|zu[mr]|im|vom|ins)"
    r"(?: [a-zäöüß]+e[mnrs]?)*)$",
    re.IGNORECASE,
)
_FUNCTION_WORDS = frozenset({"and", "for", "from", "that", "the", "this", "with", "you", "your"})


def tools_hash(request: Request) -> int:
    return sum(zlib.crc32(tool.id.encode("utf-8", "replace")) for tool in request.tools) % 2**32


def ask_for_different_things(one: Request, other: Request) -> bool:
    """Whether they have no tool in common, and each has a word of its own that says what it wants."""
    if not one.tools or not other.tools or not set(map(tool_key, one.tools)).isdisjoint(map(tool_key, other.tools)):
        return False
    return _says_what_it_wants(one, other.text) and _says_what_it_wants(other, one.text)


def tool_key(tool: Tool) -> str:
    """What a tool has in common with its other versions, and with itself in another dataset."""
    return str(tool.metadata.get("name") or tool.id).casefold()


def _says_what_it_wants(request: Request, other_text: str) -> bool:
    words, theirs = request.text.split(), set(other_text.split())
    telling: set[str] = set()
    for at, word in enumerate(words):
        if word in theirs:
            continue
        if word[0].isupper() and _BEFORE_A_THING.search(" ".join(words[max(0, at - 4) : at])):
            telling |= _stems(word)
        for tool in request.tools:
            telling |= _stems(word) & _words_of_tool(tool)
    return bool(telling) and bool(telling.difference(*map(_stems, theirs)))


@lru_cache(maxsize=4096)
def _words_of_tool(tool: Tool) -> frozenset[str]:
    """Not those of its parameters, which give values as examples."""
    name = f"{tool.metadata.get('server', '')} {tool.metadata.get('name') or tool.title}"
    return _stems(f"{name} {split_words(name)} {tool_description(structure_of(tool.text))}")


@lru_cache(maxsize=2**15)
def _stems(text: str) -> frozenset[str]:
    words = _WORD.findall(text.upper().casefold())
    return frozenset(word[:_STEM_LETTERS] for word in words if len(word) > 2 and word not in _FUNCTION_WORDS)
