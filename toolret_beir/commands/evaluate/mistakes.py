"""What a ranking got wrong: by query, by pair of tools, and by tool."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Self

from toolret_beir.core.records import Query, positives


@dataclass
class RankedQuery:
    """How one query fared."""

    query: Query
    task: str
    ndcg: float
    found: dict[str, float]
    """Tools and their scores, best first."""
    wanted: dict[str, int | None]
    """The rank of each positive, if it has one."""
    stand_ins: list[str] = field(default_factory=list)
    """The winners that would probably serve as well."""

    @classmethod
    def of(cls, query: Query, task: str, ndcg: float, found: dict[str, float], grades: dict[str, int]) -> Self:
        ranks = {tool: rank for rank, tool in enumerate(found, 1)}
        return cls(query, task, ndcg, found, {tool: ranks.get(tool) for tool in positives(grades)})

    def below(self, rank: int) -> list[str]:
        """The positives that did not reach this rank."""
        return [tool for tool, reached in self.wanted.items() if reached is None or reached > rank]

    @property
    def displaced(self) -> list[str]:
        """A query with n positives wants them in the first n places. These are not there."""
        return self.below(len(self.wanted))

    @property
    def winners(self) -> list[str]:
        """The tools that took their places."""
        return [tool for tool in islice(self.found, len(self.wanted)) if tool not in self.wanted]

    @property
    def is_excused(self) -> bool:
        return bool(self.stand_ins) and len(self.stand_ins) == len(self.displaced)


@dataclass(frozen=True)
class Confusion:
    wanted: str
    winner: str
    outcomes: list[RankedQuery]

    @property
    def is_excused(self) -> bool:
        return 2 * sum(self.winner in outcome.stand_ins for outcome in self.outcomes) > len(self.outcomes)


@dataclass(frozen=True)
class Unfound:
    tool: str
    outcomes: list[RankedQuery]

    @property
    def best_rank(self) -> int | None:
        return min(filter(None, (outcome.wanted[self.tool] for outcome in self.outcomes)), default=None)


def confusions(misses: Iterable[RankedQuery], most_like: Callable[[str, list[str]], str]) -> list[Confusion]:
    """Commonest first. A winner counts against the positive that it is most like, if that was displaced."""
    by_pair = defaultdict(list)
    for miss in misses:
        for winner in miss.winners:
            if (wanted := most_like(winner, list(miss.wanted))) in miss.displaced:
                by_pair[wanted, winner].append(miss)
    return sorted((Confusion(*pair, found) for pair, found in by_pair.items()), key=lambda pair: -len(pair.outcomes))


def never_found(outcomes: Iterable[RankedQuery], cutoff: int) -> list[Unfound]:
    """The tools that reach the cutoff for none of their queries, the most wanted first."""
    by_tool = defaultdict(list)
    for outcome in outcomes:
        for tool in outcome.wanted:
            by_tool[tool].append(outcome)
    tools = (Unfound(tool, wanting) for tool, wanting in by_tool.items())
    unfound = (tool for tool in tools if tool.best_rank is None or tool.best_rank > cutoff)
    return sorted(unfound, key=lambda tool: -len(tool.outcomes))
