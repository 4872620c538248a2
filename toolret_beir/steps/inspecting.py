"""The `inspect` function."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toolret_beir.converters.opening import open_dataset
from toolret_beir.core.errors import ToolretError, check_at_least
from toolret_beir.core.ids import normal_text
from toolret_beir.core.literals import structure_of
from toolret_beir.core.records import NegativeRow, positives, source_names
from toolret_beir.dataset.checks import Finding, find_errors, finding
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.keys import find_keys
from toolret_beir.dataset.splitting import find_leaks
from toolret_beir.dataset.storage import check_not_a_dataset_file, choose_set, read_folder, read_negatives
from toolret_beir.dataset.views import tool_description
from toolret_beir.inspection.overlap import find_overlap
from toolret_beir.inspection.page import write_page
from toolret_beir.inspection.result import InspectResult
from toolret_beir.inspection.samples import sample_queries
from toolret_beir.support.files import StrPath, portable_name


def inspect(
    directory: StrPath,
    *,
    against: StrPath | None = None,
    html: StrPath | None = None,
    set: str | None = None,
    samples: int = 3,
) -> InspectResult:
    """Check any BEIR folder and describe it. Faults in the data are returned, not raised."""
    check_at_least("--samples", samples, 0)
    if html is not None:
        check_not_a_dataset_file(html)
    rows = read_folder(Path(directory))
    dataset = rows.as_dataset()
    errors = list(find_errors(rows))
    shown = set and choose_set(dataset, set)

    mined: dict[str, NegativeRow] = {}
    stale = dataset.stale_sets()
    errors += finding("stale_negatives", "sets of negatives were mined from other contents; mine them again", stale)
    current = [name for name in dataset.manifest.negatives if name not in stale]
    shown = shown or next(iter(sorted(current, key=lambda name: name != "mined")), None)
    for name in current:
        errors += _check_negatives(dataset, name, mined if name == shown else {})

    result = InspectResult(
        directory=str(directory),
        ok=not errors,
        errors=errors,
        warnings=list(_find_warnings(dataset)),
        tools=len(rows.tools),
        queries=len(rows.queries),
        labels=sum(map(len, rows.labels.values())),
        splits={split: len(qrels) for split, qrels in dataset.qrels.items()},
        sources=_count_by_source(dataset),
        drop_reasons={source.name: source.drop_reasons for source in dataset.manifest.sources if source.drop_reasons},
        negatives={name: record.splits for name, record in dataset.manifest.negatives.items()},
        samples=sample_queries(dataset, mined, samples),
        against=None if against is None else find_overlap(dataset, open_dataset(against), portable_name(against)),
        html=None if html is None else str(html),
    )
    if html is not None:
        write_page(Path(html), result, dataset, mined)
    return result


def _check_negatives(dataset: Dataset, name: str, keep: dict[str, NegativeRow]) -> Iterator[Finding]:
    clashes = []
    try:
        for split in dataset.manifest.negatives[name].splits:
            for row in read_negatives(dataset, name, split):
                keep[row.query_id] = row
                right = positives(dataset.qrels[split].get(row.query_id, {}))
                clashes += [f"{row.query_id} -> {hit.tool_id}" for hit in row.negatives if hit.tool_id in right]
    except ToolretError as error:
        yield from finding("damaged_negatives", "set of negatives cannot be read", [str(error)])
    yield from finding("positive_negatives", f"negatives in the set {name} are positives of their query", clashes)


def _find_warnings(dataset: Dataset) -> Iterator[Finding]:
    tools, queries = dataset.tools.values(), dataset.queries.values()
    leaks = (f"{held_out} ~ {earlier}" for held_out, earlier in find_leaks(dataset).items())
    yield from finding("leaks", "held-out queries have a copy or near copy in an earlier split", leaks)
    yield from finding("keys", "rows hold a string shaped like an API key", map(str, find_keys(dataset)))
    blank = (tool.id for tool in tools if not tool_description(structure_of(tool.text)))
    yield from finding("blank_descriptions", "tools have no description", blank)
    yield from finding("blank_queries", "queries are blank", (query.id for query in queries if not query.text.strip()))
    yield from finding(
        "repeated_tools", "tools repeat another's text", _repeats({t.id: t.title + t.text for t in tools})
    )
    yield from finding("repeated_queries", "queries repeat another's text", _repeats({q.id: q.text for q in queries}))
    answered = {query_id for qrels in dataset.qrels.values() for query_id, grades in qrels.items() if positives(grades)}
    yield from finding("no_positive", "queries have no positive", (q.id for q in queries if q.id not in answered))


def _repeats(texts: dict[str, str]) -> Iterator[str]:
    first: dict[str, str] = {}
    for identifier, text in texts.items():
        if (earlier := first.setdefault(normal_text(text), identifier)) != identifier:
            yield f"{identifier} = {earlier}"


def _count_by_source(dataset: Dataset) -> dict[str, dict[str, int]]:
    counts: dict[str, Counter[str]] = {}
    members: list[tuple[str, Any]] = [("tools", tool) for tool in dataset.tools.values()]
    members += [
        (split, dataset.queries[q]) for split, qrels in dataset.qrels.items() for q in qrels if q in dataset.queries
    ]
    for column, record in members:
        for source in source_names(record.metadata):
            counts.setdefault(source, Counter())[column] += 1
    return {source: {column: found[column] for column in ("tools", *dataset.qrels)} for source, found in counts.items()}
