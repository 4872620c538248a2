"""A tool's definition, less what belongs to the request or the connection that carried it."""

import json
import re
from typing import Any

from toolret_beir.dataset.compact import tool_description, tool_parameters

SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parameters_json_schema", "parametersJsonSchema")

_SWITCHES = {"cache_control", "defer_loading", "allowed_callers", "eager_input_streaming", "providerOptions"}
_CONNECTION = {
    "authorization",
    "authorization_token",
    "headers",
    "api_key",
    "apiKey",
    "env",
    "server_url",
    "user_location",
}
_NOT_THE_TOOLS_OWN = _SWITCHES | _CONNECTION
_SERVER_PREFIX = re.compile(r"mcp__(.+?)__(.+)")


def cleaned(record: dict[str, Any]) -> dict[str, Any]:
    """Any other change would alter the ids of sound tools, so `strict` and a `default` of null stay."""
    if not _NOT_THE_TOOLS_OWN.isdisjoint(record):
        record = {key: value for key, value in record.items() if key not in _NOT_THE_TOOLS_OWN}
    return _without_nulls(record) if _is_padded(record) else record


def split_server(name: str) -> tuple[str, str]:
    """The server, if the name is prefixed with one, and the tool's own name."""
    found = _SERVER_PREFIX.fullmatch(name)
    return (found[1], found[2]) if found else ("", name)


def loosely(name: str) -> str:
    """A name as any harness may have spelled it, with or without `mcp` in front."""
    return re.sub(r"[\W_]+", "_", name).strip("_").lower().removeprefix("mcp_")


def meaning(record: dict[str, Any]) -> str:
    """What a record says of its tool beside the name, whichever provider it is spelled for."""
    schema = next((record[key] for key in SCHEMA_KEYS if record.get(key)), None)
    if schema is None:
        schema = {key: value for key, value in record.items() if "param" in key.lower() or "arg" in key.lower()}
    plain = _plain(schema)
    return json.dumps([tool_description(record).split(), plain if plain != {"type": "object"} else {}], sort_keys=True)


def outline(record: Any) -> tuple[list[str], set[str]]:
    """The words of a tool's description, and the names of its parameters."""
    return tool_description(record).split(), {name for name, _ in tool_parameters(record)}


def _is_padded(record: dict[str, Any]) -> bool:
    """Arrow gives each tool of a column every other's parameters, as nulls."""
    for key in SCHEMA_KEYS:
        if isinstance(schema := record.get(key), dict):
            members = schema.get("properties") if schema.get("type") in ("object", "dict") else schema
            return isinstance(members, dict) and None in members.values()
    return False


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _plain(schema: Any) -> Any:
    """A schema without the keys that SDKs add and drop as they translate it."""
    if isinstance(schema, list):
        return list(map(_plain, schema))
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for key, value in schema.items():
        is_noise = key in ("$schema", "title", "additionalProperties", "additional_properties")
        if (
            value is None
            or (is_noise and not isinstance(value, dict))
            or (key in ("required", "properties") and not value)
        ):
            continue
        kept[key] = value.lower() if key == "type" and isinstance(value, str) else _plain(value)
    return kept
