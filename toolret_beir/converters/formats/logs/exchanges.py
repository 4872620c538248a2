"""A request and its response, of any provider, as a conversation."""

import json
import re
from collections.abc import Iterator
from typing import Any

from toolret_beir.converters.formats.base import Skip, as_list
from toolret_beir.converters.formats.conversation import Conversation, first, first_text
from toolret_beir.converters.formats.logs.blocks import reader_of
from toolret_beir.converters.formats.logs.messages import as_messages, is_message, read_messages
from toolret_beir.core.literals import structure_of, value_at

_MESSAGES = ("messages", "contents", "input", "prompt")
_TOOLS = ("tools", "functions", "toolConfig", "tool_config")
_SETTINGS = ("config", "model_parameters", "invocation_params")
_SYSTEM = ("system", "instructions")
_REPLY_WRAPPERS = (
    "body",
    "choices",
    "candidates",
    "generations",
    "output",
    "message",
    "messages",
    "response",
    "result",
    "item",
    "content_block",
)
_ALTERNATIVES = ("choices", "candidates", "generations")
_MENTIONS_A_CALL = re.compile(r'"(tool|function)[_-]?(call|use)\w*"(?!: (null|\[\]))', re.IGNORECASE)


def request_in(value: Any) -> dict[str, Any] | None:
    """The body of a request to a chat model, if that is what the value holds."""
    for _ in range(3):
        value = structure_of(value) if isinstance(value, str) else value
        if not isinstance(value, dict):
            return None
        if first(value, _MESSAGES):
            return value
        value = first(value, ("body", "json", "params"))
    return None


def read_exchange(request: dict[str, Any], response: Any) -> Conversation:
    response = structure_of(response) if isinstance(response, str) else response
    conversation = Conversation(tools=_tools(request), is_exchange=bool(response))
    if not conversation.tools and (prompt := first(request, _SYSTEM)):
        read_messages([{"role": "system", "content": prompt}], conversation, "system")
    messages = as_messages(first(request, _MESSAGES))
    read_messages(messages, conversation, "user")
    if response:
        try:
            read_messages(list(_replies(response)), conversation, "assistant", start=len(messages) + 1)
        except Skip as skip:
            conversation.events.append(Skip(skip.reason, skip.detail))
    body = first(response, ("body",)) or response if isinstance(response, dict) else None
    if isinstance(body, dict) and (body.get("object") == "response" or isinstance(body.get("output"), list)):
        # The Responses API keeps the history, and repeats the tools.
        conversation.id, conversation.tools = first_text(body, ("id",)), conversation.tools or _tools(body)
    conversation.continues = first_text(request, ("previous_response_id",))
    return conversation


def _tools(request: dict[str, Any]) -> list[Any]:
    if tools := first(request, _TOOLS):
        return [*as_list(tools, "tools")]
    settings = first(request, _SETTINGS)
    return _tools(settings) if isinstance(settings, dict) else []


def _replies(response: Any) -> Iterator[Any]:
    """The messages in a response, under whatever the provider or the logger wrapped them in."""
    if isinstance(response, str) and response.startswith(("data:", "event:")):
        lines = (structure_of(line[5:].strip()) for line in response.splitlines() if line.startswith("data:"))
        response = [chunk for chunk in lines if isinstance(chunk, dict)]
    if isinstance(response, list):
        if deltas := [
            delta for chunk in response if isinstance(delta := value_at(chunk, ("choices", "0", "delta")), dict)
        ]:
            yield _streamed(deltas)
        else:
            yield from (message for item in response for message in _replies(item))
    elif not isinstance(response, dict):
        yield {"content": response}
    elif is_message(response) or ("type" in response and reader_of(response)):
        yield response
    elif wrapper := next((key for key in _REPLY_WRAPPERS if response.get(key)), None):
        inner = response[wrapper]
        inner = structure_of(inner) if isinstance(inner, str) else inner
        yield from _replies(inner[0] if wrapper in _ALTERNATIVES and isinstance(inner, list) else inner)
    elif error := response.get("error"):
        raise Skip("failed_request", f"the request failed: {str(value_at(error, ['message']) or error)[:80]}")
    elif is_message(response.get("content")):
        yield response["content"]
    elif "toolName" in response:
        yield response
    elif response.keys() & {"content", "tool_calls", "toolCalls", "function_call"}:
        yield {"role": "assistant"} | response
    elif response.keys() >= {"name", "arguments"}:
        yield {"tool_calls": [response]}
    elif _MENTIONS_A_CALL.search(json.dumps(response)):
        raise Skip(
            "unreadable_call", f"the reply holds a call in an unknown layout, with the keys {', '.join(response)[:80]}"
        )
    elif response.get("output") != []:
        yield {"content": ""}


def _streamed(deltas: list[dict[str, Any]]) -> dict[str, Any]:
    """Only the first piece of a streamed call has its name."""
    pieces = (piece for delta in deltas for piece in as_list(delta.get("tool_calls"), "tool_calls"))
    calls = [piece for piece in pieces if value_at(piece, ("function", "name"))]
    return {"content": "".join(first_text(delta, ("content",)) for delta in deltas), "tool_calls": calls}
