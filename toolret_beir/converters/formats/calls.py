"""From the calls that a model made to the tools that it meant."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from toolret_beir.converters.formats.base import Context, Skip, as_object
from toolret_beir.core.literals import structure_of
from toolret_beir.core.records import Tool
from toolret_beir.dataset.views import tool_parameters, unwrap_function


@dataclass(frozen=True)
class Call:
    name: str
    arguments: frozenset[str] = frozenset()

    @classmethod
    def from_record(cls, record: Any, column: str) -> "Call":
        """Read `{"name": ..., "arguments": ...}` and its OpenAI and Anthropic relatives."""
        fields = unwrap_function(as_object(record, column))
        if not isinstance(name := fields.get("name"), str):
            raise Skip("malformed", f"a call in `{column}` has no name")
        arguments = fields.get("arguments") or fields.get("input") or fields.get("parameters")
        arguments = structure_of(arguments) if isinstance(arguments, str) else arguments
        return cls(name, frozenset(arguments if isinstance(arguments, dict) else ()))


class OfferedTools:
    """The tools that a row offers. All of them join the corpus, called or not."""

    def __init__(self, records: Iterable[Any], context: Context, column: str = "tools") -> None:
        self.context = context
        self.by_name: dict[str, list[Tool]] = {}
        for record in records:
            fields = unwrap_function(as_object(record, column))
            tool = context.add_tool(fields)
            named = self.by_name.setdefault(str(fields.get("name") or fields.get("tool_name") or "").strip(), [])
            if tool not in named:
                named.append(tool)
        self.tools = tuple(tool for named in self.by_name.values() for tool in named)

    def labels(self, calls: Iterable[Call]) -> dict[Tool, int]:
        return {self._resolve(call): 1 for call in calls}

    def _resolve(self, call: Call) -> Tool:
        named = self.by_name.get(call.name.strip()) or self.context.lookup(call.name)
        if not named:
            hint = "" if self.by_name else "; pass the tools with --tools FILE"
            raise Skip("unknown_tool", f"{call.name!r} is called but not offered{hint}")
        if len(named) == 1:
            return named[0]
        fitting = [tool for tool in named if call.arguments <= _parameter_names(tool)]
        if len(fitting) != 1:
            raise Skip(
                "ambiguous_tool", f"{len(named)} tools are called {call.name!r}, and the arguments do not decide"
            )
        return fitting[0]


def _parameter_names(tool: Tool) -> set[str]:
    return {name for name, _ in tool_parameters(structure_of(tool.text))}
