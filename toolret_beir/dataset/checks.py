"""What makes a BEIR folder broken."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from toolret_beir.core.errors import ToolretError
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.storage import FolderContents, read_folder
from toolret_beir.support.files import StrPath

_EXAMPLES = 5


@dataclass(frozen=True)
class Finding:
    check: str
    count: int
    message: str
    examples: list[str]

    def __str__(self) -> str:
        return f"{self.count:,} {self.message} ({', '.join(self.examples)}{', ...' * (self.count > _EXAMPLES)})"


def finding(check: str, message: str, offenders: Iterable[str]) -> Iterator[Finding]:
    """One finding if there are offenders, and none otherwise."""
    if listed := list(offenders):
        yield Finding(check, len(listed), message, listed[:_EXAMPLES])


def find_errors(rows: FolderContents) -> Iterator[Finding]:
    tools, queries = Counter(tool.id for tool in rows.tools), Counter(query.id for query in rows.queries)
    for name, ids in (("corpus.jsonl", tools), ("queries.jsonl", queries)):
        yield from finding("repeated_ids", f"ids stand more than once in {name}", (i for i, n in ids.items() if n > 1))
        spaced = (repr(i) for i in ids if i.split() != [i])
        yield from finding("spaced_ids", f"ids in {name} are empty or hold white space", spaced)
    yield from finding("colliding_ids", "ids name both a tool and a query", (i for i in tools if i in queries))
    for split, labels in rows.labels.items():
        path = f"qrels/{split}.tsv"
        dangling = (f"{query} -> {tool}" for query, tool, _ in labels if query not in queries or tool not in tools)
        yield from finding("dangling_ids", f"labels in {path} name a missing query or tool", dangling)
        pairs = Counter(label[:2] for label in labels)
        repeats = (f"{query} -> {tool}" for (query, tool), n in pairs.items() for _ in range(n - 1))
        yield from finding("repeated_labels", f"lines of {path} repeat a label", repeats)
    yield from finding("unfit_for_beir", "lines of the qrels would be misread by BEIR", rows.unfit_for_beir)
    yield from finding("no_qrels", "queries have no qrels/<split>.tsv at all", [] if rows.labels else queries)
    if rows.manifest is not None:
        stated = rows.manifest.counts
        found = {"tools": len(tools), "queries": len(queries), "labels": sum(map(len, rows.labels.values()))}
        wrong = (f"{n} {kind}, not {getattr(stated, kind)}" for kind, n in found.items() if n != getattr(stated, kind))
        yield from finding("manifest_counts", "counts differ from manifest.json", wrong)


def read_own_folder(directory: StrPath) -> Dataset:
    """A folder that `convert` wrote, checked so that later steps can trust its ids."""
    rows = read_folder(Path(directory))
    remedy = f"toolret-beir convert {directory} --out NEW_DIR"
    if rows.manifest is None:
        raise ToolretError(f"{directory} was not written by toolret-beir. Convert it first: {remedy}")
    if errors := list(find_errors(rows)):
        raise ToolretError(f"{directory} is broken: {'; '.join(map(str, errors))}. For a repaired copy, run: {remedy}")
    return rows.as_dataset()
