"""What is split, and by which rule."""

from dataclasses import dataclass

from toolret_beir.core.ids import CONTENT_ID, query_id
from toolret_beir.core.literals import structure_of
from toolret_beir.core.records import Query, Request, Tool, split_precedence
from toolret_beir.dataset.compact import tool_names
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.manifest import ConversionSettings
from toolret_beir.splits.near_copies.requests import tool_key


class LabelledQuery(Request, kw_only=True):
    """A query that has a split, or is to get one."""

    id: str
    split: str | None = None
    groups: tuple[str, ...] = ()
    """Its values in the column that is split by."""
    time: float | None = None
    has_left: bool = False
    """Whether it is of an earlier conversion alone. It still binds related queries, but fills no split's share."""


@dataclass(frozen=True)
class SplitRule:
    shares: dict[str, float]
    by: str | None = None

    @classmethod
    def recorded_in(cls, settings: ConversionSettings) -> "SplitRule":
        shares = settings.splits or {"train": 1.0}
        return cls({name: shares[name] for name in sorted(shares, key=split_precedence)}, settings.split_by)

    @property
    def largest(self) -> str:
        return max(self.shares, key=self.shares.__getitem__)

    @property
    def column(self) -> str | None:
        """The column of the sources that it needs."""
        return None if self.by in ("tool", "server") else self.by


def labelled_queries(dataset: Dataset) -> list[LabelledQuery]:
    """The labelled queries of a dataset, once for each split that they are in."""
    return [
        LabelledQuery(
            query.text, dataset.tools_of(grades), id=query.id, split=split, groups=query.groups, time=query.time
        )
        for split, qrels in dataset.qrels.items()
        for query_id, grades in qrels.items()
        if (query := dataset.queries.get(query_id))
    ]


def identity(query: LabelledQuery | Query) -> str:
    """What makes it the same query in two conversions. Two sources may use one id for different texts."""
    return query.id if CONTENT_ID.fullmatch(query.id) else f"{query.id} {query_id(query.text)}"


def server_of(tool: Tool) -> str:
    """Its MCP server or, as in ToolBench, the service that its record names before the endpoint."""
    names = [] if "server" in tool.metadata else tool_names(structure_of(tool.text))
    return str(tool.metadata.get("server", "")).casefold() or " ".join(names[:-1]).casefold()


def group_of_tool(tool: Tool, rule: SplitRule) -> str:
    return (server_of(tool) if rule.by == "server" else "") or tool_key(tool)


def brings_new_groups(query: LabelledQuery, old: LabelledQuery, rule: SplitRule) -> bool:
    if rule.column:
        return not set(query.groups) <= set(old.groups)
    return not set(map(tool_key, query.tools)) <= set(map(tool_key, old.tools))
