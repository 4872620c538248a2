"""The `convert` function."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from toolret_beir.converters.formats.base import Skip
from toolret_beir.converters.opening import open_dataset
from toolret_beir.converters.pipeline.accounting import account
from toolret_beir.converters.pipeline.builder import DatasetBuilder
from toolret_beir.converters.pipeline.capping import over_the_cap
from toolret_beir.converters.pipeline.exclusion import Exclusion
from toolret_beir.converters.pipeline.masking import mask_drops, mask_queries
from toolret_beir.converters.pipeline.reading import read_sources
from toolret_beir.converters.pipeline.sampling import diverse_sample
from toolret_beir.converters.pipeline.source import ReadingRules
from toolret_beir.converters.pipeline.source_spec import SourceSpec
from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.core.literals import encodable
from toolret_beir.core.options import takes
from toolret_beir.core.records import Drop, Query, Request
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.earlier import EarlierDataset, Growth
from toolret_beir.dataset.manifest import GIVEN_SET, Manifest, SetRecord, SourceRecord, read_manifest
from toolret_beir.dataset.model_written import WrittenText, apply_written, read_model_written
from toolret_beir.dataset.privacy import count_kinds, describe, find_private_text
from toolret_beir.dataset.splitting import SplitRule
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
from toolret_beir.models.options import EndpointOptions, ModelOptions
from toolret_beir.options.converting import ConvertOptions
from toolret_beir.steps.converting.splits import Splitter
from toolret_beir.support.files import as_list_of, portable_name, write_jsonl
from toolret_beir.support.progress import log

MASKED_VALUES = "masked_values"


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
    """Held-out queries with a near copy in an earlier split, under `split_by` or the sources' own splits."""
    changes: dict[str, int]
    """How many records differ from their source, by kind of change."""
    growth: Growth | None = None
    """What was added, removed and moved, if `out` held an earlier conversion."""
    masked: dict[str, int] | None = None
    """How many values `mask` replaced, by kind."""
    private_text: dict[str, int] = field(default_factory=dict)
    """Without `mask`, how many it would replace. Names and street addresses are not found."""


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
    splitter = Splitter(options, _check_destination(out, options.source_specs + options.catalogue_specs))
    with _collector_paused():
        exclusion = Exclusion((reference, open_dataset(reference)) for reference in as_list_of(options.exclude))
        sources = read_sources(options.source_specs, options.catalogue_specs, _reading_rules(options, splitter.rule))
        masked = mask_queries(sources) if options.mask else None
        builder = DatasetBuilder(sources, latest_versions=options.tool_versions == "latest")
        builder.count_change(MASKED_VALUES, sum((masked or {}).values()))
        excluded = exclusion.matches(builder.merged)
        if excluded and len(excluded) == len(builder.merged):
            raise ToolretError("--exclude removes every query. Check that it names the test set, not the source.")
        builder.remove(excluded)

        with transaction(out) as change:
            previous = read_manifest(out)  # Again, under the lock: another run may have written since the check.
            change.replaces += _replaced_files(previous)
            if previous and previous.settings.get("mask") and not options.mask:
                log.warning(
                    "The last conversion into %s was masked, and this one is not. To mend that, add --mask.", out
                )
            earlier = EarlierDataset(out, previous)
            _thin_out(builder, earlier, options)
            splitter.split(builder, earlier)
            written, written_drops = _model_written(out, builder, exclusion)
            drops = chain(*map(account, sources), written_drops)
            write_jsonl(change.staging / DROPPED, mask_drops(drops) if options.mask else drops)

            dataset = builder.dataset()
            dataset.manifest.settings = splitter.rule.settings() | _recorded_settings(options, exclusion)
            splitter.report_leaks(dataset)
            if unused := apply_written(dataset, written, earlier.split_of):
                texts = counted(unused, "model-written text has|model-written texts have")
                log.warning("%s no place in this conversion. Nothing is removed from %s.", texts, out / MODEL_WRITTEN)
            dataset.recount()
            _stage_negatives(dataset, builder, previous, change)
            dataset.warn_of_stale_sets(out)
            stage_dataset(dataset, change)

    if private := [] if options.mask else list(find_private_text(dataset)):
        log.warning("%s", describe(private))
    manifest = dataset.manifest
    return ConvertResult(
        out=str(out),
        **msgspec.structs.asdict(manifest.counts),
        sources=manifest.sources,
        excluded=len(excluded),
        leaks=manifest.leaks,
        changes=manifest.changes,
        growth=earlier.growth(dataset),
        masked=masked,
        private_text=count_kinds(private),
    )


def _reading_rules(options: ConvertOptions, rule: SplitRule) -> ReadingRules:
    return ReadingRules(
        history=options.context == "history",
        strict=options.strict,
        ignored_tools=as_list_of(options.ignore_tool),
        own_splits=options.source_splits,
        split_column=rule.column,
    )


def _thin_out(builder: DatasetBuilder, earlier: EarlierDataset, options: ConvertOptions) -> None:
    if options.max_per_tool is not None:
        builder.remove(
            over_the_cap(builder.merged.values(), options.max_per_tool, () if options.fresh_splits else earlier)
        )
    if options.sample is not None:
        builder.remove(_not_sampled(builder.merged, options.sample, options))


def _recorded_settings(options: ConvertOptions, exclusion: Exclusion) -> dict[str, Any]:
    settings: dict[str, Any] = {"context": options.context}
    if options.ignore_tool:
        settings["ignore_tool"] = as_list_of(options.ignore_tool)
    for name in ("tool_versions", "mask", "source_splits", "max_per_tool"):
        if getattr(options, name) != getattr(ConvertOptions, name):
            settings[name] = getattr(options, name)
    if exclusion.records:
        settings["exclude"] = exclusion.records
    if options.sample is not None:
        settings |= {"sample": options.sample, "sample_model": portable_name(options.sample_model)}
    return settings


def _check_destination(out: Path, specs: list[SourceSpec]) -> Manifest | None:
    """Returns the manifest of the last conversion, if there was one."""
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
    return previous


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


def _not_sampled(requests: Mapping[str, Request], size: int, options: ConvertOptions) -> dict[str, Skip]:
    if size >= len(requests):
        log.warning("--sample %d keeps every query: the sources give only %d.", size, len(requests))
        return {}
    queries = [Query(id=query_id, text=encodable(requests[query_id].text)) for query_id in sorted(requests)]
    running = ModelOptions(cache_dir=options.cache_dir, **options.values_of(EndpointOptions))
    with Embedder(options.sample_model, running, texts=len(queries)) as embedder:
        kept = set(diverse_sample(embedder.embed_queries(queries), size))
    skip = Skip("not_sampled", f"it is not among the {size} queries of --sample")
    return {query.id: skip for position, query in enumerate(queries) if position not in kept}


def _model_written(out: Path, builder: DatasetBuilder, exclusion: Exclusion) -> tuple[list[WrittenText], list[Drop]]:
    """The folder's model-written texts that `--exclude` lets through, and a drop for each of the others."""
    written = dict(enumerate(read_model_written(out), 1))
    tools = {row: builder.tools.get(entry.subject) for row, entry in written.items() if entry.kind == "query"}
    excluded = exclusion.matches(
        {row: Request(written[row].text, (tool,) if tool else ()) for row, tool in tools.items()}
    )
    return [entry for row, entry in written.items() if row not in excluded], [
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
