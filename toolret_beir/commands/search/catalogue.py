"""The tools that a `Retriever` searches, as its caller knows them."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from toolret_beir.commands.search.result import Match
from toolret_beir.converters.listed_tools import read_definitions
from toolret_beir.converters.opening import open_dataset
from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.core.files import StrPath
from toolret_beir.core.literals import encodable, structure_of
from toolret_beir.core.progress import log
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.views import callable_name_of, name_of_tool
from toolret_beir.retrieval.first_stage import Examples


@dataclass
class Catalogue:
    dataset: Dataset
    definitions: dict[str, Any] = field(default_factory=dict)
    """The caller's own objects by id, if the tools came as a list."""

    @classmethod
    def open(cls, tools: StrPath | Iterable[Any], revision: str | None) -> Self:
        if isinstance(tools, str | os.PathLike):
            if not (dataset := open_dataset(tools, revision)).tools:
                raise ToolretError(f"{tools} has no tools to search. Name a dataset or a catalogue.")
            return cls(dataset)
        if revision is not None:
            raise UsageError("A revision applies only to a Hub repo.")
        return cls.listed(tools)

    @classmethod
    def listed(cls, definitions: Iterable[Any]) -> Self:
        listed = list(read_definitions(definitions))
        return cls(Dataset({tool.id: tool for tool, _ in listed}, {}, {}), {tool.id: given for tool, given in listed})

    @cached_property
    def contents(self) -> dict[str, tuple[str, str, Any]]:
        """Equal for two catalogues that one index serves."""
        return {i: (tool.title, tool.text, tool.metadata.get("server")) for i, tool in self.dataset.tools.items()}

    @cached_property
    def callable_names(self) -> dict[str, str]:
        """What a chat API would know each tool by. A tool with no such name stands under its id."""
        return {tool_id: callable_name_of(tool) or tool_id for tool_id, tool in self.dataset.tools.items()}

    @cached_property
    def namesakes(self) -> int:
        """The most tools that can be passed over for having the name of a better one."""
        return sum(count - 1 for count in Counter(self.callable_names.values()).values())

    def examples(self, given: Mapping[str, Sequence[str]], *, warn: bool = False) -> Examples:
        """The requests that were given by name, by id."""
        found: dict[str, list[str]] = {}
        unused = dict.fromkeys(given)
        for tool_id, tool in self.dataset.tools.items() if given else ():
            name = self.callable_names[tool_id]
            for key in dict.fromkeys((tool_id, name, name_of_tool(tool), f"{tool.metadata.get('server')}.{name}")):
                if key in given:
                    found.setdefault(tool_id, []).extend(map(encodable, given[key]))
                    unused.pop(key, None)
        if unused and warn and self.dataset.tools:
            log.warning(
                "`examples` has %s that no tool has, such as %r.", counted(len(unused), "name"), next(iter(unused))
            )
        return found

    def match(self, tool_id: str, score: float, relevance: float | None, request: str) -> Match:
        tool = self.dataset.tools[tool_id]
        record = self.definitions[tool_id] if self.definitions else structure_of(tool.text)
        name = callable_name_of(tool) or name_of_tool(tool)
        return Match(record, score, tool_id, name, tool.metadata.get("server"), relevance, request)
