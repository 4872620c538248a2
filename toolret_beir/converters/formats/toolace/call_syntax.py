"""Finding calls in a ToolACE reply.

Names hold spaces, commas and brackets, and some rows set a call template of their own, so no grammar covers them all.
What they share is an offered name in call position: after an opening bracket or a comma, and before an argument list.
"""

import re
from collections.abc import Iterable

from toolret_beir.converters.formats.conversation import Call

_OPENERS, _CLOSERS = "([{<", ")]}>"
_THINKING = re.compile(r"\A\s*<cot>.*?</cot>", re.DOTALL)
_TO_ARGUMENTS = re.compile(r"[)\]}>]?\s*(?:=>|->|[-:|=~])?\s*[(\[{<]")
_UNOFFERED_CALL = re.compile(r"([^\s\"'=()\[\]{}<>,][^\"=()\[\]{}<>,]{0,200})\((?=\)|\s*[\w$.\[\]-]+\s*=)")
_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.|'(?=\w))*'""", re.DOTALL)
_ARGUMENT = re.compile(r"""\s*["']?([\w$.]+)""")


def find_calls(reply: str, offered: Iterable[str]) -> list[Call]:
    """The calls that a reply consists of, or closes with. Prose that merely names a tool has none."""
    text = _THINKING.sub("", reply).strip()
    names = sorted(filter(None, offered), key=len, reverse=True)
    return _scan(text, names) or _scan(text.rpartition("\n")[2].strip(), names)


def _scan(text: str, names: list[str]) -> list[Call]:
    if not text or text[0] not in _OPENERS:
        return []
    calls: list[Call] = []
    at = 0
    while at < len(text):
        if text[at].isspace() or text[at] in _OPENERS + _CLOSERS + ",;":
            at += 1
            continue
        found = _call_at(text, at, names)
        if found is None:
            if not calls:
                return []
            # Unquoted values with stray brackets can end an argument list early. Resume at the next comma.
            at = text.find(",", at) + 1 or len(text)
            continue
        name, opening = found
        arguments, at = _read_arguments(text, opening)
        calls.append(Call(name, frozenset(arguments)))
    return calls


def _call_at(text: str, at: int, names: list[str]) -> tuple[str, int] | None:
    """The name that is called here, and where its argument list opens."""
    for name in names:
        # A name may itself begin with brackets, which the caller has stepped over.
        start = at - (len(name) - len(name.lstrip(_OPENERS + " ")))
        if text.startswith(name, start) and (link := _TO_ARGUMENTS.match(text, start + len(name))):
            return name, link.end() - 1
    unoffered = _UNOFFERED_CALL.match(text, at)
    return (unoffered[1], unoffered.end() - 1) if unoffered else None


def _read_arguments(text: str, opening: int) -> tuple[list[str], int]:
    """The argument names in the list that opens here, and where it ends."""
    brackets = "([{<" if text[opening] == "<" else "([{"
    closers = _CLOSERS[: len(brackets)]
    names = []
    depth, at = 0, opening
    while at < len(text):
        char = text[at]
        if char in "\"'" and not text[at - 1].isalnum() and (string := _STRING.match(text, at)):
            at = string.end()
            continue
        at += 1
        depth += (char in brackets) - (char in closers)
        if depth == 0:
            break
        if depth == 1 and (char in ",;" or at == opening + 1) and (name := _ARGUMENT.match(text, at)):
            names.append(name[1])
    return names, at
