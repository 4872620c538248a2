"""OpenTelemetry spans and Langfuse observations. Each call to a model in them is an exchange."""

from collections.abc import Iterator
from typing import Any

from toolret_beir.converters.formats.base import Context, Example, Row, Skip, as_list, as_object
from toolret_beir.converters.formats.conversation import Conversation, first, first_text
from toolret_beir.converters.formats.logs.exchanges import read_exchange, request_in
from toolret_beir.converters.formats.logs.threads import conversation_examples
from toolret_beir.core.literals import structure_of, value_at

Span = dict[str, Any]

# The attributes of the GenAI conventions, OpenLLMetry, OpenInference and the Vercel AI SDK.
_INPUT = ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "ai.prompt.messages")
_OUTPUT = (
    "gen_ai.output.messages",
    "gen_ai.completion",
    "llm.output_messages",
    "ai.response.toolCalls",
    "ai.response.text",
)
_TOOLS = ("gen_ai.tool.definitions", "llm.request.functions", "llm.tools", "ai.prompt.tools")
_TRACE_ID = ("traceId", "trace_id")
_START = ("startTimeUnixNano", "startTime", "start_time", "timestamp")


def is_trace(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    is_span = record.keys() & {"attributes", "input"} and (
        first(record, _TRACE_ID) or value_at(record, ("context", "trace_id"))
    )
    return bool(is_span or record.keys() & {"resourceSpans", "resource_spans", "observations"})


def trace_examples(row: Row, context: Context) -> Iterator[Example | Skip]:
    spans = sorted(_spans(row.original), key=lambda span: str(first(span, _START)).zfill(40))
    exchanges = [exchange for span in spans if (exchange := _exchange(span))]
    if not exchanges:
        raise Skip("no_model_call", "no span holds a model's messages; turn on the capture of message content")
    # An outer span may repeat a call without the tools that an inner one lists.
    tools = {exchange.id: exchange.tools for exchange in exchanges if exchange.tools}
    for exchange in exchanges:
        exchange.tools = exchange.tools or tools.get(exchange.id, [])
        yield from conversation_examples(exchange, context)


def _spans(record: dict[str, Any]) -> Iterator[Span]:
    for key in ("resourceSpans", "resource_spans", "scopeSpans", "scope_spans", "spans", "observations"):
        if key in record:
            for member in as_list(record[key], key):
                yield from _spans(member) if isinstance(member, dict) else ()
            return
    yield record


def _exchange(span: Span) -> Conversation | None:
    attributes = _attributes(span.get("attributes") or value_at(span, ("metadata", "attributes")))
    if str(span.get("type")).upper() == "GENERATION" and (given := span.get("input")):
        request, response = request_in(given) or {"messages": given}, span.get("output")
    elif messages := _attribute(attributes, _INPUT):
        request, response = request_in(messages) or {"messages": messages}, _attribute(attributes, _OUTPUT)
    else:
        return None
    conversation = read_exchange(request, response)
    if not conversation.tools:
        listed = (
            _attribute(attributes, _TOOLS)
            or value_at(span, ("metadata", "tools"))
            or value_at(span, ("modelParameters", "tools"))
        )
        conversation.tools = [_with_parsed_schema(entry) for entry in as_list(listed, "tools")]
    conversation.id = first_text(span, _TRACE_ID) or str(value_at(span, ("context", "trace_id")) or "")
    conversation.continues = "" if conversation.has_user_text else conversation.id
    conversation.is_exchange = True
    return conversation


def _attributes(given: Any) -> dict[str, Any]:
    if isinstance(given, list):
        return {str(pair.get("key")): _any_value(pair.get("value")) for pair in given if isinstance(pair, dict)}
    return as_object(given, "attributes") if given else {}


def _any_value(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    if not isinstance(value, dict) or len(value) != 1:
        return None
    ((kind, inner),) = value.items()
    if kind in ("arrayValue", "kvlistValue"):
        members = as_list(value_at(inner, ["values"]), kind)
        return list(map(_any_value, members)) if kind == "arrayValue" else _attributes(members)
    return inner


def _attribute(attributes: dict[str, Any], names: tuple[str, ...]) -> Any:
    """The first of these that is there: whole, nested, or spread over keys such as `NAME.0.role`."""
    for name in names:
        if value := attributes.get(name) or value_at(attributes, name.split(".")):
            return value
        spread = {key[len(name) + 1 :]: value for key, value in attributes.items() if key.startswith(f"{name}.")}
        if any(key[:1].isdigit() for key in spread):
            return _gathered({key: value for key, value in spread.items() if key[:1].isdigit()})
    return None


def _gathered(spread: dict[str, Any]) -> Any:
    if "" in spread:
        return spread[""]
    groups: dict[str, dict[str, Any]] = {}
    for key, value in spread.items():
        head, _, rest = key.partition(".")
        groups.setdefault(head, {})[rest] = value
    if all(head.isdecimal() for head in groups):
        return [_gathered(groups[head]) for head in sorted(groups, key=lambda head: head.zfill(9))]
    gathered = {head: _gathered(group) for head, group in groups.items()}
    return gathered.get("message_content", gathered)


def _with_parsed_schema(entry: Any) -> Any:
    """An attribute cannot nest, so a tool's schema may be a string."""
    if isinstance(entry, dict) and isinstance(schema := entry.get("parameters"), str):
        return entry | {"parameters": structure_of(schema)}
    return entry
