"""OpenAPI 3 and Swagger 2: one tool for each operation, shaped like a function that a model can call."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from toolret_beir.converters.formats.base import Context, FileKind, Row, Skip
from toolret_beir.converters.formats.conversation import first_text
from toolret_beir.core.literals import follow_pointer, value_at
from toolret_beir.core.records import Tool

Node = dict[str, Any]

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
# Examples and extensions are left out, as they may hold keys and addresses.
_KEPT = ("type", "description", "format", "enum", "const", "default", "required")
_NAMES_A_SECRET = re.compile(r"api[-_]?key|token|secret|password", re.IGNORECASE)
_CONNECTION_HEADERS = ("authorization", "accept", "content-type")
# In a large API every schema leads to every other.
_DEEPEST_SCHEMA, _SCHEMAS_PER_OPERATION = 8, 1000


def _operations(row: Row, context: Context) -> Iterator[Tool]:
    document = _Document(row.original)
    server, count = str(value_at(row.original, ("info", "title")) or ""), 0
    for path, item in _mapping(row.original.get("paths")).items():
        item = {} if path.startswith("x-") else document.resolved(item)
        for method in (key for key in item if key.lower() in _METHODS):
            record = document.tool(method.upper(), path, item, document.resolved(item[method]))
            yield context.list_tool(record, server, record["name"], f"{method.upper()} {path}")
            count += 1
    if document.unresolved:
        context.warnings["$ref", context.file] = (
            f"{context.file}: left out what {len(document.unresolved)} $refs point to, such as "
            f"{min(document.unresolved)!r}. Only those within the file are followed, so bundle it into one."
        )
    if not count:
        raise Skip("no_label", "it has no operation under `paths`")


class _Document:
    def __init__(self, root: Node) -> None:
        self.root, self.budget = root, 0
        self.unresolved: set[str] = set()

    def tool(self, method: str, path: str, item: Node, operation: Node) -> Node:
        self.budget = _SCHEMAS_PER_OPERATION
        inputs: Node = {"type": "object", "properties": {}, "required": []}
        given = map(self.resolved, [*_listed(item.get("parameters")), *_listed(operation.get("parameters"))])
        # An operation's parameter overrides its path's.
        parameters = {(str(p.get("name")), str(p.get("in"))): p for p in given if "name" in p}
        if "requestBody" in operation:
            parameters["body", "body"] = self.resolved(operation["requestBody"])
        for (name, place), parameter in parameters.items():
            if place != "header" or name.lower() not in _CONNECTION_HEADERS:
                self._add_input(inputs, name, parameter, is_body=place == "body")

        prose = [first_text(operation, (key,)).strip() for key in ("summary", "description")]
        summary, description = prose if any(prose) else (first_text(item, ("summary", "description")), "")
        return {
            "name": str(operation.get("operationId") or "").strip() or f"{method} {path}",
            "description": description if description.startswith(summary) else f"{summary}\n{description}".strip(),
            "method": method,
            "path": path,
            "parameters": inputs,
        }

    def resolved(self, given: Any) -> Node:
        """The node that a chain of references ends at, under any keys that stand beside them."""
        node, followed = _mapping(given), set()
        while isinstance(reference := node.get("$ref"), str) and reference not in followed:
            followed.add(reference)
            if (target := follow_pointer(self.root, reference)) is None:
                self.unresolved.add(reference)
            node = _mapping(target) | {key: value for key, value in node.items() if key != "$ref"}
        return node

    def _add_input(self, inputs: Node, name: str, parameter: Node, *, is_body: bool) -> None:
        content = _mapping(parameter.get("content"))
        media = content.get("application/json") or next(iter(content.values()), parameter)
        schema = self._schema(_mapping(media).get("schema", parameter), (), is_top=True)
        members = inputs["properties"]
        if _NAMES_A_SECRET.search(name):
            schema.pop("default", None)
        if is_body and schema.get("properties") and members.keys().isdisjoint(schema["properties"]):
            members |= schema["properties"]
            inputs |= {key: schema[key] for key in ("anyOf", "oneOf") if key in schema}
            inputs["required"] += schema.get("required", [])
            return
        name = name if name not in members else f"{parameter.get('in', 'request')}_{name}"
        members[name] = schema | ({"description": about} if (about := first_text(parameter, ("description",))) else {})
        if parameter.get("required") in (True, "true"):
            inputs["required"].append(name)

    def _schema(self, node: Any, above: tuple[Any, ...], *, is_top: bool = False) -> Node:
        """A schema with its references written out. Where it recurs or grows too large, it keeps only its own keys."""
        reference, source = _mapping(node).get("$ref"), self.resolved(node)
        schema = {key: source[key] for key in _KEPT if key in source and (key != "required" or _listed(source[key]))}
        self.budget -= 1
        if (
            (reference and reference in above)
            or len(above) >= _DEEPEST_SCHEMA
            or self.budget < -_SCHEMAS_PER_OPERATION * is_top
        ):
            return schema
        above = (*above, reference)
        # What only a response holds is no input.
        members = {
            name: m for name, m in _mapping(source.get("properties")).items() if not self.resolved(m).get("readOnly")
        }
        if members:
            schema["properties"] = {name: self._schema(member, above) for name, member in members.items()}
        for key in ("items", "additionalProperties"):
            if isinstance(source.get(key), dict):
                schema[key] = self._schema(source[key], above)
        for key in ("anyOf", "oneOf"):
            if branches := _listed(source.get(key)):
                schema[key] = [self._schema(branch, above) for branch in branches]
        for part in _listed(source.get("allOf")):
            schema = _merged(schema, self._schema(part, above, is_top=is_top))
        return schema


def _merged(schema: Node, part: Node) -> Node:
    merged = part | schema
    if "properties" in merged:
        merged["properties"] = schema.get("properties", {}) | part.get("properties", {})
    if "required" in merged:
        merged["required"] = schema.get("required", []) + part.get("required", [])
    return merged


def _mapping(value: Any) -> Node:
    return value if isinstance(value, dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _fits(row: Row, file: PurePosixPath) -> bool:
    return bool(row.keys() & {"openapi", "swagger"}) and isinstance(row.get("paths") or row.get("info"), dict)


FILE_KINDS = [FileKind("openapi", _operations, (), has_queries=False, fits=_fits)]
