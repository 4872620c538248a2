"""The distinct examples of a source, each with the rows that gave it. Logs repeat nearly everything."""

from array import array
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

from msgspec import Struct

from toolret_beir.converters.formats.base import Example

Origin = int
"""Where a row stands in its source. `Source.place` spells it out."""
Value = TypeVar("Value", bound=Hashable)


class DistinctExample(Struct, eq=False, gc=False):
    example: Example
    source: int
    """The source's number."""
    first: Origin
    time: float | None
    """The earliest of its rows'."""
    later: "array[Origin] | None" = None

    def origins(self) -> tuple[Origin, ...]:
        return (self.first, *self.later) if self.later else (self.first,)


class DistinctExamples:
    def __init__(self) -> None:
        self._all: list[DistinctExample] = []
        self._by_hash: dict[int, DistinctExample] = {}
        self._shared: dict[Hashable, Any] = {}

    def __iter__(self) -> Iterator[DistinctExample]:
        return iter(self._all)

    def add(self, example: Example, origin: Origin) -> None:
        time, example.time = example.time, None
        labels = tuple(example.labels.items())
        key = hash(
            (
                example.text,
                labels,
                example.id,
                example.split,
                example.turn,
                example.group,
                example.offered,
                example.unproven,
            )
        )
        if (known := self._by_hash.get(key)) and known.example == example:
            known.later = known.later or array("q")
            known.later.append(origin)
            if time is not None and (known.time is None or time < known.time):
                known.time = time
            return
        example.labels = self._shared.setdefault(labels, example.labels)
        example.text, example.offered = self._share(example.text), self._share(example.offered)
        example.unproven, example.group = self._share(example.unproven), self._share(example.group)
        self._all.append(distinct := DistinctExample(example, 0, origin, time))
        self._by_hash[key] = distinct

    def number(self, source: int) -> None:
        """Say which source they are of, once all the sources are known."""
        for distinct in self._all:
            distinct.source = source

    def close(self) -> None:
        """Free what only `add` needs."""
        self._by_hash, self._shared = {}, {}

    def keep(self, is_wanted: Callable[[DistinctExample], bool]) -> None:
        self._all = list(filter(is_wanted, self._all))

    def _share(self, value: Value) -> Value:
        shared: Value = self._shared.setdefault(value, value)
        return shared
