"""Chat logs: OpenAI, Anthropic, ShareGPT and Hermes."""

import re
from collections.abc import Iterator
from typing import Any

from toolret_beir.converters.formats.base import Context, Example, FileKind, Row, Skip, as_list, as_object
from toolret_beir.converters.formats.calls import Call, OfferedTools
from toolret_beir.converters.formats.dialogue import Turn, dialogue_examples
from toolret_beir.core.literals import structure_of

_USERS = ("user", "human")
_CALLERS = ("function_call", "tool_call")
_ASSISTANTS = ("assistant", "gpt", "model", "ai")
_NEVER_CALLING = ("system", "developer", "tool", "function", "observation", "function_response", "ipython")
_TOOLS_TAG = re.compile(r"<tools>\s*([\[{].*?)(?:</tools>|\Z)", re.DOTALL)
_CALL_TAG = re.compile(r"<tool_call>\s*([{<](?!/).*?)(?:</tool_call>|\Z)", re.DOTALL)
_FUNCTION_TAG = re.compile(r"<function=([^>]+)>")
_REMINDER = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)


def _dialogue(row: Row, context: Context) -> Iterator[Example | Skip]:
    messages = [as_object(item, "messages") for item in row.items_of("messages")]
    messages += [as_object(item, "answer") for item in _answer(row.get("answer"))]
    prompts = [_text(row.get("system")), *(_text(_content(item)) for item in messages if _role(item) == "system")]
    offered = as_list(row.get("tools"), "tools") or [tool for prompt in prompts for tool in _tagged_tools(prompt)]
    offer = OfferedTools(offered, context)

    turns = [Turn(0, "")]
    for number, message in enumerate(messages, 1):
        if _role(message) in _USERS:
            if not _is_tool_result(_content(message)):
                turns.append(Turn(number, _text(_content(message))))
            continue
        try:
            turns[-1].calls += _calls(message)
        except Skip as skip:
            turns[-1].fault = skip
    if not turns[0].calls and not turns[0].fault:
        del turns[0]  # Nothing was called before the user first spoke.
    yield from dialogue_examples(turns, offer, context.history)


def _answer(cell: Any) -> list[Any]:
    """The closing reply, in logs that keep it apart from the messages that led to it."""
    cell = structure_of(cell) if isinstance(cell, str) else cell
    if isinstance(cell, dict) and "choices" in cell:
        cell = [as_object(choice, "answer").get("message") for choice in as_list(cell["choices"], "answer")[:1]]
    if isinstance(cell, str):
        return [{"role": "assistant", "content": cell}]
    if isinstance(cell, dict):
        return [{"role": "assistant"} | cell]
    return cell if isinstance(cell, list) else []


def _role(message: dict[str, Any]) -> str:
    return str(message.get("role") or message.get("from") or "").strip().lower()


def _content(message: dict[str, Any]) -> Any:
    content = message.get("content") or message.get("value")
    if isinstance(content, str) and content.startswith("[{"):
        blocks = structure_of(content)
        if isinstance(blocks, list) and all(isinstance(block, dict) and "type" in block for block in blocks):
            return blocks
    return content


def _blocks(content: Any, kind: str) -> list[dict[str, Any]]:
    blocks = content if isinstance(content, list) else []
    return [block for block in blocks if isinstance(block, dict) and str(block.get("type")).endswith(kind)]


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(str(block.get("text") or "") for block in _blocks(content, "text"))


def _is_tool_result(content: Any) -> bool:
    """Anthropic and Hermes return a tool's result in the user's role."""
    text = _REMINDER.sub("", _text(content)).strip()
    return text.startswith("<tool_response>") or (bool(_blocks(content, "tool_result")) and not text)


def _tagged_tools(prompt: str) -> Iterator[Any]:
    for tagged in _TOOLS_TAG.findall(prompt):
        whole = structure_of(tagged)
        yield from filter(str.strip, tagged.split("\n")) if isinstance(whole, str) else as_list(whole, "<tools>")


def _calls(message: dict[str, Any]) -> list[Call]:
    role, content = _role(message), _content(message)
    if message.get("type") == "function_call":
        records = [message]
    elif role in _CALLERS:
        records = _CALL_TAG.findall(_text(content)) or as_list(content, role)
    elif role in _ASSISTANTS:
        records = (
            as_list(message.get("tool_calls") or message.get("function_call"), "tool_calls")
            + _blocks(content, "tool_use")
            + _CALL_TAG.findall(_text(content))
        )
    elif role in _NEVER_CALLING or (not role and "type" in message):
        records = []
    else:
        raise Skip("malformed", f"a message has the unknown role {role[:40]!r}")
    return list(map(_call, records))


def _call(record: Any) -> Call:
    tag = _FUNCTION_TAG.match(record) if isinstance(record, str) else None
    return Call(tag[1]) if tag else Call.from_record(record, "messages")


FILE_KINDS = [
    FileKind(
        "chat",
        _dialogue,
        ("messages",),
        ("tools", "system", "answer"),
        aliases={"messages": ("conversations", "conversation"), "tools": ("functions",), "answer": ("response",)},
    )
]
