"""The typed parts of a message, and the items of the Responses API. Each gives events, text or nothing."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from toolret_beir.converters.formats.base import as_list, as_object
from toolret_beir.converters.formats.conversation import Call, Conversation, Result, first, first_text
from toolret_beir.converters.formats.logs.call_syntaxes import calls_in_text
from toolret_beir.converters.formats.logs.failures import reads_as_a_failure

Block = dict[str, Any]
Reader = Callable[[Block, Conversation], str | None]

_BUILT_IN = re.compile(
    r"(web_search|file_search|code_interpreter|image_generation|computer|local_shell|shell|apply_patch)_call"
)


def read_block(block: Block, conversation: Conversation) -> str | None:
    """Add the block's events to the conversation, and return its text."""
    reader = reader_of(block)
    return reader(block, conversation) if reader else None


def reader_of(block: Block) -> Reader | None:
    if isinstance(kind := first(block, ("type", "part_kind", "block_type")), str):
        return _ui_tool if "state" in block and kind.startswith(("tool-", "dynamic-")) else _reader_of_type(kind)
    return next((reader for key, reader in _BY_KEY.items() if block.get(key) is not None), None)


def result_of(fields: Block) -> Result:
    call_id = first_text(fields, ("tool_call_id", "tool_use_id", "call_id", "toolUseId", "toolCallId", "id"))
    return Result(reads_as_a_failure(fields), call_id, first_text(fields, ("name", "toolName", "tool_name")))


def _text(block: Block, conversation: Conversation) -> str | None:
    return None if block.get("thought") else first_text(block, ("text", "content", "value"))


def _call(block: Block, conversation: Conversation) -> None:
    kind = str(block.get("type"))
    if isinstance(written := block.get("value"), str):
        conversation.events += calls_in_text(written, is_a_call=True)
    elif built_in := _BUILT_IN.fullmatch(kind):
        conversation.events.append(Call(built_in[1], built_in=True))
    else:
        for record in as_list(first(block, ("value", "tool_calls")) or block, "messages"):
            conversation.events.append(call := Call.from_record(record, "messages"))
            call.built_in = kind == "server_tool_use"
        if kind == "mcp_call":
            conversation.events.append(result_of(block))


def _result(block: Block, conversation: Conversation) -> None:
    conversation.events.append(result_of(block))


def _ui_tool(block: Block, conversation: Conversation) -> None:
    """The Vercel AI SDK's interface keeps a call and its result in one part, whose type holds the name."""
    conversation.events.append(
        Call.from_record({"name": block.get("toolName") or str(block.get("type"))[5:]} | block, "parts")
    )
    if block.get("state") in ("result", "output-available", "output-error"):
        conversation.events.append(result_of(block))


def _listed_tools(block: Block, conversation: Conversation) -> None:
    conversation.tools.append(
        {"server_label": block.get("server_label"), "tools": as_list(block.get("tools"), "tools")}
    )


def _under(key: str, reader: Reader) -> Reader:
    return lambda block, conversation: reader(as_object(block.get(key), key), conversation)


_BY_TYPE: dict[str, Reader] = {
    r"(input_|output_)?text|refusal|user_prompt": _text,
    r"mcp_list_tools": _listed_tools,
    r"tool_invocation": _under("toolInvocation", _ui_tool),
    r"\w*(tool|call|function)_(result|output|response|return)": _result,
    r"\w*tool_?use|\w*calls?|function|tool": _call,
}
# Bedrock and Gemini name a block's kind by its key.
_BY_KEY: dict[str, Reader] = {
    **{key: _under(key, _call) for key in ("toolUse", "toolRequest", "functionCall", "function_call")},
    **{key: _under(key, _result) for key in ("toolResult", "toolResponse", "functionResponse", "function_response")},
    "toolName": _call,
    "text": _text,
}


@lru_cache(maxsize=1024)
def _reader_of_type(kind: str) -> Reader | None:
    kind = kind[:100].lower().replace("-", "_")
    return next((reader for pattern, reader in _BY_TYPE.items() if re.fullmatch(pattern, kind)), None)
