"""The `convert` function."""

import gc
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from toolret_beir.converters.formats.base import Skip
from toolret_beir.converters.pipeline.builder import DatasetBuilder
from toolret_beir.converters.pipeline.exclusion import Exclusion
from toolret_beir.converters.pipeline.merging import MergedQuery, remove_queries
from toolret_beir.converters.pipeline.reading import SourceSpec, read_sources
from toolret_beir.core.errors import ToolretError, UsageError, check_at_least, check_choice
from toolret_beir.core.literals import encodable
from toolret_beir.core.records import Drop, Query
from toolret_beir.dataset.applying import apply_written
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.manifest import SetRecord, SourceRecord, read_manifest
from toolret_beir.dataset.model_written import read_model_written
from toolret_beir.dataset.splitting import DEFAULT_SPLITS, parse_shares
from toolret_beir.dataset.storage import DROPPED, MODEL_WRITTEN, negatives_path, stage_dataset
from toolret_beir.dataset.transaction import Transaction, is_empty_or_absent, recover, transaction
from toolret_beir.models.embedding import DEFAULT_MODEL
from toolret_beir.support.files import StrPath, as_list_of, portable_name, write_jsonl
from toolret_beir.support.progress import log

CONTEXTS = ("turn", "history")
GIVEN = "given"

SourceArgument = StrPath | Mapping[str, Any]


@dataclass(frozen=True)
class ConvertResult:
    out: str
    tools: int
    queries: int
    labels: int
    splits: dict[str, int]
    sources: list[SourceRecord]
    excluded: int
    leaks: int
    changes: dict[str, int]


def convert(
    sources: SourceArgument | Sequence[SourceArgument],
    out: StrPath,
    *,
    format: str | None = None,
    splits: str | Mapping[str, float] = DEFAULT_SPLITS,
    exclude: StrPath | Sequence[StrPath] = (),
    strict: bool = False,
    context: str = "turn",
    column: str | Sequence[str] = (),
    tools: StrPath | Sequence[StrPath] = (),
    license: str | None = None,
    sample: int | None = None,
    sample_model: str = DEFAULT_MODEL,
    cache_dir: StrPath | None = None,
) -> ConvertResult:
    """Convert tool-use data to a BEIR dataset folder at `out`.

    A source is a file, a folder, `hf://datasets/USER/NAME` or a known name. To give one source options of its own,
    pass a mapping with `path` and any of `name`, `format`, `column` and `license`.
    """
    out = Path(out)
    shares = parse_shares(splits)
    check_choice("--context", context, CONTEXTS)
    check_at_least("--sample", sample, 1)
    shared = {"format": format, "column": as_list_of(column), "license": license}
    specs = [_spec(source, shared) for source in as_list_of(sources)]
    catalogues = [_spec(path, shared | {"format": None}) for path in as_list_of(tools)]
    if not specs and not catalogues:
        raise UsageError("Name at least one source to convert.")
    _check_destination(out, [*specs, *catalogues])

    with _collector_paused():
        exclusion = Exclusion(as_list_of(exclude))
        read = read_sources(specs, catalogues, history=context == "history", strict=strict)
        builder = DatasetBuilder(read)
        excluded = exclusion.matches(builder.texts())
        if excluded and len(excluded) == len(builder.merged):
            raise ToolretError("--exclude removes every query. Check that it names the test set, not the source.")
        remove_queries(builder.merged, excluded)
        if sample is not None:
            remove_queries(builder.merged, _not_sampled(builder.merged, sample, sample_model, cache_dir))
        dataset = builder.dataset(shares)
        dataset.manifest.settings = {"splits": shares, "context": context}
        if exclusion.records:
            dataset.manifest.settings["exclude"] = exclusion.records
        if sample is not None:
            dataset.manifest.settings |= {"sample": sample, "sample_model": portable_name(sample_model)}

        with transaction(out) as change:
            drops = [drop for source in read for drop in source.account()]
            drops += _restore_model_written(dataset, out, exclusion)
            dataset.recount()
            _stage_negatives(dataset, builder, out, change)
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


def _spec(source: SourceArgument, shared: dict[str, Any]) -> SourceSpec:
    fields = shared | (dict(source) if isinstance(source, Mapping) else {"path": source})
    if isinstance(fields.get("path"), os.PathLike):
        fields["path"] = os.fspath(fields["path"])
    try:
        spec = msgspec.convert(fields, SourceSpec)
    except msgspec.ValidationError as error:
        raise UsageError(f"A source is described wrongly: {error}.") from None
    spec.renames()
    return spec


def _check_destination(out: Path, specs: list[SourceSpec]) -> None:
    recover(out)
    if not is_empty_or_absent(out) and read_manifest(out) is None:
        raise ToolretError(f"{out} exists and was not written by toolret-beir. Choose another --out, or remove it.")
    for spec in specs:
        source = Path(spec.path).expanduser()
        if source.is_dir() and out.resolve().is_relative_to(source.resolve()):
            raise UsageError(f"--out {out} lies within the source {source}. Choose a folder outside it.")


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


def _not_sampled(merged: dict[str, MergedQuery], size: int, model: str, cache_dir: StrPath | None) -> dict[str, Skip]:
    from toolret_beir.converters.pipeline.sampling import diverse_sample
    from toolret_beir.models.embedding.embedder import Embedder

    if size >= len(merged):
        log.warning("--sample %d keeps every query: there are only %d.", size, len(merged))
        return {}
    ids = sorted(merged)
    with Embedder(model, cache_dir=cache_dir) as embedder:
        kept = set(
            diverse_sample(embedder.embed_queries([Query(id=i, text=encodable(merged[i].text)) for i in ids]), size)
        )
    skip = Skip("not_sampled", f"it is not among the {size} queries of --sample")
    return {query_id: skip for at, query_id in enumerate(ids) if at not in kept}


def _restore_model_written(dataset: Dataset, out: Path, exclusion: Exclusion) -> list[Drop]:
    ledger = dict(enumerate(read_model_written(out), 1))
    excluded = exclusion.matches({row: entry.text for row, entry in ledger.items() if entry.kind == "query"})
    if unused := apply_written(dataset, [entry for row, entry in ledger.items() if row not in excluded]):
        log.warning(
            "%d model-written texts have no place in this conversion. They stay in %s.", unused, out / MODEL_WRITTEN
        )
    return [
        Drop(source="instruct", file=MODEL_WRITTEN, row=row, reason=skip.reason, detail=skip.detail)
        for row, skip in excluded.items()
    ]


def _stage_negatives(dataset: Dataset, builder: DatasetBuilder, out: Path, change: Transaction) -> None:
    """Write the sources' own negatives. Mined sets stay, as they may still be current."""
    previous = read_manifest(out)
    sets = dataset.manifest.negatives
    sets |= {name: record for name, record in (previous.negatives if previous else {}).items() if name != GIVEN}
    dataset.warn_of_stale_sets(out)
    change.replaces.append(f"negatives/{GIVEN}/*.jsonl")
    for split, qrels in dataset.qrels.items():
        if rows := list(builder.given_negatives(qrels)):
            write_jsonl(negatives_path(change.staging, GIVEN, split), rows)
            sets.setdefault(GIVEN, SetRecord(fingerprint=dataset.fingerprint())).splits[split] = len(rows)
