"""The tools that logs and catalogues define, across all sources: one entry for each, however it is spelled."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from toolret_beir.converters.formats.definitions import loosely, meaning
from toolret_beir.core.ids import tool_id
from toolret_beir.core.records import Tool
from toolret_beir.core.tool_names import split_server


class ToolRegistry:
    def __init__(self) -> None:
        self._by_meaning: dict[tuple[str, str], list[Tool]] = {}
        self._by_name: dict[str, list[Tool]] = {}
        self.own_names: dict[Tool, str] = {}
        """Each tool's name, without its server's."""
        self._listed: set[Tool] = set()
        self._offered_together: set[Tool] = set()
        self._last_offered: dict[Tool, int] = {}
        self._clock = 0

    def entry(self, tool: Tool, record: dict[str, Any], server: str, name: str, *, listed: bool) -> Tool:
        """The entry for a tool that was just made from `record`. A `listed` one comes from a catalogue."""
        alike = self._by_meaning.setdefault((name, meaning(record)), [])
        known = next((other for other in alike if _may_share_a_server(other, server)), None)
        if known is None:
            known = tool
            alike.append(tool)
            self._by_name.setdefault(name, []).append(tool)
            self.own_names[tool] = name
        elif self._preference(tool, listed) < self._preference(known, known in self._listed):
            known.id, known.text, known.metadata["name"] = tool.id, tool.text, tool.metadata.get("name", "")
        if server:
            known.metadata.setdefault("server", server)
        if listed:
            self._listed.add(known)
        return known

    def note_offer(self, tools: Iterable[Tool]) -> None:
        self._clock += 1
        self._last_offered.update(dict.fromkeys(tools, self._clock))

    def note_distinct(self, tools: Sequence[Tool]) -> None:
        """Namesakes in one request are not versions of each other."""
        names = Counter(map(self.own_names.get, tools))
        self._offered_together.update(tool for tool in tools if names[self.own_names.get(tool)] > 1)

    def last_offered(self, name: str) -> list[Tool]:
        """The tool that was last offered under a name, if any was."""
        server, name = split_server(name)
        offered = (tool for tool in self._by_name.get(name, ()) if tool in self._last_offered)
        return sorted((tool for tool in offered if _may_share_a_server(tool, server)), key=self._recency)[-1:]

    def versions(self) -> Iterator[list[Tool]]:
        """Each group of different definitions of one server's tool, the latest last. A catalogue's is the latest."""
        for named in self._by_name.values():
            by_server = len({_server(tool) for tool in named} - {""}) > 1 or self._offered_together.intersection(named)
            groups: dict[str, list[Tool]] = {}
            for tool in named:
                groups.setdefault(_server(tool) if by_server else "", []).append(tool)
            for group in groups.values():
                side_by_side = max(len(tools.intersection(group)) for tools in (self._listed, self._offered_together))
                if len(group) > 1 and side_by_side < 2:
                    yield sorted(group, key=self._recency)

    def tell_servers_apart(self) -> None:
        """Where two servers list the same record, write the server into each, so that they get ids of their own."""
        for alike in self._by_meaning.values():
            ids = [tool.id for tool in alike]
            for tool in [tool for tool in alike if ids.count(tool.id) > 1]:
                record = {"server_name": tool.metadata.get("server")} | json.loads(tool.text)
                tool.id, tool.text = tool_id(record), json.dumps(record, ensure_ascii=False)

    def _recency(self, tool: Tool) -> tuple[bool, int]:
        return tool in self._listed, self._last_offered.get(tool, 0)

    @staticmethod
    def _preference(tool: Tool, listed: bool) -> tuple[bool, int, str]:
        """A catalogue's spelling, and then the shortest, so that the order of the sources does not matter."""
        return not listed, len(tool.text), tool.id


def _server(tool: Tool) -> str:
    return loosely(tool.metadata.get("server", ""))


def _may_share_a_server(tool: Tool, server: str) -> bool:
    return not server or _server(tool) in ("", loosely(server))
