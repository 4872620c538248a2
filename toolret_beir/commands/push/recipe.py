"""The recipe in a card, which rebuilds the dataset."""

from typing import Any

import msgspec
import tomli_w

from toolret_beir.commands.push.metadata import extra_fields
from toolret_beir.commands.push.staging import Layout
from toolret_beir.core.errors import ToolretError
from toolret_beir.dataset.manifest import MANIFEST, Manifest, SetRecord, SourceRecord
from toolret_beir.dataset.views import as_recorded
from toolret_beir.hub.names import HUB_PREFIX


def rebuilding_recipe(layout: Layout, repo_id: str) -> str:
    manifest = layout.dataset.manifest
    recipe: dict[str, Any] = {
        "sources": [
            _table({"name": source.name, "path": _address(source), "license": source.license} | source.options)
            for source in manifest.sources
            if not source.options.get("tools")
        ],
        "convert": {"out": repo_id.split("/")[-1]} | _convert_settings(manifest),
    }
    if (mined := manifest.negatives.get(layout.set or "")) and mined.settings:
        recipe["mine-negatives"] = _mining_table(mined, layout)
    renames = [f"{old}={new}" for old, new in layout.renames.items()]
    lists: dict[str, Any] = {"rename_split": renames or None, "keep_metadata": extra_fields(layout.dataset) or None}
    lists["keys"] = "redact" if "redacted_records" in manifest.changes else None
    lists["personal_data"] = "mask" if "masked_records" in manifest.changes else None
    recipe["push"] = _table({"repo": repo_id, "view": layout.view, "set": layout.set} | lists)
    try:
        return tomli_w.dumps(recipe)
    except TypeError as error:
        raise ToolretError(f"{MANIFEST} has a damaged setting ({error}). Restore it, or convert again.") from None


def _convert_settings(manifest: Manifest) -> dict[str, Any]:
    settings: dict[str, Any] = msgspec.to_builtins(manifest.settings)
    settings |= dict.fromkeys(("format", "column"))  # Each source has its own.
    if not all(source.license for source in manifest.sources):
        settings["license"] = None
    settings["exclude"] = list(dict.fromkeys(record.name for record in manifest.settings.exclude)) or None
    if catalogues := [source for source in manifest.sources if source.options.get("tools")]:
        settings["tools"] = list(map(_address, catalogues))
        settings["column"] = catalogues[0].options.get("column", [])
    return _table(settings)


def _mining_table(mined: SetRecord, layout: Layout) -> dict[str, Any]:
    model = "@".join(filter(None, (mined.model["name"], mined.model.get("revision"))))
    old_names = {new: old for old, new in layout.renames.items()}
    splits = [old_names.get(split, split) for split in mined.splits]
    prompts = {key: mined.model[key] or None for key in ("query_prompt", "document_prompt")}
    settings = {key: value for key, value in mined.settings.items() if not key.endswith("_version")}
    settings["view"] = as_recorded(settings["view"], mined.settings)
    return _table({"model": model, "set": layout.set, "split": splits} | prompts | settings)


def _table(options: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("_", "-"): value for key, value in options.items() if value is not None}


def _address(source: SourceRecord) -> str:
    """Where a reader finds the source: on the Hub, or under its name beside the recipe."""
    # Several repos are a known name's, or else the first leads to the others.
    if len(source.hub) == 1 or (source.hub and not source.known_as):
        repo_id, commit = next(iter(source.hub.items()))
        return f"{HUB_PREFIX}{repo_id}@{commit}/{source.inside}".rstrip("/")
    return (source.known_as if source.hub else source.inside) or source.name
