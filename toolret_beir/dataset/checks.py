"""What makes a BEIR folder broken, or unsafe to publish."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.files import StrPath
from toolret_beir.core.records import NegativeRow, positives
from toolret_beir.core.wording import agreeing
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.storage import FolderContents, read_folder

_EXAMPLES = 5


@dataclass(frozen=True)
class Finding:
    check: str
    count: int
    message: str
    examples: list[str]

    def __str__(self) -> str:
        return f"{self.count:,} {self.message} ({', '.join(self.examples)}{', ...' * (self.count > _EXAMPLES)})"


def finding(check: str, subject: str, predicate: str, offenders: Iterable[str]) -> Iterator[Finding]:
    """One finding if there are offenders, and none otherwise. `subject` has both numbers, as in "id is|ids are"."""
    if listed := list(offenders):
        yield Finding(check, len(listed), f"{agreeing(len(listed), subject)} {predicate}", listed[:_EXAMPLES])


def find_errors(folder: FolderContents) -> Iterator[Finding]:
    tools, queries = Counter(tool.id for tool in folder.tools), Counter(query.id for query in folder.queries)
    for name, ids in (("corpus.jsonl", tools), ("queries.jsonl", queries)):
        repeated = (identifier for identifier, count in ids.items() if count > 1)
        yield from finding("repeated_ids", "id stands|ids stand", f"more than once in {name}", repeated)
        spaced = (repr(identifier) for identifier in ids if identifier.split() != [identifier])
        subject = f"id in {name} is empty or holds|ids in {name} are empty or hold"
        yield from finding("spaced_ids", subject, "white space", spaced)
    colliding = (identifier for identifier in tools if identifier in queries)
    yield from finding("colliding_ids", "id names|ids name", "both a tool and a query", colliding)

    for split, labels in folder.labels.items():
        path = f"qrels/{split}.tsv"
        dangling = (f"{query} -> {tool}" for query, tool, _ in labels if query not in queries or tool not in tools)
        subject = f"label in {path} names|labels in {path} name"
        yield from finding("dangling_ids", subject, "a missing query or tool", dangling)
        pairs = Counter(label[:2] for label in labels)
        repeats = (f"{query} -> {tool}" for (query, tool), count in pairs.items() for _ in range(count - 1))
        yield from finding("repeated_labels", f"line of {path} repeats|lines of {path} repeat", "a label", repeats)
    yield from finding("unfit_for_beir", "line", "of the qrels would be misread by BEIR", folder.unfit_for_beir)
    if not folder.labels:
        yield from finding("no_qrels", "query has|queries have", "no qrels/<split>.tsv at all", queries)

    if folder.manifest is not None:
        stated = folder.manifest.counts
        found = {"tools": len(tools), "queries": len(queries), "labels": sum(map(len, folder.labels.values()))}
        wrong = (f"{n} {kind}, not {getattr(stated, kind)}" for kind, n in found.items() if n != getattr(stated, kind))
        yield from finding("manifest_counts", "count differs|counts differ", "from manifest.json", wrong)


def find_positive_negatives(dataset: Dataset, name: str, rows: Iterable[NegativeRow]) -> Iterator[Finding]:
    clashes = []
    for row in rows:
        labelled = {tool_id for qrels in dataset.qrels.values() for tool_id in positives(qrels.get(row.query_id, {}))}
        clashes += [f"{row.query_id} -> {hit.tool_id}" for hit in row.negatives if hit.tool_id in labelled]
    subject = f"negative in the set {name} is a positive of its|negatives in the set {name} are positives of their"
    yield from finding("positive_negatives", subject, "query", clashes)


def read_own_folder(directory: StrPath) -> Dataset:
    """A folder that `convert` wrote, checked so that later steps can trust its ids."""
    folder = read_folder(Path(directory)).without_added_splits()
    remedy = f"toolret-beir convert {directory} --out NEW_DIR"
    if folder.manifest is None:
        raise ToolretError(f"{directory} was not written by toolret-beir. Convert it first: {remedy}")
    if errors := list(find_errors(folder)):
        raise ToolretError(f"{directory} is broken: {'; '.join(map(str, errors))}. For a repaired copy, run: {remedy}")
    return folder.as_dataset()
