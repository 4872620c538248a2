"""The folder that `convert` writes to: what it holds, and whether that may be replaced."""

from pathlib import Path

from toolret_beir.commands.convert.options import ConvertOptions
from toolret_beir.converters.pipeline.source import Source
from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.dataset.manifest import GIVEN_SET, ConversionSettings, Manifest, read_manifest
from toolret_beir.dataset.storage import DROPPED, HELD_OUT, beir_files, negatives_files
from toolret_beir.dataset.transaction import check_replaceable, edited_files, is_empty_or_absent, recover
from toolret_beir.splits.earlier import EarlierDataset
from toolret_beir.splits.held_out import HeldOut

_EDIT_REMEDY = (
    "To keep edited labels, name only the new sources and pass --add. To go on without the edit, pass --replace, "
    "which backs the file up."
)


def edited_labels(out: Path, previous: Manifest | None, options: ConvertOptions) -> list[str]:
    """The edited qrels files, which `--add` carries over as they are. Any other edit needs `--replace`."""
    if options.rerun.replace:
        return []
    edited = edited_files(out, replaced_files(previous))
    labels = [name for name in edited if name.startswith("qrels/") and options.rerun.add]
    check_replaceable(out, (name for name in edited if name not in labels), _EDIT_REMEDY)
    return labels


def check_edits_stay(out: Path, edited: list[str], sources: list[Source], earlier: EarlierDataset) -> None:
    """A log that is read again would bring back its own labels."""
    carried = {file.sha256 for source in sources if source.is_carried for file in source.record.files}
    logs = {(source.name, file.path): file.sha256 for source in earlier.manifest.sources for file in source.files}
    if any(logs[place] not in carried for place in earlier.files_of_queries if place in logs):
        check_replaceable(out, edited, _EDIT_REMEDY)


def check_destination(out: Path, options: ConvertOptions) -> Manifest | None:
    """Returns the manifest of the last conversion, if there was one."""
    recover(out)
    previous = read_manifest(out)
    if previous is None and not is_empty_or_absent(out):
        raise ToolretError(f"{out} exists and was not written by toolret-beir. Choose another --out, or remove it.")
    replaced = [(out / name).resolve() for name in replaced_files(previous)]
    for spec in options.source_specs + options.catalogue_specs:
        source = Path(spec.path).expanduser()
        if source.is_dir() and out.resolve().is_relative_to(source.resolve()):
            raise UsageError(f"--out {out} lies within the source {source}. Choose a folder outside it.")
        if any(path.is_relative_to(source.resolve()) for path in replaced):
            raise UsageError(f"Converting into {out} would overwrite the source {source}. Choose another --out.")
    return previous


def replaced_files(previous: Manifest | None) -> list[str]:
    """What the last conversion wrote."""
    if previous is None:
        return []
    given = previous.negatives.get(GIVEN_SET)
    return [*beir_files(previous), DROPPED, HELD_OUT, *negatives_files(GIVEN_SET, given.splits if given else ())]


def open_earlier(
    out: Path, previous: Manifest | None, held_out: HeldOut, settings: ConversionSettings, options: ConvertOptions
) -> EarlierDataset:
    earlier = EarlierDataset(out, previous, held_out, settings, fresh=options.rerun.fresh_splits)
    if earlier.is_damaged and not options.rerun.replace:
        raise ToolretError(
            f"A file of {out} is damaged or missing, as `inspect` shows. Restore it, or add --replace to make the "
            "folder anew from these sources."
        )
    return earlier
