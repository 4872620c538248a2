"""Strings shaped like API keys. Public tool data holds some, as example values and in queries."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

REDACTED = "REDACTED"

# Each pattern begins with a literal, which lets the engine skip ahead; one big alternation is ten times slower.
_SHAPES = {
    "GitHub token": r"gh[pousr]_[A-Za-z0-9]{30,}",
    "GitHub access token": r"github_pat_\w{40,}",
    "GitLab token": r"glpat-[\w-]{20,}",
    "Hugging Face token": r"hf_[A-Za-z0-9]{30,}",
    "OpenAI or Anthropic key": r"sk-(?=[\w-]*\d)(?=[\w-]*[A-Za-z0-9]{20})[\w-]{30,}",
    "Stripe key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}",
    "AWS access key": r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])",
    "Google API key": r"AIza[\w-]{35}",
    "Slack token": r"xox[abeprs]-[A-Za-z0-9-]{20,}",
    "JSON web token": r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}",
    "private key": r"-----BEGIN [A-Z ]*PRIVATE KEY-----"
    r"(?:[\w+/=\s:,]|\\+[nr/]|-(?!----)){20,}(?:-----END [A-Z ]+-----)?",
}
# Not in the middle of a word, though `\n` or `%20` just before is an escape and no word.
_BOUNDARY = re.compile(r"(?:\A|[^A-Za-z0-9]|\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2})\Z")
_PATTERNS = {kind: re.compile(shape, re.ASCII) for kind, shape in _SHAPES.items()}
_RAPIDAPI_HINT = re.compile(r"msh[0-9a-f]{10,20}p1?[0-9a-f]{4,8}jsn[0-9a-f]{8,16}")


def key_spans(text: str) -> Iterator[tuple[int, int, str]]:
    for kind, pattern in _PATTERNS.items():
        for match in pattern.finditer(text):
            if _BOUNDARY.search(text[max(0, match.start() - 6) : match.start()]):
                yield match.start(), match.end(), kind
    for match in _RAPIDAPI_HINT.finditer(text):
        before = text[max(0, match.start() - 10) : match.start()]
        yield match.start() - (len(before) - len(before.rstrip("0123456789abcdef"))), match.end(), "RapidAPI key"


def redact(text: str) -> str:
    pieces, done = [], 0
    for start, end, _ in sorted(key_spans(text)):
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def key_kinds(record: Any) -> list[str]:
    """The kinds of key that occur anywhere in a record."""
    return list(dict.fromkeys(kind for _, _, kind in key_spans(msgspec.json.encode(record).decode())))
