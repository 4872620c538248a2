"""`--exclude`: keeping other datasets' queries out."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from toolret_beir.converters.formats.base import Skip
from toolret_beir.core.errors import ToolretError
from toolret_beir.core.ids import normal_text
from toolret_beir.core.records import Request
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.near_copies import match_near_copies
from toolret_beir.support.files import StrPath, portable_name

Key = TypeVar("Key")


class Exclusion:
    def __init__(self, datasets: Iterable[tuple[StrPath, Dataset]]) -> None:
        """Each dataset comes with the path or name that the user gave for it."""
        self.records: list[dict[str, str]] = []
        """What the manifest says of each excluded dataset."""
        self._requests: list[Request] = []
        self._names: list[str] = []
        for reference, dataset in datasets:
            if not dataset.queries:
                raise ToolretError(f"--exclude {reference} holds no queries. Name the dataset with the test queries.")
            name = portable_name(reference)
            self.records.append({"name": name, "fingerprint": dataset.fingerprint()})
            self._requests += dataset.requests()
            self._names += [f"{query_id} in {name}" for query_id in dataset.queries]

    def matches(self, requests: Mapping[Key, Request]) -> dict[Key, Skip]:
        keys = list(requests)
        skips = {}
        for at, (match, similarity) in match_near_copies(list(requests.values()), self._requests).items():
            theirs = self._requests[match].text
            exact = normal_text(requests[keys[at]].text) == normal_text(theirs)
            kind = "exact copy" if exact else f"near copy ({similarity:.2f})"
            skips[keys[at]] = Skip("excluded", f"{kind} of {self._names[match]}: {theirs[:300]}")
        return skips
