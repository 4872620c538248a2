"""The one check on what leaves a folder: by `push`, by `export`, in a card or on a page."""

import json
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import msgspec

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.ids import CONTENT_ID
from toolret_beir.core.literals import encodable, map_strings, structure_of
from toolret_beir.core.private_text import hidden, key_kinds, map_fields, mask, private_spans, redact
from toolret_beir.core.records import SPLIT_FIELDS, Query, Tool
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.manifest import MANIFEST, Manifest
from toolret_beir.dataset.storage import CORPUS, QUERIES

_MAY_BE_PRIVATE = re.compile(r"[\d@＠]|[^\s_]{10}")
"""Most strings are short words of a schema, which this spares the scan."""
_OUR_NUMBERS_AND_HASHES = ("offered", *SPLIT_FIELDS)


@dataclass(frozen=True)
class PrivateRecord:
    """A record with something private in it. The value itself is never repeated."""

    file: str
    id: str
    keys: tuple[str, ...]
    """Such as "GitHub token"."""
    personal: tuple[str, ...]
    """One kind for each value, such as `email`."""

    def __str__(self) -> str:
        return f"{self.file} {self.id} ({', '.join(dict.fromkeys(self.keys or self.personal))})"


class Screen:
    """Finds keys and personal data, and hides those that it is told to."""

    def __init__(self, *, hides_keys: bool = True, hides_personal: bool = True) -> None:
        self._hides_keys, self._hides_personal = hides_keys, hides_personal
        self._scan = lru_cache(maxsize=2**15)(self._scanned)
        self._keys: list[str] = []
        self._personal: list[str] = []
        self.found: list[PrivateRecord] = []

    def text(self, text: str) -> str:
        shown, keys, personal = self._scan(text)
        self._keys += keys
        self._personal += personal
        return shown

    def tool(self, tool: Tool) -> Tool:
        text, record = tool.text, structure_of(tool.text)
        # Field by field, so that JSON stays JSON and a default is known by its parameter's name.
        if not isinstance(record, str) and (changed := map_fields(record, self.text)) != record:
            text = encodable(json.dumps(changed, ensure_ascii=False))
        # And as it is stored, which holds what parsing drops, such as a repeated key.
        text = self._scan(text)[0] if self._keys or self._personal else self.text(text)
        return Tool(id=tool.id, title=self.text(tool.title), text=text, metadata=self._metadata(tool.metadata))

    def dataset(self, dataset: Dataset) -> Dataset:
        """A copy that is fit to leave. `found` then lists the records that held something."""
        tools, queries = {}, {}
        for tool_id, tool in dataset.tools.items():
            tools[tool_id] = self.tool(tool)
            self._finish(CORPUS, tool_id)
        for query_id, query in dataset.queries.items():
            queries[query_id] = Query(id=query_id, text=self.text(query.text), metadata=self._metadata(query.metadata))
            self._finish(QUERIES, query_id)
        for name in (*dataset.qrels, *dataset.manifest.negatives):
            self._check_unchangeable(name)
        manifest = msgspec.convert(map_strings(msgspec.to_builtins(dataset.manifest), self.text), Manifest)
        self._finish(MANIFEST, "settings")
        return replace(dataset, tools=tools, queries=queries, manifest=manifest)

    def with_keys(self) -> list[PrivateRecord]:
        return [record for record in self.found if record.keys]

    def with_personal_data(self) -> list[PrivateRecord]:
        return [replace(record, keys=()) for record in self.found if record.personal]

    def count_personal_data(self) -> dict[str, int]:
        return dict(Counter(kind for record in self.found for kind in record.personal).most_common())

    def _scanned(self, text: str) -> tuple[str, list[str], list[str]]:
        if not _MAY_BE_PRIVATE.search(text) or not (spans := private_spans(text)):
            return text, [], []
        keys = key_kinds(text)
        # The end of an address with a password in it is no e-mail address.
        personal = [kind for _, _, kind in spans if kind != "key"]
        shown = redact(text) if keys and self._hides_keys else text
        return mask(shown, keys=False)[0] if personal and self._hides_personal else shown, keys, personal

    def _metadata(self, metadata: dict[str, Any]) -> dict[str, Any]:
        theirs = {field: value for field, value in metadata.items() if field not in _OUR_NUMBERS_AND_HASHES}
        screened: dict[str, Any] = map_fields(theirs, self.text)
        return metadata if screened == theirs else screened | {f: metadata[f] for f in metadata.keys() - theirs.keys()}

    def _check_unchangeable(self, name: str) -> None:
        if not CONTENT_ID.fullmatch(name) and (shown := self.text(name)) != name:
            raise ToolretError(
                f"The id or name {shown!r} looks like a key or personal data, and those are never changed. "
                "Change it in the source."
            )

    def _finish(self, file: str, identifier: str) -> None:
        self._check_unchangeable(identifier)
        if self._keys or self._personal:
            self.found.append(PrivateRecord(file, hidden(identifier), tuple(self._keys), tuple(self._personal)))
        self._keys, self._personal = [], []
