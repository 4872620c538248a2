"""The `convert` function."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from toolret_beir.converters.formats.base import Skip
from toolret_beir.converters.opening import open_dataset
from toolret_beir.converters.pipeline.builder import DatasetBuilder
from toolret_beir.converters.pipeline.exclusion import Exclusion
from toolret_beir.converters.pipeline.ignored_tools import IgnoredTools
from toolret_beir.converters.pipeline.merging import remove_queries
from toolret_beir.converters.pipeline.reading import ReadingRules, read_sources
from toolret_beir.converters.pipeline.sampling import diverse_sample
from toolret_beir.converters.pipeline.source_spec import SourceSpec
from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.core.literals import encodable
from toolret_beir.core.options import takes
from toolret_beir.core.records import Drop, Query
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.manifest import GIVEN_SET, Manifest, SetRecord, SourceRecord, read_manifest
from toolret_beir.dataset.model_written import apply_written, read_model_written
from toolret_beir.dataset.storage import (
    DROPPED,
    MODEL_WRITTEN,
    beir_files,
    negatives_files,
    negatives_path,
    stage_dataset,
)
from toolret_beir.dataset.transaction import Transaction, is_empty_or_absent, recover, transaction
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.models.options import ModelOptions
from toolret_beir.options.converting import ConvertOptions
from toolret_beir.support.files import as_list_of, portable_name, write_jsonl
from toolret_beir.support.progress import log


@dataclass(frozen=True)
class ConvertResult:
    out: str
    tools: int
    queries: int
    labels: int
    splits: dict[str, int]
    """The number of queries in each split."""
    sources: list[SourceRecord]
    """For each source, its rows read, used and dropped, and the reasons."""
    excluded: int
    """Queries that `exclude` removed."""
    leaks: int
    """Held-out queries with a near copy in an earlier split, where the sources brought their own splits."""
    changes: dict[str, int]
    """How many records differ from their source, by kind of change."""


@takes(ConvertOptions)
def convert(options: ConvertOptions) -> ConvertResult:
    """Convert tool-use data to a BEIR dataset folder.

    Returns:
        The dataset's counts, and what became of each source's rows.

    Raises:
        UsageError: An option is wrong, or writing `out` would change a source.
        ToolretError: A source cannot be read or gives nothing, or `out` holds something else.
    """
    out = Path(options.out)
    _check_destination(out, options.source_specs + options.catalogue_specs)
    with _collector_paused():
        exclusion = Exclusion((reference, open_dataset(reference)) for reference in as_list_of(options.exclude))
        rules = ReadingRules(
            options.context == "history", options.strict, IgnoredTools(as_list_of(options.ignore_tool))
        )
        sources = read_sources(options.source_specs, options.catalogue_specs, rules)
        builder = DatasetBuilder(sources, latest_versions=options.tool_versions == "latest")
        excluded = exclusion.matches(builder.texts())
        if excluded and len(excluded) == len(builder.merged):
            raise ToolretError("--exclude removes every query. Check that it names the test set, not the source.")
        remove_queries(builder.merged, excluded)
        if options.sample is not None:
            remove_queries(builder.merged, _not_sampled(builder.texts(), options.sample, options))
        dataset = builder.dataset(options.shares)
        dataset.manifest.settings = _recorded_settings(options, exclusion)

        with transaction(out) as change:
            previous = read_manifest(out)  # Again, under the lock: another run may have written since the check.
            change.replaces += _replaced_files(previous)
            drops = [drop for source in sources for drop in source.account()]
            drops += _restore_model_written(dataset, out, exclusion)
            dataset.recount()
            _stage_negatives(dataset, builder, previous, change)
            dataset.warn_of_stale_sets(out)
            stage_dataset(dataset, change)
            write_jsonl(change.staging / DROPPED, drops)

    manifest = dataset.manifest
    return ConvertResult(
        out=str(out),
        **msgspec.structs.asdict(manifest.counts),
        sources=manifest.sources,
        excluded=len(excluded),
        leaks=manifest.leaks,
        changes=manifest.changes,
    )


def _recorded_settings(options: ConvertOptions, exclusion: Exclusion) -> dict[str, Any]:
    settings: dict[str, Any] = {"splits": options.shares, "context": options.context}
    if options.ignore_tool:
        settings["ignore_tool"] = as_list_of(options.ignore_tool)
    if options.tool_versions != "all":
        settings["tool_versions"] = options.tool_versions
    if exclusion.records:
        settings["exclude"] = exclusion.records
    if options.sample is not None:
        settings |= {"sample": options.sample, "sample_model": portable_name(options.sample_model)}
    return settings


def _check_destination(out: Path, specs: list[SourceSpec]) -> None:
    recover(out)
    previous = read_manifest(out)
    if previous is None and not is_empty_or_absent(out):
        raise ToolretError(f"{out} exists and was not written by toolret-beir. Choose another --out, or remove it.")
    replaced = [(out / name).resolve() for name in _replaced_files(previous)]
    for spec in specs:
        source = Path(spec.path).expanduser()
        if source.is_dir() and out.resolve().is_relative_to(source.resolve()):
            raise UsageError(f"--out {out} lies within the source {source}. Choose a folder outside it.")
        if any(path.is_relative_to(source.resolve()) for path in replaced):
            raise UsageError(f"Converting into {out} would overwrite the source {source}. Choose another --out.")


def _replaced_files(previous: Manifest | None) -> list[str]:
    """What the last conversion wrote."""
    if previous is None:
        return []
    given = previous.negatives.get(GIVEN_SET)
    return [*beir_files(previous), DROPPED, *negatives_files(GIVEN_SET, given.splits if given else ())]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Converting allocates millions of objects and frees few cycles, so the collector would only rescan them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _not_sampled(texts: dict[str, str], size: int, options: ConvertOptions) -> dict[str, Skip]:
    if size >= len(texts):
        log.warning("--sample %d keeps every query: the sources give only %d.", size, len(texts))
        return {}
    queries = [Query(id=query_id, text=encodable(texts[query_id])) for query_id in sorted(texts)]
    with Embedder(options.sample_model, ModelOptions(cache_dir=options.cache_dir)) as embedder:
        kept = set(diverse_sample(embedder.embed_queries(queries), size))
    skip = Skip("not_sampled", f"it is not among the {size} queries of --sample")
    return {query.id: skip for position, query in enumerate(queries) if position not in kept}


def _restore_model_written(dataset: Dataset, out: Path, exclusion: Exclusion) -> list[Drop]:
    written = dict(enumerate(read_model_written(out), 1))
    excluded = exclusion.matches({row: entry.text for row, entry in written.items() if entry.kind == "query"})
    if unused := apply_written(dataset, [entry for row, entry in written.items() if row not in excluded]):
        texts = counted(unused, "model-written text has|model-written texts have")
        log.warning("%s no place in this conversion. Nothing is removed from %s.", texts, out / MODEL_WRITTEN)
    return [
        Drop(source="instruct", file=MODEL_WRITTEN, row=row, reason=skip.reason, detail=skip.detail)
        for row, skip in excluded.items()
    ]


def _stage_negatives(dataset: Dataset, builder: DatasetBuilder, previous: Manifest | None, change: Transaction) -> None:
    """Write the sources' own negatives. Mined sets stay, as they may still be current."""
    sets = dataset.manifest.negatives
    sets |= {name: record for name, record in (previous.negatives if previous else {}).items() if name != GIVEN_SET}
    for split, qrels in dataset.qrels.items():
        if rows := list(builder.given_negatives(qrels)):
            write_jsonl(negatives_path(change.staging, GIVEN_SET, split), rows)
            sets.setdefault(GIVEN_SET, SetRecord(fingerprint=dataset.fingerprint())).splits[split] = len(rows)
