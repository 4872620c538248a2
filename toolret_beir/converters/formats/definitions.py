"""A tool's definition, less what belongs to the request or the connection that carried it."""

import json
import re
from typing import Any

from toolret_beir.dataset.compact import tool_description, tool_parameters

SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parameters_json_schema", "parametersJsonSchema")

_SWITCHES = ("cache_control", "defer_loading", "allowed_callers", "eager_input_streaming", "providerOptions", "_meta")
_SECRET = re.compile(
    r"authorization(_token)?|(api|access|auth)?[_-]?(key|token)|secret|password|server_?url|user_?location",
    re.IGNORECASE,
)
_MAY_HOLD_SECRETS = ("auth", "headers", "env", "credentials")
_MAY_HOLD_SETTINGS = ("server", "connection", "transport", "config", "metadata")
_URL_WITH_A_SECRET = re.compile(r"\w+://([^/\s]+@|\S*[?&]\w*(key|token|secret)=)", re.IGNORECASE)
_PROVIDERS_OWN = {
    "name",
    "title",
    "description",
    "type",
    "strict",
    "annotations",
    "server",
    "server_name",
    *SCHEMA_KEYS,
}
_OUTPUT = re.compile(r"output|response|return|result|example", re.IGNORECASE)


def cleaned(record: dict[str, Any]) -> dict[str, Any]:
    """Any other change would alter the ids of sound tools, so `strict` and a `default` of null stay."""
    record = {key: value for key, value in record.items() if key not in _SWITCHES and not _is_a_setting(key, value)}
    return _without_nulls(record) if _is_padded(record) else record


def callable_name(record: Any) -> str:
    names = (record.get(key) for key in ("name", "tool_name", "api_name")) if isinstance(record, dict) else ()
    return next((name.strip() for name in names if name and isinstance(name, str)), "")


def _is_a_setting(key: str, value: Any) -> bool:
    if key in _PROVIDERS_OWN and key != "server":
        return False
    if not isinstance(value, dict):
        is_an_address = key.endswith("url") and isinstance(value, str) and _URL_WITH_A_SECRET.match(value)
        return bool(is_an_address or (key != "key" and _SECRET.fullmatch(key)))
    holds_settings = key in _MAY_HOLD_SETTINGS and any(_is_a_setting(*pair) for pair in value.items())
    return holds_settings or key in _MAY_HOLD_SECRETS or bool(_SECRET.fullmatch(key))


def loosely(name: str) -> str:
    """A name as any harness may have spelled it, with or without `mcp` in front."""
    return re.sub(r"[\s_./:-]+", "_", name).strip("_").lower().removeprefix("mcp_")


def meaning(record: dict[str, Any]) -> str:
    """What a record says of its tool beside the name, whichever provider it is spelled for."""
    schema = next((record[key] for key in SCHEMA_KEYS if record.get(key)), None)
    plain = _plain(schema)
    others = _plain(
        {key: value for key, value in record.items() if key not in _PROVIDERS_OWN and not _OUTPUT.search(key)}
    )
    return json.dumps(
        [tool_description(record).split(), None if plain == {"type": "object"} else plain, others], sort_keys=True
    )


def outline(record: Any) -> tuple[list[str], set[str]]:
    """The words of a tool's description, and the names of its parameters."""
    return tool_description(record).split(), {name for name, _ in tool_parameters(record)}


def _is_padded(record: dict[str, Any]) -> bool:
    """Arrow gives each tool of a column every other's parameters, as nulls."""
    for key in SCHEMA_KEYS:
        if isinstance(schema := record.get(key), dict):
            members = schema.get("properties") if schema.get("type") in ("object", "dict") else schema
            values = members.values() if isinstance(members, dict) else ()
            return None in values and all(value is None or isinstance(value, dict) for value in values)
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
