"""Tools written as indented outlines: XML, Markdown and a dialect of YAML.

None of the three marks where one member of a list ends, so a key that repeats starts the next member.
"""

import re
from dataclasses import dataclass, field
from typing import Any

_LISTS = ("arguments", "required", "results", "enum")
_XML_LINE = re.compile(r"<([^<>/]+)>(?:(.*)</\1>)?")
_MARKDOWN_LINE = re.compile(r"- \*\*(.+?)\*\*:(.*)")
_YAML_LINE = re.compile(r"([^:]+):(?: (.*))?")
_REAL_YAML = re.compile(r"^(- |\w+: \[\]$)", re.MULTILINE)


@dataclass
class _Node:
    indent: int
    key: str | None
    value: str
    children: list["_Node"] = field(default_factory=list)


def parse_xml(block: str) -> Any:
    lines = []
    for line in block.split("\n"):
        if not re.fullmatch(r"\s*</[^<>]+>\s*", line):
            # Bare list members stand at the margin, whatever their depth.
            lines.append(line if line.lstrip().startswith("<") else " " * 999 + line)
    return _parse(lines, _XML_LINE)


def parse_markdown(block: str) -> Any:
    return _parse(block.split("\n"), _MARKDOWN_LINE)


def parse_yaml_like(block: str) -> Any:
    if not _REAL_YAML.search(block):
        return _parse(block.split("\n"), _YAML_LINE)
    import yaml

    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(block, yaml.BaseLoader)):
            raise ValueError("aliases are not supported")
        return yaml.load(block, yaml.BaseLoader)
    except yaml.YAMLError:
        return _parse(block.split("\n"), _YAML_LINE)


def _parse(lines: list[str], keyed: re.Pattern[str]) -> dict[str, Any]:
    path = [_Node(-1, None, "")]
    for line in filter(str.strip, lines):
        content, indent = line.strip(), len(line) - len(line.lstrip())
        match = keyed.fullmatch(content)
        if not match and path[-1].key and path[-1].value:
            path[-1].value += "\n" + content
            continue
        node = _Node(indent, match[1], (match[2] or "").strip()) if match else _Node(indent, None, content)
        while path[-1].indent >= indent:
            path.pop()
        path[-1].children.append(node)
        path.append(node)
    return {node.key or node.value: _value(node, is_list=node.key in _LISTS) for node in path[0].children}


def _value(node: _Node, is_list: bool = False) -> Any:
    if not node.children:
        return node.value if node.value or not is_list else []
    members: list[Any] = [node.value] if node.value else []
    for child in node.children:
        if child.key is None:
            members.append(child.value.removeprefix("- "))
            continue
        continues = members and isinstance(members[-1], dict) and child.key not in members[-1]
        if not continues or child.key == "parameter_name":
            members.append({})
        members[-1][child.key] = _value(child)
    is_object = len(members) == 1 and isinstance(members[0], dict) and "parameter_name" not in members[0]
    return members[0] if is_object and not is_list else members
