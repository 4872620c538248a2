"""Leaving out the tools that `--ignore-tool` names."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from toolret_beir.converters.formats.base import Skip
from toolret_beir.converters.formats.definitions import callable_name
from toolret_beir.converters.pipeline.source import Source
from toolret_beir.core.literals import structure_of
from toolret_beir.core.progress import log
from toolret_beir.core.records import Tool
from toolret_beir.core.tool_names import split_server


class IgnoredTools:
    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self.patterns, self._unused = patterns, set(patterns)
        self._matches = lru_cache(maxsize=4096)(self._match)

    def __call__(self, tool: str | Tool) -> bool:
        return bool(self.patterns) and self._matches(tool)

    def remove_from(self, sources: list[Source]) -> None:
        """Dialogues pass over these calls as they are read. This takes the tools out of the corpus and other labels."""
        if not self.patterns:
            return
        ignored = dict.fromkeys(tool for source in sources for tool in source.context.tools.all() if self(tool))
        skip = Skip("ignored_tool", "--ignore-tool leaves it no tool")
        for source in sources:
            source.context.tools.removed |= ignored.keys()
            for example in source.examples():
                example.replace_tools(ignored)
            source.remove({distinct: skip for distinct in source.examples_read if not distinct.example.labels})
        for pattern in sorted(self._unused):
            log.warning("--ignore-tool %r matches no tool's name.", pattern)

    def _match(self, tool: str | Tool) -> bool:
        names = _names(tool) if isinstance(tool, Tool) else [tool]
        spellings = {*names, *(split_server(name)[1] for name in names)}
        matching = [pattern for pattern in self.patterns if any(fnmatchcase(text, pattern) for text in spellings)]
        self._unused.difference_update(matching)
        return bool(matching)


def _names(tool: Tool) -> list[str]:
    shown = str(tool.metadata.get("name") or tool.title or tool.id)
    own, server = callable_name(structure_of(tool.text)) or shown, tool.metadata.get("server")
    return [shown, own, f"mcp__{server}__{own}" if server else own]
