"""What a folder held before it is converted again: its queries' splits, which are to stay."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.records import Query, Tool, split_precedence
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.manifest import Manifest
from toolret_beir.dataset.splitting import Member
from toolret_beir.dataset.storage import CORPUS, QUERIES, Record, read_jsonl, read_labels
from toolret_beir.support.progress import log


@dataclass(frozen=True)
class Growth:
    """How a folder differs from its last conversion."""

    added: dict[str, int]
    """New queries, by split."""
    removed: dict[str, int]
    kept: int
    """Queries that are in the same split as before."""
    moved: dict[str, int]
    """The others, as in `{"test to train": 3}`."""
    added_tools: int
    removed_tools: int


class EarlierDataset:
    """It streams the folder's files, and keeps little but ids, since the new dataset needs the memory."""

    def __init__(self, folder: Path, manifest: Manifest | None) -> None:
        self._folder, self._exists = folder, manifest is not None
        self._damaged: set[str] = set()
        self._splits = sorted(manifest.counts.splits if manifest else (), key=split_precedence)
        self._split_of = {query_id: split for split, query_id, _ in self._labels()}
        self._tool_ids = {tool.id for tool in self._records(CORPUS, Tool)}
        self._released: Collection[str] = ()

    def __contains__(self, query_id: object) -> bool:
        return query_id in self._split_of

    def release(self, splits: Collection[str] | None = None) -> None:
        """Let the queries of these splits, or of all, be split afresh."""
        self._released = self._splits if splits is None else splits

    def split_of(self, query_id: str) -> str | None:
        split = self._split_of.get(query_id)
        return None if split in self._released else split

    def members(self, is_wanted: Callable[[str], bool]) -> list[Member]:
        """Some of its queries as they were, by id, if their splits still hold."""
        tool_ids: dict[str, list[str]] = {i: [] for i in self._split_of if is_wanted(i) and self.split_of(i)}
        if not tool_ids:
            return []
        for _, query_id, positive in self._labels():
            if positive and query_id in tool_ids:
                tool_ids[query_id].append(positive)
        tools = {tool.id: tool for tool in self._records(CORPUS, Tool)}
        return [
            Member(
                query.text,
                tuple(tools[tool_id] for tool_id in tool_ids[query.id] if tool_id in tools),
                id=query.id,
                split=self._split_of[query.id],
                groups=query.groups,
            )
            for query in self._records(QUERIES, Query)
            if query.id in tool_ids
        ]

    def growth(self, dataset: Dataset) -> Growth | None:
        if not self._exists:
            return None
        now = {query_id: split for split, qrels in dataset.qrels.items() for query_id in qrels}
        steps = Counter((self._split_of.get(query_id), split) for query_id, split in now.items())
        return Growth(
            added={new: count for (old, new), count in steps.items() if old is None},
            removed=dict(Counter(split for query_id, split in self._split_of.items() if query_id not in now)),
            kept=sum(count for (old, new), count in steps.items() if old == new),
            moved={f"{old} to {new}": count for (old, new), count in steps.items() if old not in (None, new)},
            added_tools=len(dataset.tools.keys() - self._tool_ids),
            removed_tools=len(self._tool_ids - dataset.tools.keys()),
        )

    def _labels(self) -> Iterator[tuple[str, str, str | None]]:
        """The split and the query of each label, and its tool if that is a positive."""
        for split in self._splits:
            with self._unless_damaged(name := f"qrels/{split}.tsv"):
                for query_id, tool_id, grade in read_labels(self._folder / name, []):
                    yield split, query_id, tool_id if grade > 0 else None

    def _records(self, name: str, kind: type[Record]) -> Iterator[Record]:
        with self._unless_damaged(name):
            yield from read_jsonl(self._folder / name, kind) if self._exists else ()

    @contextmanager
    def _unless_damaged(self, name: str) -> Iterator[None]:
        """Converting again is how a damaged folder is mended, so it must go on."""
        try:
            yield
        except (ToolretError, FileNotFoundError):
            if name not in self._damaged:
                log.warning("%s is damaged or missing, so some queries may not keep their splits.", self._folder / name)
            self._damaged.add(name)
