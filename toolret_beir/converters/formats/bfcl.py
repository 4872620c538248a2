"""The single-turn categories of the Berkeley Function Calling Leaderboard."""

import re
from collections.abc import Iterator

from toolret_beir.converters.formats.base import Context, Example, FileKind, Row, Skip, as_list, as_object
from toolret_beir.converters.formats.calls import OfferedTools
from toolret_beir.converters.formats.context import Deferred
from toolret_beir.converters.formats.conversation import Call

_NOT_SINGLE_TURN = ("multi_turn", "memory", "web_search", "format_sensitivity")


def _answer(row: Row, context: Context) -> list[Deferred]:
    calls = []
    for item in row.items_of("ground_truth"):
        if isinstance(item, str) and not item.lstrip().startswith("{"):
            calls.append(Call(item.partition("(")[0]))
            continue
        for name, arguments in as_object(item, "ground_truth").items():
            calls.append(Call(name, frozenset(arguments if isinstance(arguments, dict) else ())))
    return [Deferred(("answer", row.key("id")), calls)]


def _question(row: Row, context: Context) -> Iterator[Example]:
    offer = OfferedTools.of_records(row.items_of("function"), context, "function")
    category = _category(row)
    calls = [call for pending in context.claim(("answer", row.key("id"))) for call in pending.value]
    if not calls:
        if "relevance" in category:
            raise Skip("no_call", f"the category {category} names no right tool")
        raise Skip("no_answer", f"possible_answer/{context.file.name} has no answer to {row['id']}")
    messages = [as_object(item, "question") for turn in row.items_of("question") for item in as_list(turn, "question")]
    said = "\n".join(str(message.get("content") or "") for message in messages if message.get("role") == "user")
    if not said.strip():
        raise Skip("malformed", "`question` has no user message")
    yield Example(said, offer.labels(calls), metadata={"task": category}, offered=offer.tools)


def _category(row: Row) -> str:
    return re.sub(r"_\d+(-.*)?$", "", str(row.get("id")))


def _refusal(row: Row) -> str | None:
    if _category(row).startswith(_NOT_SINGLE_TURN):
        return f"the BFCL category {_category(row)} is not single-turn"
    return None


FILE_KINDS = [
    FileKind(
        "bfcl",
        _question,
        ("id", "question"),
        ("function",),
        fits=lambda row, file: "function" in row or _refusal(row) is not None,
        refuses=_refusal,
        companion="possible_answer",
    ),
    FileKind(
        "bfcl", _answer, ("id", "ground_truth"), has_queries=False, fits=lambda row, _: len(row) <= 3, refuses=_refusal
    ),
]
