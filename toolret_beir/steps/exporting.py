"""The `export` function."""

import sys
from dataclasses import dataclass
from pathlib import Path

from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.core.options import takes
from toolret_beir.core.wording import counted
from toolret_beir.dataset.checks import read_own_folder
from toolret_beir.dataset.layouts import TrainingRows, usual_width
from toolret_beir.dataset.storage import check_output_file, choose_set, read_negatives
from toolret_beir.dataset.views import as_recorded
from toolret_beir.options.exporting import ExportOptions
from toolret_beir.support.files import replacing, write_jsonl
from toolret_beir.support.parquet import write_parquet
from toolret_beir.support.progress import counting, log, track


@dataclass(frozen=True)
class ExportResult:
    out: str
    format: str
    split: str
    set: str
    rows: int
    queries: int
    """Queries that gave at least one row."""
    left_out: list[str]
    """Queries with too few negatives for the format."""


@takes(ExportOptions)
def export(options: ExportOptions) -> ExportResult:
    """Write a split's queries, positives and stored negatives in a trainer's layout. No model is loaded.

    Returns:
        The number of rows, and the queries that were left out.

    Raises:
        UsageError: An option is wrong, or `out` is a file of the dataset.
        ToolretError: The folder is broken, or its negatives are missing or stale.
    """
    out = Path(options.out)
    dataset = read_own_folder(options.directory)
    check_output_file(out)
    split = dataset.default_split(options.split, "train")
    name = choose_set(dataset, options.set)
    stored = read_negatives(dataset, name, split)
    assert name is not None  # Or reading would have failed.
    record = dataset.manifest.negatives[name]
    if options.instruction:
        dataset.require_instructions(dataset.qrels[split])
    if options.scores and not record.settings:
        raise UsageError(f"The negatives {name!r} came with the source, and have no scores. Leave out --scores.")

    width = options.num_negatives or (usual_width(dataset, name) if options.format == "n-tuple" else sys.maxsize)
    rows = TrainingRows(
        dataset, dataset.renderer(as_recorded(options.view, record.settings)), width, options.instruction
    )
    if options.scores:
        rows.score_field = "teacher_score" if record.settings.get("cross_encoder") else "score"
    write = write_parquet if out.suffix == ".parquet" else write_jsonl
    with replacing(out) as partial, track("Exporting", record.splits[split]) as advance:
        written = write(partial, rows.of(options.format, counting(stored, advance)))
        if not written:
            raise ToolretError(f"No query of {split} has enough negatives. Lower --num-negatives, or mine again.")
    if rows.left_out:
        queries, example = counted(len(rows.left_out), "query"), dataset.name_of(rows.left_out[0])
        log.warning("Left out %s with too few negatives for %s, such as %s.", queries, options.format, example)
    exported = record.splits[split] - len(rows.left_out)
    return ExportResult(str(out), options.format, split, name, written, exported, rows.left_out)
